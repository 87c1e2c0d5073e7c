#include "framework/device/address.hpp"

#include <climits>
#include <map>
#include <mutex>

#include "framework/device/cuda/context.hpp"
#include "framework/device/cuda/cuda.hpp"

namespace ladle {
namespace {

template <class Work>
void on_gpu(int ordinal, Work work) {
  static std::mutex mutex;
  static std::map<int, cuda::Context> contexts;
  std::unique_lock lock(mutex);
  if (const GpuCensus gpus = contexts.empty() ? find_gpus() : GpuCensus{1}; gpus.count == 0) {
    fail("an array is on a GPU, but {}.", gpus.why_none);
  }
  const cuda::ContextGuard callers;
  contexts.try_emplace(ordinal, ordinal).first->second.select();
  lock.unlock();
  work();
}

}  // namespace

void copy_with_gpu(int ordinal, std::byte* to, const std::byte* from, const Pitch& pitch) {
  constexpr auto doing = "copying an array";
  on_gpu(ordinal, [&] {
    if (pitch.lines > 1 && pitch.from_stride <= INT_MAX && pitch.to_stride <= INT_MAX) {
      cuda::check(cudaMemcpy2DAsync(to, pitch.to_stride, from, pitch.from_stride, pitch.line_bytes,
                                    pitch.lines, cudaMemcpyDefault, cudaStreamPerThread),
                  doing);
    } else {
      for (Index line = 0; line < pitch.lines; ++line) {
        cuda::check(cudaMemcpyAsync(to + line * pitch.to_stride, from + line * pitch.from_stride,
                                    pitch.line_bytes, cudaMemcpyDefault, cudaStreamPerThread),
                    doing);
      }
    }
    cuda::check(cudaStreamSynchronize(cudaStreamPerThread), doing);
  });
}

void await_default_stream(int ordinal) {
  on_gpu(ordinal,
         [] { cuda::check(cudaStreamSynchronize(cudaStreamLegacy), "finishing an array"); });
}

std::shared_ptr<void> keep_current_gpu() {
  static const bool has_gpus = find_gpus().count > 0;
  return has_gpus ? std::make_shared<cuda::ContextGuard>() : nullptr;
}

}  // namespace ladle
