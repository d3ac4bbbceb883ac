// What PyTorch takes a GPU to allow.
#pragma once

#define __KB_MAX_THREADS_PER_BLOCK 1024
#define __KB_THREADS_PER_BLOCK_FALLBACK 256
#define __KB_MAX_THREADS_PER_SM     \
    (__CUDA_ARCH__ == 750 ? 1024 :  \
     __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 870 || __CUDA_ARCH__ == 890 || __CUDA_ARCH__ == 1200 ? 1536 : 2048)
