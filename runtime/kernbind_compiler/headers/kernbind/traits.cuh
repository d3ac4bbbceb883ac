// The traits of numbers, for a source that specialises one. As in GCC's library, and not in CCCL,
// each follows those that it is made of.
#pragma once
#include <cuda/std/type_traits>

#define __KB_TRAIT(name, ...)                                                    \
    template <class T> struct name : ::cuda::std::bool_constant<__VA_ARGS__> {}; \
    template <class T> constexpr bool name##_v = name<T>::value;

namespace std {

template <class T> __device__ constexpr bool __kb_is_signed(::cuda::std::true_type) {
    return T(-1) < T(0);
}
template <class T> __device__ constexpr bool __kb_is_signed(::cuda::std::false_type) {
    return false;
}

__KB_TRAIT(is_integral, ::cuda::std::is_integral_v<T>)
__KB_TRAIT(is_floating_point, ::cuda::std::is_floating_point_v<T>)
__KB_TRAIT(is_arithmetic, is_integral<T>::value || is_floating_point<T>::value)
__KB_TRAIT(is_fundamental, is_arithmetic<T>::value || ::cuda::std::is_fundamental_v<T>)
__KB_TRAIT(is_compound, !is_fundamental<T>::value)
__KB_TRAIT(is_scalar, is_arithmetic<T>::value || ::cuda::std::is_scalar_v<T>)
__KB_TRAIT(is_signed, __kb_is_signed<T>(::cuda::std::bool_constant<is_arithmetic<T>::value>()))
__KB_TRAIT(is_unsigned, is_arithmetic<T>::value && !is_signed<T>::value)

#if __cplusplus > 201703L
template <class T> concept integral = is_integral_v<T>;
template <class T> concept floating_point = is_floating_point_v<T>;
template <class T> concept signed_integral = integral<T> && is_signed_v<T>;
template <class T> concept unsigned_integral = integral<T> && !signed_integral<T>;
#endif

}  // namespace std
