#include "solvers/batch/batch.hpp"

#include <algorithm>

#include "solvers/batch/pipeline.hpp"
#include "solvers/problem.hpp"

namespace ladle::solvers {
namespace batch {
namespace {

constexpr Index most_lanes = 3;

// Larger chunks gain nothing: they only delay the first solve, and on the CPU fall out of cache.
Bytes useful_chunk_bytes(const DeviceInfo& device) {
  return device.backend == Backend::cuda ? 64 * MiB : device.multiprocessors * MiB;
}

// The seconds that the kernels take for one system. Small systems wait on their O(n^2) steps.
// The rates are those of an H100's multiprocessor and of a server's core. They are not calibrated,
// since files take most of a batch's time and there is no other strategy to weigh them against.
double seconds_for_each(const Request& request, const DeviceInfo& device) {
  const double n = request.problem.n;
  const double flops_each_unit = device.backend == Backend::cpu ? 6e9 : n <= 32 ? 7e9 : 2.3e9;
  const double factor = request.problem.factorization == Factorization::qr ? 2 : 2.0 / 3;
  const double flops = n * n * (factor * n + 8.0 * request.columns + 60) + 600 * n;
  const double units = std::clamp<Index>(request.count(), 1, device.multiprocessors);
  return flops * (request.problem.type.complex ? 3 : 1) / (flops_each_unit * units);
}

class BatchJob : public Job {
 public:
  explicit BatchJob(Request request) : request_(std::move(request)) {}

  std::vector<DatasetSpec> outputs() const override { return request_.datasets(); }

  std::vector<std::string> warnings() const override { return warnings_of(request_.a, request_.b); }

  std::vector<Strategy> strategies(const Resources& resources) const override {
    const auto kernels = make_kernels(resources.device.info(), request_.problem);
    const Index share = std::max<Index>(1, ceil_div(request_.count(), resources.ranks));
    Plan plan = plan_device(resources, *kernels, share);
    plan_host(resources, plan);
    return {{.name = "batch",
             .method = name_of(request_.problem.factorization),
             .chunks = chunks(plan, resources.ranks),
             .memory = footprint(*kernels, plan),
             .seconds = seconds(resources, plan, share),
             .detail = fmt::format("{} of {} systems a chunk, {} at a time", plan.chunk,
                                   request_.count(), plan.lanes),
             .run = [this, plan](JobContext& context) { run(request_, plan, context); }}};
  }

 private:
  Bytes input_bytes() const { return checked_add(request_.a_bytes(), request_.b_bytes()); }

  Footprint footprint(const Kernels& kernels, const Plan& plan) const {
    return footprint_of(
        [&](Workspace& memory) { return Buffers(memory, request_, kernels, plan); });
  }

  // Filling the device with one chunk comes before overlapping several.
  Plan plan_device(const Resources& resources, const Kernels& kernels, Index share) const {
    const DeviceInfo& device = resources.device.info();
    const Index full = device.multiprocessors;
    const Index useful = useful_chunk_bytes(device) / (input_bytes() + request_.product_bytes());
    const auto chunk_for = [&](Index lanes) {
      return largest_that(1, std::min(share, std::max(full, useful)), [&](Index chunk) {
        return footprint(kernels, {chunk, lanes}).device <= resources.budget.device;
      });
    };
    const Index lanes =
        largest_that(1, std::min<Index>(most_lanes, resources.threads), [&](Index n) {
          const Index chunk = chunk_for(n);
          return chunk >= full && (n - 1) * chunk < share &&
                 footprint(kernels, {chunk, n}).device <= resources.budget.device;
        });
    return {chunk_for(lanes), lanes};
  }

  void plan_host(const Resources& resources, Plan& plan) const {
    DecodeNeed need = request_.a->decode_need(resources.threads);
    if (request_.b) {
      const DecodeNeed more = request_.b->decode_need(resources.threads);
      need = {std::max(need.least, more.least), checked_add(need.useful, more.useful)};
    }
    const Bytes room = round_down(resources.budget.host, arena_alignment);
    const Bytes transfer = plan.chunk * std::max(input_bytes(), request_.product_bytes());
    plan.ring = RingShape::within((room - need.least) / 2, transfer, resources.threads);
    plan.decode = std::max(need.least, std::min(need.useful, room - plan.ring.bytes()));
  }

  Index chunks(const Plan& plan, Index ranks) const {
    const Index share = request_.count() / ranks;
    const Index longer = request_.count() % ranks;
    return longer * ceil_div(share + 1, plan.chunk) +
           (ranks - longer) * ceil_div(share, plan.chunk);
  }

  double seconds(const Resources& resources, const Plan& plan, Index share) const {
    const Profile::Machine& machine = resources.profile.machine;
    const double read = input_bytes() / std::min(machine.file_read, machine.link);
    const double solve = seconds_for_each(request_, resources.device.info());
    const double write = request_.product_bytes() / machine.file_write;
    const bool overlap = plan.lanes > 1 && !resources.device.shares_host_memory();
    const double launches = ceil_div(share, plan.chunk) * (3.0 + request_.products.size());
    return share * (overlap ? std::max({read, solve, write}) : read + solve + write) +
           launches * machine.launch_seconds;
  }

  Request request_;
};

}  // namespace
}  // namespace batch

std::unique_ptr<Job> make_batch_job(const Spec& spec, ArrayPtr a, ArrayPtr b) {
  return std::make_unique<batch::BatchJob>(batch::Request(spec, std::move(a), std::move(b)));
}

}  // namespace ladle::solvers
