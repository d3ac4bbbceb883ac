// The two last parameters of a kernel that PyTorch launches with its own record of assertions.
// Its wheels are built without that record, so they go unused.
#pragma once
#include "namespaces.cuh"

namespace c10::cuda {
struct DeviceAssertionsData;
}

#define TORCH_DSA_KERNEL_ARGS \
    c10::cuda::DeviceAssertionsData* const assertions_data, unsigned assertion_caller_id
#define TORCH_DSA_KERNEL_ARGS_PASS assertions_data, assertion_caller_id
#define CUDA_KERNEL_ASSERT2(condition) assert(condition)
