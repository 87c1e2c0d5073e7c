#pragma once

#include <cuda_runtime_api.h>

#include "framework/device/stream.hpp"

namespace ladle::cuda {

// Throws unless `status` is success. `doing` completes "the GPU failed while ...".
void check(cudaError_t status, const char* doing);

inline void check_launch(const char* doing) { check(cudaGetLastError(), doing); }

// The handle of a stream of the CUDA device. Also makes its GPU this thread's current one.
cudaStream_t native(Stream& stream);

}  // namespace ladle::cuda
