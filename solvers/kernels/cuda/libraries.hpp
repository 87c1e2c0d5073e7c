#pragma once

#include <cublas_v2.h>

#include "framework/core/shared_library.hpp"
#include "framework/device/cuda/cuda.hpp"
#include "framework/device/device.hpp"
#include "solvers/matrix/scalar.hpp"

namespace ladle::cuda {

// The functions of cuBLAS that Ladle calls.
struct Cublas {
  // The first call loads the library, which takes about 200 MiB of RAM, or throws.
  static const Cublas& loaded();

  SharedLibrary library;
  LADLE_IMPORT(library, cublasCreate);
  LADLE_IMPORT(library, cublasDestroy);
  LADLE_IMPORT(library, cublasSetStream);
  LADLE_IMPORT(library, cublasSetPointerMode);
  LADLE_IMPORT(library, cublasSetSmCountTarget);
  LADLE_IMPORT(library, cublasGetStatusString);
  LADLE_IMPORT(library, cublasSgemm);
  LADLE_IMPORT(library, cublasDgemm);
  LADLE_IMPORT(library, cublasCgemm);
  LADLE_IMPORT(library, cublasZgemm);
  LADLE_IMPORT(library, cublasSgemmStridedBatched);
  LADLE_IMPORT(library, cublasDgemmStridedBatched);
  LADLE_IMPORT(library, cublasCgemmStridedBatched);
  LADLE_IMPORT(library, cublasZgemmStridedBatched);

  // The header overloads this name, so its type must be spelled out.
  using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                const void*, const void*, cudaDataType, int, const void*,
                                cudaDataType, int, const void*, void*, cudaDataType, int,
                                cublasComputeType_t, cublasGemmAlgo_t);
  GemmEx* const cublasGemmEx = library.function<GemmEx>("cublasGemmEx");
};

// Throws unless `status` is success. `doing` completes "the GPU failed while ...".
void check(cublasStatus_t status, const char* doing);

// The device's handle, set to queue its next calls on `stream`. It is made on first use, so a job
// that does not need it does not pay for it. For the job's main thread alone.
// The calls try to leave `spared` multiprocessors idle, if that is at most a third of all.
cublasHandle_t cublas(Device& device, Stream& stream,
                      cublasPointerMode_t factors = CUBLAS_POINTER_MODE_HOST, int spared = 0);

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
