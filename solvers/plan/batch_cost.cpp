#include "solvers/plan/batch_cost.hpp"

#include <algorithm>
#include <random>

#include "framework/device/staging.hpp"
#include "solvers/batch/kernels.hpp"

namespace ladle::solvers::batch {
namespace {

const char* speed_name(bool blocked) {
  return blocked ? "solve.batch_speed.blocked" : "solve.batch_speed.small";
}

// Random systems of real doubles, each with one right-hand side.
struct Sample {
  Sample(Workspace& memory, const Kernels& kernels, Index n, Index count)
      : input(memory.device.take(count * n * n * size_of<double>)),
        temporary(memory.device.take(kernels.temporary_bytes(count))),
        ring(memory.host.take(ring_shape.bytes())),
        systems{.count = count, .a = input.data(), .b = input.data()} {
    for (const Result kind : {Result::x, Result::backward_error, Result::rcond, Result::logdet,
                              Result::sign, Result::info, Result::notes}) {
      const Index values = kind == Result::x ? count * n : count;
      systems.results[static_cast<int>(kind)] = memory.device.take(values * size_of<double>).data();
    }
  }

  static constexpr RingShape ring_shape{256 * KiB, 4};

  DeviceBytes input;
  DeviceBytes temporary;
  HostBytes ring;
  Systems systems;
};

void fill_at_random(Bytes offset, HostBytes piece) {
  std::minstd_rand engine(offset + 1);
  for (double& value : piece.as<double>()) value = static_cast<double>(engine()) * 0x1p-30 - 1;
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

void calibrate(Device& device, ThreadPool& threads, Bytes device_budget, Profile& profile) {
  const bool on_gpu = device.backend() == Backend::cuda;
  for (const int n : {16, on_gpu ? 256 : 128}) {
    const Parameters parameters{.n = n, .nrhs = 1};
    const auto kernels = make_kernels(device.info(), parameters);
    const KernelCost cost(parameters, 1, device.info(), kernels->blocked());
    const Index count = cost.at_once * (n == 16 ? 256 : on_gpu ? 1 : 8);
    const Footprint bytes =
        footprint_of([&](Workspace& sizing) { return Sample(sizing, *kernels, n, count); });
    if (bytes.device > device_budget) continue;
    const Block<Space::device> on_device = device.allocate(bytes.device);
    const Block<Space::host> on_host = allocate_host(bytes.host);
    Workspace memory{Arena(on_device.span), Arena(on_host.span)};
    const Sample sample(memory, *kernels, n, count);
    Staging(device, threads, sample.ring, Sample::ring_shape)
        .upload(sample.input, size_of<double>, fill_at_random);

    const auto stream = device.make_stream();
    double best = HUGE_VAL;
    for (int run = 0; run < 4; ++run) {
      const double start = now();
      kernels->solve(sample.systems, sample.temporary, *stream);
      stream->synchronize();
      best = std::min(best, now() - start);
    }
    profile.rates[speed_name(cost.blocked)] = cost.seconds(count) / best;
  }
}

}  // namespace ladle::solvers::batch
