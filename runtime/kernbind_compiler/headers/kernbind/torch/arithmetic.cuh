// The types that PyTorch's kernels accumulate in.
#pragma once
#include "namespaces.cuh"

namespace c10 {
struct Half;
struct BFloat16;
struct Float8_e4m3fn;
struct Float8_e5m2;
template <class T> struct complex;
}  // namespace c10

namespace at {

template <class T> struct OpMathType { typedef T type; };
template <> struct OpMathType<Half> { typedef float type; };
template <> struct OpMathType<BFloat16> { typedef float type; };
template <> struct OpMathType<Float8_e4m3fn> { typedef float type; };
template <> struct OpMathType<Float8_e5m2> { typedef float type; };
template <> struct OpMathType<complex<Half>> { typedef complex<float> type; };
template <class T> using opmath_type = typename OpMathType<T>::type;

// Integers accumulate in 64 bits.
template <class T, bool OnDevice> using acc_type = decltype(opmath_type<T>() + 0LL);

template <class T> __device__ bool _isnan(T x) { return x != x; }
template <class T> __device__ bool _isinf(T x) { return ::isinf(double(x)); }

}  // namespace at
