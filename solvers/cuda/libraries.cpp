#include "solvers/cuda/libraries.hpp"

namespace ladle::cuda {
namespace {

[[noreturn]] void fail_in(const char* library, const char* doing, const std::string& status,
                          bool out_of_memory) {
  const std::string what =
      fmt::format("the GPU failed while {}: {} says {}.", doing, library, status);
  if (out_of_memory) throw Error(Error::Kind::out_of_memory, what + " Lower --device-memory.");
  fail("{} Check it with nvidia-smi, or use --device cpu.", what);
}

template <class Native, auto Create, auto Destroy>
class Handle {
 public:
  Handle() { check(Create(&handle_), "starting its libraries"); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { Destroy(handle_); }

  Native get() const { return handle_; }

 private:
  Native handle_ = nullptr;
};

using Cublas = Handle<cublasHandle_t, cublasCreate, cublasDestroy>;
using Cusolver = Handle<cusolverDnHandle_t, cusolverDnCreate, cusolverDnDestroy>;

}  // namespace

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail_in("cuBLAS", doing, cublasGetStatusString(status), status == CUBLAS_STATUS_ALLOC_FAILED);
}

void check(cusolverStatus_t status, const char* doing) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  fail_in("cuSOLVER", doing, fmt::format("status {}", static_cast<int>(status)),
          status == CUSOLVER_STATUS_ALLOC_FAILED);
}

cublasHandle_t cublas(Device& device, Stream& stream) {
  cudaStream_t queue = native(stream);
  cublasHandle_t handle = device.attachment<Cublas>().get();
  check(cublasSetStream(handle, queue), "choosing a stream");
  return handle;
}

cusolverDnHandle_t cusolver(Device& device, Stream& stream) {
  cudaStream_t queue = native(stream);
  cusolverDnHandle_t handle = cusolver(device);
  check(cusolverDnSetStream(handle, queue), "choosing a stream");
  return handle;
}

cusolverDnHandle_t cusolver(Device& device) { return device.attachment<Cusolver>().get(); }

}  // namespace ladle::cuda
