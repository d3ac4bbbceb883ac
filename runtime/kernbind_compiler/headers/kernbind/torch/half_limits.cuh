// The limits of at::Half and at::BFloat16. The general template would give zero for each.
#pragma once
#include <cuda/std/limits>
#include "half.cuh"

#define __KB_LIMIT(Type, name) \
    static __device__ Type name() { return Native::name(); }

#define __KB_LIMITS(Type, Of)                                                                 \
    template <> class cuda::std::numeric_limits<Type> : public numeric_limits<Of> {           \
        typedef numeric_limits<Of> Native;                                                    \
                                                                                              \
    public:                                                                                   \
        __KB_LIMIT(Type, min) __KB_LIMIT(Type, max) __KB_LIMIT(Type, lowest)                  \
        __KB_LIMIT(Type, epsilon) __KB_LIMIT(Type, round_error) __KB_LIMIT(Type, denorm_min)  \
        __KB_LIMIT(Type, infinity) __KB_LIMIT(Type, quiet_NaN) __KB_LIMIT(Type, signaling_NaN) \
    };

__KB_LIMITS(c10::Half, __half)
__KB_LIMITS(c10::BFloat16, __nv_bfloat16)
