//! A tiled matmul, a reduction, a histogram and a mandelbrot, in Rust.

const TILE: u32 = 16;
const BINS: usize = 256;

/// c = a @ b, for an m by k and a k by n matrix, in workgroups of 16 by 16.
#[kernel]
fn matmul(a: &[f32], b: &[f32], c: &mut [f32], m: u32, k: u32, n: u32) {
    let mut tile_a: [[f32; TILE as usize]; TILE as usize] = shared();
    let mut tile_b: [[f32; TILE as usize]; TILE as usize] = shared();
    let (x, y) = (local_id_x(), local_id_y());
    let (row, column) = (thread_id_y(), thread_id_x());
    let mut total = 0.0;
    for start in (0..k).step_by(TILE as usize) {
        tile_a[y][x] = if row < m && start + x < k { a[row * k + start + x] } else { 0.0 };
        tile_b[y][x] = if start + y < k && column < n { b[(start + y) * n + column] } else { 0.0 };
        barrier();
        for j in 0..TILE {
            total += tile_a[y][j] * tile_b[j][x];
        }
        barrier();
    }
    if row < m && column < n {
        c[row * n + column] = total;
    }
}

/// Adds the first n values to total[0].
#[kernel]
fn reduce(values: &[f32], total: &mut [f32], n: u32) {
    let stride = workgroup_size() * workgroup_count();
    let mut partial = 0.0;
    for i in (thread_id()..n).step_by(stride as usize) {
        partial += values[i];
    }
    let partial = wave_sum(partial);
    if lane_id() == 0 {
        atomic_add(&mut total[0], partial);
    }
}

/// Counts the first n bytes, in workgroups of 256.
#[kernel]
fn histogram(values: &[u8], counts: &mut [u32], n: u32) {
    let mut bins: [u32; BINS] = shared();
    bins[local_id()] = 0;
    barrier();
    let stride = workgroup_size() * workgroup_count();
    for i in (thread_id()..n).step_by(stride as usize) {
        atomic_add(&mut bins[values[i] as usize], 1);
    }
    barrier();
    atomic_add(&mut counts[local_id()], bins[local_id()]);
}

fn escape_time(cx: f32, cy: f32, limit: i32) -> i32 {
    let (mut x, mut y) = (0.0, 0.0);
    let mut steps = 0;
    while steps < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
        steps += 1;
    }
    steps
}

/// The escape time of each pixel from -2 - 1.5i to 1 + 1.5i.
#[kernel]
fn mandelbrot(out: &mut [i32], width: u32, height: u32, limit: i32) {
    let (column, row) = (thread_id_x(), thread_id_y());
    if column < width && row < height {
        let cx = 3.0 * column as f32 / width as f32 - 2.0;
        let cy = 3.0 * row as f32 / height as f32 - 1.5;
        out[row * width + column] = escape_time(cx, cy, limit);
    }
}
