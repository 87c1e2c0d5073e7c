#include "framework/device/address.hpp"
#include "framework/device/device.hpp"
#include "framework/device/nvidia.hpp"

namespace ladle {

GpuCensus find_gpus() {
  return {.why_none = "this Ladle was built without the CUDA Toolkit",
          .is_fault = host_offers_nvidia_gpu()};
}

GpuDescription describe_gpu(int /*ordinal*/) { fail("{}", find_gpus().why_none); }

std::unique_ptr<Device> make_cuda_device(int /*ordinal*/) { fail("{}", find_gpus().why_none); }

void copy_with_gpu(int ordinal, std::byte* /*to*/, const std::byte* /*from*/, const Pitch&) {
  await_default_stream(ordinal);
}

void await_default_stream(int /*ordinal*/) {
  fail("an array is on a GPU, but {}.", find_gpus().why_none);
}

std::shared_ptr<void> keep_current_gpu() { return nullptr; }

}  // namespace ladle
