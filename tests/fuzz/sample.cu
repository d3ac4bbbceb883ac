enum class Mode : short { Add = -1, Scale = 2 };
struct Base { char tag; };
typedef struct Item : Base { unsigned low : 3, high : 9; float2 at[2]; Item* next; } Alias;
union Bits { int whole; float real; };

__constant__ float weights[3] = {0.25f, 0.5f, 0.25f};
__device__ int counter = 7;
__device__ int* where = &counter;

__device__ __noinline__ int twice(int n) { return n > 9 ? twice(n - 3) * 2 : n; }
__device__ int (*chosen)(int) = twice;

namespace ns {
template <class T> __global__ void __launch_bounds__(128) sum(const T* x, T* total, int n) {
    __shared__ T parts[4];
    T mine = threadIdx.x < n ? x[threadIdx.x] * weights[n % 3] : 0;
    mine += __shfl_down_sync(~0u, mine, 1);
    parts[threadIdx.x / 32] = mine;
    __syncthreads();
    atomicAdd(total, parts[n & 3]);
}
template __global__ void sum<float>(const float*, float*, int);
}

__global__ void mixed(Alias item, Bits* bits, Mode mode, double (*rows)[2]) {
    volatile int local[4];
    local[item.tag & 3] = chosen(item.low) + twice(*where);
    if (mode == Mode::Add) printf("%d\n", local[1]);
    bits->real = __fdividef(item.at[1].x, rows[0][1]);
}
