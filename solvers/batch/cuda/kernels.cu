#include "framework/device/cuda/cuda.hpp"
#include "solvers/batch/cuda/stages.hpp"
#include "solvers/batch/cuda/teams.cuh"
#include "solvers/batch/system.hpp"

namespace ladle::solvers::batch {
namespace {

// Each team has its system in shared memory.
template <class N>
__global__ void __launch_bounds__(largest_team)
    solve_systems(const __grid_constant__ Parameters parameters,
                  const __grid_constant__ Systems systems, int width) {
  extern __shared__ double2 shared[];
  const int teams = blockDim.x / width;
  const int in_block = threadIdx.x / width;
  const Index first = Index{blockIdx.x} * teams + in_block;
  const Bytes bytes = Work<N>::bytes(parameters.n, false);
  const Work<N> work(reinterpret_cast<std::byte*>(shared) + in_block * bytes, parameters.n, false);
  const Threads team(width);
  for (Index index = first; index < systems.count; index += Index{gridDim.x} * teams) {
    solve_system(team, work, parameters, systems, index);
  }
}

class OnChipKernels : public Kernels {
 public:
  OnChipKernels(const Parameters& parameters, const TeamShape& shape)
      : parameters_(parameters), shape_(shape) {}

  bool blocked() const override { return false; }
  Bytes temporary_bytes(Index) const override { return 0; }

  void solve(const Systems& systems, DeviceBytes, Stream& stream) const override {
    if (systems.count == 0) return;
    const cudaStream_t queue = cuda::native(stream);
    const auto kernel = dispatch(parameters_.type,
                                 [](auto zero) { return &solve_systems<Number<decltype(zero)>>; });
    cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     checked_int(shape_.most_shared_bytes)),
                "reserving shared memory");
    kernel<<<shape_.blocks(systems.count), shape_.threads(), shape_.shared_bytes, queue>>>(
        parameters_, systems, shape_.width);
    cuda::check_launch("solving a batch");
  }

 private:
  Parameters parameters_;
  TeamShape shape_;
};

}  // namespace

std::unique_ptr<Kernels> make_cuda_kernels(const DeviceInfo& device, const Parameters& parameters) {
  const TeamShape shape(device, parameters.n, work_bytes(parameters.type, parameters.n, false));
  if (!shape.on_chip()) return make_staged_kernels(parameters);
  return std::make_unique<OnChipKernels>(parameters, shape);
}

}  // namespace ladle::solvers::batch
