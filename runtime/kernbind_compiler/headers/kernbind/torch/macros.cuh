// The macros that PyTorch's headers give to device code.
#pragma once
#include "limits.cuh"

#define C10_HOST __host__
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_HIP_HOST_DEVICE
#define C10_RESTRICT __restrict__
#define C10_UNUSED [[maybe_unused]]
#define C10_NODISCARD [[nodiscard]]
#define C10_ALWAYS_INLINE __forceinline__
#define C10_ALWAYS_INLINE_UNLESS_MOBILE __forceinline__
#define C10_ALWAYS_INLINE_ATTRIBUTE __attribute__((always_inline))
#define C10_ERASE __forceinline__
#define C10_USED __attribute__((used))
#define C10_NOINLINE __noinline__
#define C10_WARP_SIZE 32
#define C10_WARP_SIZE_LOWER_BOUND 32
#define C10_WARP_SIZE_UPPER_BOUND 32
#define __KB_JOINED(a, b) a##b
#define __KB_QUOTED(text) #text
#define C10_CONCATENATE(a, b) __KB_JOINED(a, b)
#define C10_STRINGIZE(text) __KB_QUOTED(text)
#define C10_MACRO_EXPAND(text) text
#define C10_LIKELY(condition) (condition)
#define C10_UNLIKELY(condition) (condition)
#define C10_MAX_THREADS_PER_BLOCK(threads) \
    ((threads) <= __KB_MAX_THREADS_PER_BLOCK ? (threads) : __KB_THREADS_PER_BLOCK_FALLBACK)
#define C10_MIN_BLOCKS_PER_SM(threads, blocks)                   \
    ((threads) * (blocks) <= __KB_MAX_THREADS_PER_SM ? (blocks) \
                                                     : (__KB_MAX_THREADS_PER_SM - 1) / (threads) + 1)
#define C10_LAUNCH_BOUNDS_0 __launch_bounds__(256, 4)
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(C10_MAX_THREADS_PER_BLOCK(threads))
#define C10_LAUNCH_BOUNDS_2(threads, blocks) \
    __launch_bounds__(C10_MAX_THREADS_PER_BLOCK(threads), C10_MIN_BLOCKS_PER_SM(threads, blocks))
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_ASSERT_MSG(condition, message) assert((condition) && message)
#define CUDA_KERNEL_ASSERT_PRINTF(condition, ...) assert(condition)
#define CUDA_KERNEL_ASSERT_VERBOSE(condition, ...) assert(condition)

// It counts in 64 bits, since the last step may pass what `Index` holds.
#define CUDA_KERNEL_LOOP_TYPE(i, n, Index)                                                \
    if (long long __kb_at = (long long)blockIdx.x * blockDim.x + threadIdx.x; false) {} \
    else for (Index i = __kb_at; __kb_at < (n); i = __kb_at += (long long)blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)
