// What PyTorch's narrow floats share: they hold bits, and compute in float.
#pragma once
#include "namespaces.cuh"

#define __KB_WITH(Type, op, Other, Result, Via)                                               \
    friend __device__ Result operator op(Type a, Other b) { return Via(a) op Via(b); }        \
    friend __device__ Result operator op(Other a, Type b) { return Via(a) op Via(b); }

#define __KB_OPERATOR(Type, op, Own, Float, Double, Whole)                                    \
    friend __device__ Own operator op(Type a, Type b) { return float(a) op float(b); }        \
    __KB_WITH(Type, op, int, Own, Whole)                                                      \
    __KB_WITH(Type, op, unsigned, Own, Whole)                                                 \
    __KB_WITH(Type, op, long, Own, Whole)                                                     \
    __KB_WITH(Type, op, unsigned long, Own, Whole)                                            \
    __KB_WITH(Type, op, long long, Own, Whole)                                                \
    __KB_WITH(Type, op, float, Float, float)                                                  \
    __KB_WITH(Type, op, double, Double, double)

// An integer is first rounded to the narrow type.
#define __KB_ARITHMETIC(Type, op)                                                             \
    __KB_OPERATOR(Type, op, Type, float, double, Type)                                        \
    __device__ Type& operator op##=(Type b) { return *this = *this op b; }

#define __KB_COMPARISON(Type, op) __KB_OPERATOR(Type, op, bool, bool, bool, float)

#define __KB_AS_FLOAT(Type, Bits)                                                             \
    Bits x;                                                                                   \
    Type() = default;                                                                         \
    struct from_bits_t {};                                                                    \
    static __device__ constexpr from_bits_t from_bits() { return {}; }                        \
    __device__ constexpr Type(Bits bits, from_bits_t) : x(bits) {}                            \
    __device__ Type operator-() const { return -float(*this); }                               \
    __KB_ARITHMETIC(Type, +) __KB_ARITHMETIC(Type, -)                                         \
    __KB_ARITHMETIC(Type, *) __KB_ARITHMETIC(Type, /)                                         \
    __KB_COMPARISON(Type, <) __KB_COMPARISON(Type, <=) __KB_COMPARISON(Type, ==)              \
    __KB_COMPARISON(Type, >) __KB_COMPARISON(Type, >=) __KB_COMPARISON(Type, !=)
