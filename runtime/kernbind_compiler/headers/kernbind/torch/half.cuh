// at::Half and at::BFloat16: 16 bits that convert to and from float, and compute in float.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "narrow.cuh"

// Reflection knows each of the two by the type of its one field.
typedef unsigned short __kb_float16;
typedef unsigned short __kb_bfloat16;

// PyTorch's flags take the conversions away from NVIDIA's types.
__device__ inline float __kb_widened(__half value) { return __half2float(value); }
__device__ inline float __kb_widened(__nv_bfloat16 value) { return __bfloat162float(value); }

// The intrinsics are templates, so that they give way to a source's own overloads.
#define __KB_SHUFFLED(Type, name)                                                             \
    template <class = void>                                                                   \
    friend __device__ Type name(unsigned mask, Type value, int lane, int width = 32) {        \
        value.x = ::name(mask, int(value.x), lane, width);                                    \
        return value;                                                                         \
    }

#define __KB_NUMBER(Type, Native, Bits, narrow)                                               \
    struct alignas(2) Type {                                                                  \
        __KB_AS_FLOAT(Type, Bits)                                                             \
        __device__ Type(float value) : Type(narrow(value)) {}                                 \
        __device__ Type(const Native& value) : x(Native##_raw(value).x) {}                    \
        __device__ operator Native() const {                                                  \
            Native##_raw raw;                                                                 \
            raw.x = x;                                                                        \
            return raw;                                                                       \
        }                                                                                     \
        __device__ operator float() const { return __kb_widened(operator Native()); }         \
        __KB_SHUFFLED(Type, __shfl_sync) __KB_SHUFFLED(Type, __shfl_xor_sync)                 \
        __KB_SHUFFLED(Type, __shfl_up_sync) __KB_SHUFFLED(Type, __shfl_down_sync)             \
    };                                                                                        \
    template <class = void>                                                                   \
    __device__ inline Type atomicAdd(Type* address, Type value) {                             \
        return ::atomicAdd(reinterpret_cast<Native*>(address), value.operator Native());      \
    }                                                                                         \
    template <class = void>                                                                   \
    __device__ inline Type __ldg(const Type* address) { return *address; }

namespace c10 {
__KB_NUMBER(Half, __half, __kb_float16, __float2half)
__KB_NUMBER(BFloat16, __nv_bfloat16, __kb_bfloat16, __float2bfloat16)
}  // namespace c10
