// What the expressions of GNU C++ are rewritten with.
#pragma once

template <class T> using __kb_literal = T;

// A statement expression becomes a lambda that returns one of these two. A `return` of the source's
// own would mean something else there, and so fails for having another type.
struct __kb_end {
    __device__ void __value() const {}
};
template <class T> struct __kb_result {
    T __held;
    __device__ T __value() { return static_cast<T&&>(__held); }
};

// What has no value takes the built-in comma.
template <class T> __device__ __kb_result<T> operator,(T value, __kb_end) {
    return {static_cast<T&&>(value)};
}
