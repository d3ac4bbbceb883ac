// A tiled matmul, a reduction, a histogram and a mandelbrot, in TypeScript.

const TILE = 16;
const BINS = 256;

/** c = a @ b, for an m by k and a k by n matrix, in workgroups of 16 by 16. */
export function matmul(a: f32[], b: f32[], c: f32[], m: i32, k: i32, n: i32) {
    const tileA = shared<f32>(TILE, TILE);
    const tileB = shared<f32>(TILE, TILE);
    const x = localIdX(), y = localIdY();
    const row = threadIdY(), column = threadIdX();
    let total = 0;
    for (let start = 0; start < k; start += TILE) {
        tileA[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        tileB[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
        barrier();
        for (let j = 0; j < TILE; j++) {
            total += tileA[y][j] * tileB[j][x];
        }
        barrier();
    }
    if (row < m && column < n) {
        c[row * n + column] = total;
    }
}

/** Adds the first n values to total[0]. */
export function reduce(values: f32[], total: f32[], n: i32) {
    let partial = 0;
    for (let i = threadId(); i < n; i += workgroupSize() * workgroupCount()) {
        partial += values[i];
    }
    partial = waveSum(partial);
    if (laneId() === 0) {
        atomicAdd(total, 0, partial);
    }
}

/** Counts the first n bytes, in workgroups of 256. */
export function histogram(values: u8[], counts: u32[], n: i32) {
    const bins = shared<u32>(BINS);
    bins[localId()] = 0;
    barrier();
    for (let i = threadId(); i < n; i += workgroupSize() * workgroupCount()) {
        atomicAdd(bins, values[i], 1);
    }
    barrier();
    atomicAdd(counts, localId(), bins[localId()]);
}

function escapeTime(cx: f32, cy: f32, limit: i32): i32 {
    let x = 0, y = 0, steps = 0;
    while (steps < limit && x * x + y * y <= 4) {
        [x, y] = [x * x - y * y + cx, 2 * x * y + cy];
        steps++;
    }
    return steps;
}

/** The escape time of each pixel from -2 - 1.5i to 1 + 1.5i. */
export function mandelbrot(out: i32[], width: i32, height: i32, limit: i32) {
    const column = threadIdX(), row = threadIdY();
    if (column < width && row < height) {
        const cx = 3.0 * column / width - 2, cy = 3.0 * row / height - 1.5;
        out[row * width + column] = escapeTime(cx, cy, limit);
    }
}
