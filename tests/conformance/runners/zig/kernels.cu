#include <cuda_fp16.h>

struct Pair { float weight; int count; };
struct Wide { double low, middle, high; };

__constant__ Pair origin = {0.5f, 3};

__global__ void halve(__half* values, __half by) {
    values[threadIdx.x] = __float2half(__half2float(values[threadIdx.x]) / __half2float(by));
}

__global__ void shift(Pair* pairs, Pair by, const float* absent) {
    pairs[threadIdx.x].weight += by.weight;
    pairs[threadIdx.x].count += absent ? 0 : by.count;
}

// Needs an int of dynamic shared memory for each thread.
__global__ void reverse(int* out) {
    extern __shared__ int held[];
    held[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = held[blockDim.x - 1 - threadIdx.x];
}
