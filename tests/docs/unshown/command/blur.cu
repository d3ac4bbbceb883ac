// A box blur whose parameter was renamed in all but one place.
__device__ float mean(const float* values, int count) {
    float total = 0;
    for (int i = 0; i < count; ++i) total += values[i];
    return total / count;
}

__global__ void blur(const float* in, float* out, int reach) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int n;

    n = radius * 2;
    out[i] = mean(in + i - reach, n);
}
