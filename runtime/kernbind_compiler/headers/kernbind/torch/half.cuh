// at::Half and at::BFloat16: 16 bits that convert to and from float, and compute in float.
#pragma once
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include "namespaces.cuh"

// Reflection knows each of the two by the type of its one field.
typedef unsigned short __kb_float16;
typedef unsigned short __kb_bfloat16;

// PyTorch's flags take the conversions away from NVIDIA's types.
__device__ inline float __kb_widened(__half value) { return __half2float(value); }
__device__ inline float __kb_widened(__nv_bfloat16 value) { return __bfloat162float(value); }

#define __KB_WITH(Type, op, Other, Result, Via)                                               \
    friend __device__ Result operator op(Type a, Other b) { return Via(a) op Via(b); }        \
    friend __device__ Result operator op(Other a, Type b) { return Via(a) op Via(b); }

#define __KB_OPERATOR(Type, op, Own, Float, Double)                                           \
    friend __device__ Own operator op(Type a, Type b) { return float(a) op float(b); }        \
    __KB_WITH(Type, op, int, Own, float)                                                      \
    __KB_WITH(Type, op, unsigned, Own, float)                                                 \
    __KB_WITH(Type, op, long, Own, float)                                                     \
    __KB_WITH(Type, op, unsigned long, Own, float)                                            \
    __KB_WITH(Type, op, long long, Own, float)                                                \
    __KB_WITH(Type, op, float, Float, float)                                                  \
    __KB_WITH(Type, op, double, Double, double)

#define __KB_ARITHMETIC(Type, op)                                                             \
    __KB_OPERATOR(Type, op, Type, float, double)                                              \
    __device__ Type& operator op##=(Type b) { return *this = *this op b; }

#define __KB_COMPARISON(Type, op) __KB_OPERATOR(Type, op, bool, bool, bool)

// The intrinsics are templates, so that they give way to a source's own overloads.
#define __KB_SHUFFLED(Type, name)                                                             \
    template <class = void>                                                                   \
    friend __device__ Type name(unsigned mask, Type value, int lane, int width = 32) {        \
        value.x = ::name(mask, int(value.x), lane, width);                                    \
        return value;                                                                         \
    }

#define __KB_NUMBER(Type, Native, Bits, narrow)                                               \
    struct alignas(2) Type {                                                                  \
        Bits x;                                                                               \
        Type() = default;                                                                     \
        struct from_bits_t {};                                                                \
        static __device__ constexpr from_bits_t from_bits() { return {}; }                    \
        __device__ constexpr Type(Bits bits, from_bits_t) : x(bits) {}                        \
        __device__ Type(float value) : Type(narrow(value)) {}                                 \
        __device__ Type(const Native& value) : x(Native##_raw(value).x) {}                    \
        __device__ operator Native() const {                                                  \
            Native##_raw raw;                                                                 \
            raw.x = x;                                                                        \
            return raw;                                                                       \
        }                                                                                     \
        __device__ operator float() const { return __kb_widened(operator Native()); }         \
        __device__ Type operator-() const { return -float(*this); }                           \
        __KB_ARITHMETIC(Type, +) __KB_ARITHMETIC(Type, -)                                     \
        __KB_ARITHMETIC(Type, *) __KB_ARITHMETIC(Type, /)                                     \
        __KB_COMPARISON(Type, <) __KB_COMPARISON(Type, <=) __KB_COMPARISON(Type, ==)          \
        __KB_COMPARISON(Type, >) __KB_COMPARISON(Type, >=) __KB_COMPARISON(Type, !=)          \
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
