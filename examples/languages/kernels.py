"""A tiled matmul, a reduction, a histogram and a mandelbrot, in Python."""

from kernbind_lang import (
    Array,
    Array2D,
    atomic_add,
    barrier,
    f32,
    i32,
    kernel,
    lane_id,
    local_id,
    local_id_x,
    local_id_y,
    shared,
    thread_id,
    thread_id_x,
    thread_id_y,
    u8,
    u32,
    wave_sum,
    workgroup_count,
    workgroup_size,
)

TILE = 16
BINS = 256


@kernel
def matmul(a: Array[f32], b: Array[f32], c: Array[f32], m: i32, k: i32, n: i32) -> None:
    """c = a @ b, for an m by k and a k by n matrix, in workgroups of 16 by 16."""
    tile_a: Array2D[f32] = shared(f32, TILE, TILE)
    tile_b: Array2D[f32] = shared(f32, TILE, TILE)
    x, y = local_id_x(), local_id_y()
    row, column = thread_id_y(), thread_id_x()
    total = 0.0
    for start in range(0, k, TILE):
        tile_a[y, x] = a[row * k + start + x] if row < m and start + x < k else 0.0
        tile_b[y, x] = b[(start + y) * n + column] if start + y < k and column < n else 0.0
        barrier()
        for j in range(TILE):
            total += tile_a[y, j] * tile_b[j, x]
        barrier()
    if row < m and column < n:
        c[row * n + column] = total


@kernel
def reduce(values: Array[f32], total: Array[f32], n: i32) -> None:
    """Adds the first n values to total[0]."""
    partial = 0.0
    for i in range(thread_id(), n, workgroup_size() * workgroup_count()):
        partial += values[i]
    partial = wave_sum(partial)
    if lane_id() == 0:
        atomic_add(total, 0, partial)


@kernel
def histogram(values: Array[u8], counts: Array[u32], n: i32) -> None:
    """Counts the first n bytes, in workgroups of 256."""
    bins = shared(u32, BINS)
    bins[local_id()] = 0
    barrier()
    for i in range(thread_id(), n, workgroup_size() * workgroup_count()):
        atomic_add(bins, values[i], 1)
    barrier()
    atomic_add(counts, local_id(), bins[local_id()])


def escape_time(cx: f32, cy: f32, limit: i32) -> i32:
    x = y = 0.0
    steps = 0
    while steps < limit and x * x + y * y <= 4.0:
        x, y = x * x - y * y + cx, 2.0 * x * y + cy
        steps += 1
    return steps


@kernel
def mandelbrot(out: Array[i32], width: i32, height: i32, limit: i32) -> None:
    """The escape time of each pixel from -2 - 1.5i to 1 + 1.5i."""
    column, row = thread_id_x(), thread_id_y()
    if column < width and row < height:
        cx, cy = 3.0 * column / width - 2.0, 3.0 * row / height - 1.5
        out[row * width + column] = escape_time(cx, cy, limit)
