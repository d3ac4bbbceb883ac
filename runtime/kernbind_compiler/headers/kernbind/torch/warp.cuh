// What PyTorch's WARP_ functions are made of.
#pragma once
#include "limits.cuh"

namespace c10 { template <class T> struct complex; }

// This has no generic lambda, since NVRTC 13.0 takes one for host code.
#define __KB_SHUFFLE(name, intrinsic)                                             \
    template <class T>                                                            \
    __device__ T name(T value, int lane, int width = 32, unsigned mask = ~0u) {   \
        return intrinsic(mask, value, lane, width);                               \
    }                                                                             \
    template <class T>                                                            \
    __device__ c10::complex<T> name(                                              \
        c10::complex<T> z, int lane, int width = 32, unsigned mask = ~0u) {       \
        const T real = intrinsic(mask, z.real_, lane, width);                     \
        return {real, intrinsic(mask, z.imag_, lane, width)};                     \
    }
