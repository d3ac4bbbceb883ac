// Thrust's algorithms in a kernel, where one thread does all the work under either policy.
#pragma once
#include <cuda/std/functional>
#include <cuda/std/numeric>
#include <kernbind/algorithm.cuh>
#include <thrust/detail/seq.h>

#define __KB_SEQUENTIAL(name)                                                  \
    template <class... A> __device__ auto name(__kb_policy, A... arguments) {  \
        return ::cuda::std::name(arguments...);                                \
    }

namespace thrust {

typedef decltype(seq) __kb_policy;
constexpr __kb_policy device = seq;

__KB_SEQUENTIAL(copy) __KB_SEQUENTIAL(copy_n) __KB_SEQUENTIAL(fill) __KB_SEQUENTIAL(fill_n)
__KB_SEQUENTIAL(count) __KB_SEQUENTIAL(count_if) __KB_SEQUENTIAL(find) __KB_SEQUENTIAL(find_if)
__KB_SEQUENTIAL(lower_bound) __KB_SEQUENTIAL(upper_bound) __KB_SEQUENTIAL(binary_search)
__KB_SEQUENTIAL(min_element) __KB_SEQUENTIAL(max_element) __KB_SEQUENTIAL(reverse)
__KB_SEQUENTIAL(for_each) __KB_SEQUENTIAL(transform) __KB_SEQUENTIAL(equal)
__KB_SEQUENTIAL(reduce) __KB_SEQUENTIAL(inner_product)

template <class I, class O, class Add = ::cuda::std::plus<>>
__device__ O inclusive_scan(__kb_policy, I first, I last, O out, Add add = {}) {
    return ::cuda::std::partial_sum(first, last, out, add);
}

// It may write over what it reads.
template <class I, class O, class T = ::cuda::std::iter_value_t<I>, class Add = ::cuda::std::plus<>>
__device__ O exclusive_scan(__kb_policy, I first, I last, O out, T sum = T(), Add add = {}) {
    for (; first != last; ++first, ++out) {
        const T next = add(sum, *first);
        *out = sum;
        sum = next;
    }
    return out;
}

// An iterator may give a proxy, which `swap` does not take.
template <class I> __device__ void __kb_swap(I first, ptrdiff_t a, ptrdiff_t b) {
    const typename ::cuda::std::iterator_traits<I>::value_type old = first[a];
    first[a] = first[b];
    first[b] = old;
}

// A heap sort: it needs neither memory nor recursion.
template <class I, class Less = ::cuda::std::less<>>
__device__ void sort(__kb_policy, I first, I last, Less less = {}) {
    for (auto size = last - first, next = size / 2; size > 1;) {
        if (next) --next;
        else __kb_swap(first, 0, --size);
        for (auto parent = next, child = 2 * next + 1; child < size; child = 2 * parent + 1) {
            child += child + 1 < size && less(first[child], first[child + 1]);
            if (!less(first[parent], first[child])) break;
            __kb_swap(first, parent, child);
            parent = child;
        }
    }
}

// These insert each element in turn, which keeps the order of equal ones and needs no memory.
template <class I, class Less = ::cuda::std::less<>>
__device__ void stable_sort(__kb_policy, I first, I last, Less less = {}) {
    for (auto next = 0 * (last - first); next < last - first; ++next)
        for (auto at = next; at && less(first[at], first[at - 1]); --at)
            __kb_swap(first, at, at - 1);
}

template <class I, class V, class Less = ::cuda::std::less<>>
__device__ void stable_sort_by_key(__kb_policy, I first, I last, V values, Less less = {}) {
    for (auto next = 0 * (last - first); next < last - first; ++next)
        for (auto at = next; at && less(first[at], first[at - 1]); --at) {
            __kb_swap(first, at, at - 1);
            __kb_swap(values, at, at - 1);
        }
}

template <class... A> __device__ void sort_by_key(__kb_policy policy, A... arguments) {
    stable_sort_by_key(policy, arguments...);
}

}  // namespace thrust
