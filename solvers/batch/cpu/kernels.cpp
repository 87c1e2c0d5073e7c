#include "solvers/batch/kernels.hpp"

#include <algorithm>
#include <atomic>

#include "framework/device/cpu/cpu.hpp"
#include "solvers/batch/cpu/teams.hpp"
#include "solvers/batch/system.hpp"

namespace ladle::solvers::batch {
namespace {

template <class Team, class N>
void solve_range(const Parameters& parameters, const Systems& systems, Range range,
                 std::byte* memory) {
  const Work<N> work(memory, parameters.n, Blocked<Team>);
  for (Index index = range.begin; index < range.end; ++index) {
    solve_system(Team(), work, parameters, systems, index);
  }
}

class CpuKernels : public Kernels {
 public:
  CpuKernels(const DeviceInfo& device, const Parameters& parameters)
      : parameters_(parameters),
        threads_(device.multiprocessors),
        work_bytes_(work_bytes(parameters.type, parameters.n, blocked())) {}

  bool blocked() const override { return parameters_.n >= 24; }

  Bytes temporary_bytes(Index count) const override {
    return checked_multiply(teams(count), work_bytes_);
  }

  void solve(const Systems& systems, DeviceBytes temporary, Stream& stream) const override {
    LADLE_ASSERT(temporary.size() >= temporary_bytes(systems.count));
    const auto kernel = dispatch(parameters_.type, [&]<Scalar T>(T) {
      return blocked() ? solve_range<VectorThread, Number<T>> : solve_range<Thread, Number<T>>;
    });
    cpu::launch(stream, [=, *this] {
      // The threads that read take some cores for a while, so shares are not fixed.
      const Index count = teams(systems.count);
      const Index shares = std::min(systems.count, 8 * count);
      std::atomic<Index> next = 0;
#pragma omp parallel for schedule(static, 1)
      for (Index team = 0; team < count; ++team) {
        for (Index share = next++; share < shares; share = next++) {
          kernel(parameters_, systems, even_share(systems.count, shares, share),
                 temporary.data() + team * work_bytes_);
        }
      }
    });
  }

 private:
  Index teams(Index count) const { return std::min(count, threads_); }

  Parameters parameters_;
  Index threads_;
  Bytes work_bytes_;
};

}  // namespace

std::unique_ptr<Kernels> make_cpu_kernels(const DeviceInfo& device, const Parameters& parameters) {
  return std::make_unique<CpuKernels>(device, parameters);
}

}  // namespace ladle::solvers::batch
