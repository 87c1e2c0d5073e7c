#pragma once

#include <memory>

#include "framework/device/device.hpp"
#include "solvers/batch/problem.hpp"

namespace ladle::solvers::batch {

// Solves the systems of one Problem on one device. Any thread may call it.
class Kernels {
 public:
  virtual ~Kernels() = default;

  // The device memory that solving `count` systems takes, besides their operands.
  virtual Bytes temporary_bytes(Index count) const = 0;

  virtual void solve(const Systems& systems, DeviceBytes temporary, Stream& stream) const = 0;
};

std::unique_ptr<Kernels> make_cpu_kernels(const DeviceInfo& device, const Problem& problem);
std::unique_ptr<Kernels> make_cuda_kernels(const DeviceInfo& device, const Problem& problem);

inline std::unique_ptr<Kernels> make_kernels(const DeviceInfo& device, const Problem& problem) {
  return (device.backend == Backend::cuda ? make_cuda_kernels : make_cpu_kernels)(device, problem);
}

}  // namespace ladle::solvers::batch
