// at::Float8_e4m3fn and at::Float8_e5m2. The first saturates, and the second overflows to infinity.
#pragma once
#include <cuda_fp8.h>
#include "narrow.cuh"

// Reflection knows each of the two by the type of its one field.
typedef unsigned char __kb_float8_e4m3fn;
typedef unsigned char __kb_float8_e5m2;

#define __KB_FLOAT8(Type, Bits, format, overflow)                                             \
    struct Type {                                                                             \
        __KB_AS_FLOAT(Type, Bits)                                                             \
        __device__ Type(float value) : x(__nv_cvt_float_to_fp8(value, overflow, format)) {}   \
        __device__ operator float() const {                                                   \
            return __half2float(__nv_cvt_fp8_to_halfraw(x, format));                          \
        }                                                                                     \
        __device__ bool isnan() const { return ::isnan(float(*this)); }                       \
        __device__ bool isinf() const { return ::isinf(float(*this)); }                       \
    };

namespace c10 {
__KB_FLOAT8(Float8_e4m3fn, __kb_float8_e4m3fn, __NV_E4M3, __NV_SATFINITE)
__KB_FLOAT8(Float8_e5m2, __kb_float8_e5m2, __NV_E5M2, __NV_NOSAT)
}  // namespace c10
