#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include "framework/device/cuda/cuda.hpp"
#include "framework/device/device.hpp"
#include "solvers/scalar.hpp"

namespace ladle::cuda {

// These throw unless `status` is success. `doing` completes "the GPU failed while ...".
void check(cublasStatus_t status, const char* doing);
void check(cusolverStatus_t status, const char* doing);

// The device's handles, set to queue their next calls on `stream`. Each is made on first use, so a
// job that needs neither pays for neither. For the job's main thread alone.
cublasHandle_t cublas(Device& device, Stream& stream);
cusolverDnHandle_t cusolver(Device& device, Stream& stream);

// For size queries, which queue nothing.
cusolverDnHandle_t cusolver(Device& device);

// T as the CUDA libraries spell it.
template <solvers::Scalar T>
using Native = decltype(solvers::routine_for<T>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));

template <solvers::Scalar T>
Native<T>* native(T* data) {
  return reinterpret_cast<Native<T>*>(data);
}
template <solvers::Scalar T>
const Native<T>* native(const T* data) {
  return reinterpret_cast<const Native<T>*>(data);
}

}  // namespace ladle::cuda
