// The limits of PyTorch's 8-bit floats. The general template would give zero for each.
#pragma once
#include <cuda/std/limits>
#include "float8.cuh"

#define __KB_BITS(name, bits)                                                                 \
    static __device__ constexpr T name() { return T(bits, T::from_bits()); }

template <class T, int Fraction, int Largest> struct __kb_float8_limits {
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false;
    static constexpr bool has_infinity = Largest < 0x7e, has_quiet_NaN = true;
    static constexpr int digits = Fraction + 1, radix = 2;
    static constexpr int __one = 0x40 - (1 << Fraction);
    static constexpr int max_exponent = 64 >> Fraction, min_exponent = 3 - max_exponent;
    __KB_BITS(denorm_min, 1) __KB_BITS(min, 1 << Fraction) __KB_BITS(quiet_NaN, 0x7f)
    __KB_BITS(max, Largest) __KB_BITS(lowest, 0x80 | Largest)
    __KB_BITS(epsilon, __one - (Fraction << Fraction))
};

template <>
class cuda::std::numeric_limits<c10::Float8_e4m3fn>
    : public __kb_float8_limits<c10::Float8_e4m3fn, 3, 0x7e> {};
template <>
class cuda::std::numeric_limits<c10::Float8_e5m2>
    : public __kb_float8_limits<c10::Float8_e5m2, 2, 0x7b> {
    typedef c10::Float8_e5m2 T;

public:
    __KB_BITS(infinity, 0x7c)
};
