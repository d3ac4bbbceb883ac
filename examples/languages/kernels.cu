// The same four kernels in CUDA C++, against which the translated ones are timed.

constexpr int TILE = 16;
constexpr int BINS = 256;

__global__ void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
    __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * blockDim.y + y, column = blockIdx.x * blockDim.x + x;
    float total = 0;
    for (int start = 0; start < k; start += TILE) {
        tile_a[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        tile_b[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int j = 0; j < TILE; ++j) total += tile_a[y][j] * tile_b[j][x];
        __syncthreads();
    }
    if (row < m && column < n) c[row * n + column] = total;
}

__global__ void reduce(const float* values, float* total, int n) {
    float partial = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        partial += values[i];
    }
    for (int by = 16; by; by /= 2) partial += __shfl_xor_sync(0xffffffff, partial, by);
    if (threadIdx.x % 32 == 0) atomicAdd(total, partial);
}

__global__ void histogram(const unsigned char* values, unsigned* counts, int n) {
    __shared__ unsigned bins[BINS];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        atomicAdd(&bins[values[i]], 1);
    }
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

__global__ void mandelbrot(int* out, int width, int height, int limit) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;
    float cx = 3.0f * column / width - 2, cy = 3.0f * row / height - 1.5f, x = 0, y = 0;
    int steps = 0;
    for (; steps < limit && x * x + y * y <= 4; ++steps) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    out[row * width + column] = steps;
}
