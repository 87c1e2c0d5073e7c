#include "solvers/plan/batch_cost.hpp"

#include <algorithm>
#include <vector>

#include "framework/device/staging.hpp"
#include "solvers/batch/kernels.hpp"

namespace ladle::solvers::batch {
namespace {

const char* speed_name(bool blocked) {
  return blocked ? "solve.batch_speed.blocked" : "solve.batch_speed.small";
}

}  // namespace

KernelCost::KernelCost(const Parameters& parameters, Index columns, const DeviceInfo& device,
                       bool in_panels)
    : blocked(in_panels), at_once(device.multiprocessors) {
  const double n = parameters.n;
  const bool reflects = parameters.factorization == Factorization::qr;
  const double arithmetic = parameters.type.complex ? 3 : 1;
  if (!blocked) {
    const double rate = device.backend == Backend::cpu ? 6e9 : n <= 32 ? 7e9 : 2.3e9;
    const double flops = n * n * ((reflects ? 2 : 2.0 / 3) * n + 8.0 * columns + 60) + 600 * n;
    latency = arithmetic * flops / rate;
    return;
  }
  // Loading, scaling and the estimate of rcond take some 20 passes over the matrix.
  const double passes = 20 + 2.5 * columns + (reflects ? n : 0);
  const double bytes = passes * n * n * element_type(parameters.type).size;
  const double flops = reflects ? 0 : (parameters.type.complex ? 8 : 2) * n * n * n / 3;
  const double steps = n * (1 + (8.0 + columns) / (reflects ? 2 : 16));
  if (device.backend == Backend::cpu) {
    latency = bytes / 60e9 + flops / (parameters.type.single ? 160e9 : 80e9) + steps * 1e-7;
  } else {
    latency = bytes / 40e9 + steps * 4e-6;
    spread = flops / (70e9 * device.multiprocessors);
    if (n <= 256) at_once *= 2;
  }
}

double KernelCost::seconds(Index count) const {
  return ceil_div(count, at_once) * latency + count * spread;
}

void KernelCost::adjust(const Profile& profile) {
  const double speed = profile.rate(speed_name(blocked), 1);
  latency /= speed;
  spread /= speed;
}

}  // namespace ladle::solvers::batch
