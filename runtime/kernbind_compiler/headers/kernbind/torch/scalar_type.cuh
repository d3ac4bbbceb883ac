// at::ScalarType, which templates take to stand for an element type. The numbers are PyTorch's.
#pragma once
#include "namespaces.cuh"

#define __KB_SCALAR_TYPES(X)                                                                  \
    X(Byte, 0) X(Char, 1) X(Short, 2) X(Int, 3) X(Long, 4) X(Half, 5) X(Float, 6)             \
    X(Double, 7) X(ComplexHalf, 8) X(ComplexFloat, 9) X(ComplexDouble, 10) X(Bool, 11)        \
    X(BFloat16, 15) X(Float8_e5m2, 23) X(Float8_e4m3fn, 24) X(UInt16, 27) X(UInt32, 28)       \
    X(UInt64, 29)
#define __KB_ENUMERATOR(name, number) name = number,
#define __KB_CONSTANT(name, number) constexpr ScalarType k##name = ScalarType::name;

namespace c10 {
enum class ScalarType : signed char { __KB_SCALAR_TYPES(__KB_ENUMERATOR) };
__KB_SCALAR_TYPES(__KB_CONSTANT)
}  // namespace c10

namespace torch {
constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
constexpr ScalarType kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
}  // namespace torch
