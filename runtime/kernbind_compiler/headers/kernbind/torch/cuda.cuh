// What kernels use of at::cuda and c10::cuda.
#pragma once
#include "namespaces.cuh"

namespace at::cuda {
template <class T> __device__ constexpr T ATenCeilDiv(T a, T b) { return (a + b - 1) / b; }
__device__ inline int getLaneId() {
    int lane;
    asm("mov.s32 %0, %%laneid;" : "=r"(lane));
    return lane;
}
__device__ inline unsigned getLaneMaskLt() { return (1u << getLaneId()) - 1; }
__device__ inline unsigned getLaneMaskLe() { return (2u << getLaneId()) - 1; }
__device__ inline unsigned getLaneMaskGt() { return ~getLaneMaskLe(); }
__device__ inline unsigned getLaneMaskGe() { return ~getLaneMaskLt(); }
}  // namespace at::cuda

namespace at::cuda::detail {

constexpr int CUDA_NUM_THREADS = 1024;

template <class T, class Index> struct TensorInfo {
    T* data;
    Index sizes[25];
    Index strides[25];
    int dims;
};

// A rank of -1 is read from the tensor.
template <class T, class Index, int Rank> struct IndexToOffset {
    static __device__ Index get(Index linear, const TensorInfo<T, Index>& info) {
        Index offset = 0;
        for (int axis = (Rank < 0 ? info.dims : Rank) - 1; axis > 0; --axis) {
            offset += linear % info.sizes[axis] * info.strides[axis];
            linear /= info.sizes[axis];
        }
        return offset + linear * info.strides[0];
    }
};

}  // namespace at::cuda::detail

#define __KB_COMPAT(f) \
    template <class T, class... U> __device__ T f(T x, U... rest) { return ::f(x, rest...); }

namespace c10::cuda::compat {
__KB_COMPAT(abs) __KB_COMPAT(exp) __KB_COMPAT(ceil) __KB_COMPAT(copysign) __KB_COMPAT(floor)
__KB_COMPAT(log) __KB_COMPAT(log1p) __KB_COMPAT(max) __KB_COMPAT(min) __KB_COMPAT(pow)
__KB_COMPAT(sqrt) __KB_COMPAT(rsqrt) __KB_COMPAT(tan) __KB_COMPAT(tanh) __KB_COMPAT(normcdf)
__device__ inline void sincos(float x, float* s, float* c) { ::sincosf(x, s, c); }
__device__ inline void sincos(double x, double* s, double* c) { ::sincos(x, s, c); }
}  // namespace c10::cuda::compat
