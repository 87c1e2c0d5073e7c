#include "solvers/kernels/cuda/libraries.hpp"

namespace ladle::cuda {
namespace {

SharedLibrary load_cublas() {
  return {
      fmt::format("libcublas.so.{}", CUBLAS_VER_MAJOR),
      fmt::format("A solve on a GPU needs cuBLAS: load the module of CUDA {}, add its lib64 folder "
                  "to LD_LIBRARY_PATH, or use --device cpu.",
                  CUDART_VERSION / 1000)};
}

struct CublasHandle {
  CublasHandle() { check(api.cublasCreate(&handle), "starting its libraries"); }
  CublasHandle(const CublasHandle&) = delete;
  CublasHandle& operator=(const CublasHandle&) = delete;
  ~CublasHandle() { api.cublasDestroy(handle); }

  const Cublas& api = Cublas::loaded();
  cublasHandle_t handle = nullptr;
};

}  // namespace

const Cublas& Cublas::loaded() {
  static const Cublas api{load_cublas()};
  return api;
}

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string what = fmt::format("the GPU failed while {}: cuBLAS says {}.", doing,
                                       Cublas::loaded().cublasGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) {
    throw Error(Error::Kind::out_of_memory, what + " Lower --device-memory.");
  }
  fail("{} Check it with nvidia-smi, or use --device cpu.", what);
}

cublasHandle_t cublas(Device& device, Stream& stream, cublasPointerMode_t factors, int spared) {
  cudaStream_t queue = native(stream);
  cublasHandle_t handle = device.attachment<CublasHandle>().handle;
  check(Cublas::loaded().cublasSetStream(handle, queue), "choosing a stream");
  check(Cublas::loaded().cublasSetPointerMode(handle, factors), "choosing a stream");
  const int all = device.info().multiprocessors;
  const int target = spared > 0 && 3 * spared <= all ? all - spared : 0;
  check(Cublas::loaded().cublasSetSmCountTarget(handle, target), "choosing a stream");
  return handle;
}

}  // namespace ladle::cuda
