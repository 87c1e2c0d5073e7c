#include "solvers/cuda/libraries.hpp"

namespace ladle::cuda {
namespace {

struct Cublas {
  Cublas() { check(cublasCreate(&handle), "starting its libraries"); }
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas() { cublasDestroy(handle); }

  cublasHandle_t handle = nullptr;
};

}  // namespace

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string what =
      fmt::format("the GPU failed while {}: cuBLAS says {}.", doing, cublasGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) {
    throw Error(Error::Kind::out_of_memory, what + " Lower --device-memory.");
  }
  fail("{} Check it with nvidia-smi, or use --device cpu.", what);
}

cublasHandle_t cublas(Device& device, Stream& stream) {
  cudaStream_t queue = native(stream);
  cublasHandle_t handle = device.attachment<Cublas>().handle;
  check(cublasSetStream(handle, queue), "choosing a stream");
  return handle;
}

}  // namespace ladle::cuda
