#pragma once

#include <memory>

#include "framework/device/device.hpp"
#include "solvers/batch/parameters.hpp"

namespace ladle::solvers::batch {

// Solves the systems of one batch on one device. Any thread may call it.
class Kernels {
 public:
  virtual ~Kernels() = default;

  // Whether the systems are large enough to be factored in panels.
  virtual bool blocked() const = 0;

  // The device memory that solving `count` systems takes, besides their operands.
  virtual Bytes temporary_bytes(Index count) const = 0;

  virtual void solve(const Systems& systems, DeviceBytes temporary, Stream& stream) const = 0;
};

std::unique_ptr<Kernels> make_cpu_kernels(const DeviceInfo& device, const Parameters& parameters);
std::unique_ptr<Kernels> make_cuda_kernels(const DeviceInfo& device, const Parameters& parameters);

inline std::unique_ptr<Kernels> make_kernels(const DeviceInfo& device,
                                             const Parameters& parameters) {
  return (device.backend == Backend::cuda ? make_cuda_kernels : make_cpu_kernels)(device,
                                                                                  parameters);
}

}  // namespace ladle::solvers::batch
