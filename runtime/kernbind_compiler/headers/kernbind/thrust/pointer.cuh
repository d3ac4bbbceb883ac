// thrust::device_ptr, which in a kernel is a plain pointer. Thrust's own needs the host's library.
#pragma once
#include <cuda/std/iterator>

namespace thrust {

template <class T> struct device_ptr {
    typedef ::cuda::std::random_access_iterator_tag iterator_category;
    typedef ::cuda::std::remove_cv_t<T> value_type;
    typedef ptrdiff_t difference_type;

    T* pointer = nullptr;
    device_ptr() = default;
    __device__ explicit device_ptr(T* raw) : pointer(raw) {}
    template <class U> __device__ device_ptr(device_ptr<U> other) : pointer(other.pointer) {}
    __device__ device_ptr(decltype(nullptr)) {}
    __device__ explicit operator bool() const { return pointer; }
    __device__ friend device_ptr operator+(ptrdiff_t n, device_ptr start) { return start + n; }
    __device__ T* get() const { return pointer; }
    __device__ T& operator*() const { return *pointer; }
    __device__ T& operator[](ptrdiff_t at) const { return pointer[at]; }
    __device__ device_ptr operator+(ptrdiff_t n) const { return device_ptr(pointer + n); }
    __device__ device_ptr operator-(ptrdiff_t n) const { return device_ptr(pointer - n); }
    __device__ ptrdiff_t operator-(device_ptr other) const { return pointer - other.pointer; }
    __device__ device_ptr& operator+=(ptrdiff_t n) { return *this = *this + n; }
    __device__ device_ptr& operator-=(ptrdiff_t n) { return *this = *this - n; }
    __device__ device_ptr& operator++() { return *this += 1; }
    __device__ device_ptr& operator--() { return *this -= 1; }
    __device__ device_ptr operator++(int) { return device_ptr(pointer++); }
    __device__ device_ptr operator--(int) { return device_ptr(pointer--); }
#define __KB_COMPARES(sign) \
    __device__ bool operator sign(device_ptr other) const { return pointer sign other.pointer; }
    __KB_COMPARES(==) __KB_COMPARES(!=) __KB_COMPARES(<) __KB_COMPARES(<=) __KB_COMPARES(>)
    __KB_COMPARES(>=)
};

template <class T> __device__ device_ptr<T> device_pointer_cast(T* raw) {
    return device_ptr<T>(raw);
}
template <class T> __device__ T* raw_pointer_cast(T* raw) { return raw; }
template <class T> __device__ T* raw_pointer_cast(device_ptr<T> wrapped) { return wrapped.get(); }

}  // namespace thrust
