// The element types of cuFFT, in which the kernels around a transform are written.
#include <cuComplex.h>

typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;

#define __KB_CALLBACKS(letter, T)                                            \
    typedef T (*cufftCallbackLoad##letter)(void*, size_t, void*, void*); \
    typedef void (*cufftCallbackStore##letter)(void*, size_t, T, void*, void*);
__KB_CALLBACKS(R, cufftReal)
__KB_CALLBACKS(D, cufftDoubleReal)
__KB_CALLBACKS(C, cufftComplex)
__KB_CALLBACKS(Z, cufftDoubleComplex)

#define CUFFT_FORWARD -1
#define CUFFT_INVERSE 1
