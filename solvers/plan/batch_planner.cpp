#include <algorithm>

#include "solvers/batch/pipeline.hpp"
#include "solvers/plan/batch_cost.hpp"
#include "solvers/plan/fastest.hpp"
#include "solvers/plan/staging.hpp"
#include "solvers/plan/strategies.hpp"

namespace ladle::solvers {
namespace batch {
namespace {

// Larger chunks of small systems gain nothing: they only delay the first solve, and on the CPU fall
// out of cache.
Bytes useful_chunk_bytes(const DeviceInfo& device) {
  return device.backend == Backend::cuda ? 64 * MiB : device.multiprocessors * 4 * MiB;
}

class Planner {
 public:
  Planner(const Request& request, const Resources& resources)
      : request_(request),
        resources_(resources),
        device_(resources.device.info()),
        kernels_(make_kernels(device_, request.parameters)),
        cost_(request.parameters, request.columns, device_, kernels_->blocked()),
        share_(std::max<Index>(1, ceil_div(request.count(), resources.ranks))) {
    cost_.adjust(resources.profile);
  }

  Strategy strategy() const {
    Plan plan = plan_device();
    plan_host(plan);
    return {.name = "batch",
            .method = name_of(request_.method),
            .chunks = chunks(plan),
            .memory = footprint(plan),
            .seconds = seconds(plan) +
                       (on_gpu() ? pinning_seconds(plan.ring, resources_.profile.machine) : 0),
            .detail = fmt::format("{} of {} systems a chunk, {} at a time", plan.chunk,
                                  request_.count(), plan.workers),
            .run = [request = request_, plan](JobContext& job) { run(request, plan, job); }};
  }

 private:
  Bytes input_bytes() const { return checked_add(request_.a_bytes(), request_.b_bytes()); }
  bool on_gpu() const { return device_.backend == Backend::cuda; }

  Footprint footprint(const Plan& plan) const {
    return footprint_of(
        [&](Workspace& memory) { return Buffers(memory, request_, *kernels_, plan); });
  }

  bool fits(const Plan& plan) const { return footprint(plan).device <= resources_.budget.device; }

  // A GPU takes long over one large system, and so must hold many while the next are read.
  Plan plan_device() const {
    const Index full = device_.multiprocessors;
    const Index useful = useful_chunk_bytes(device_) / (input_bytes() + request_.result_bytes());
    const Index most_workers = !on_gpu() ? 3 : kernels_->blocked() ? 6 : 4;
    Fastest<Plan> fastest;
    for (Index workers = std::min<Index>(most_workers, resources_.threads); workers > 0;
         --workers) {
      Index chunk = largest_that(1, std::min(share_, std::max(full, useful)), [&](Index size) {
        return fits({size, workers});
      });
      if (!on_gpu() && chunk > full && chunk < share_) chunk = round_down(chunk, full);
      for (;; chunk = chunk * 3 / 4) {
        const Plan plan{chunk, workers};
        if (workers == 1 || (fits(plan) && (workers - 1) * chunk < share_))
          fastest.offer(plan, seconds(plan));
        if (!on_gpu() || chunk <= std::max<Index>(1, useful)) break;
      }
    }
    return fastest.plan.value();
  }

  void plan_host(Plan& plan) const {
    const DecodeNeed need = request_.decode_need(resources_.threads);
    const Bytes room = round_down(resources_.budget.host, arena_alignment);
    const Bytes transfer = plan.chunk * std::max(input_bytes(), request_.result_bytes());
    plan.ring = RingShape::within((room - need.least) / 2, transfer, resources_.threads);
    plan.decode = std::max(need.least, std::min(need.useful, room - plan.ring.bytes()));
  }

  Index chunks(const Plan& plan) const {
    const Index ranks = resources_.ranks;
    const Index share = request_.count() / ranks;
    const Index longer = request_.count() % ranks;
    return longer * ceil_div(share + 1, plan.chunk) +
           (ranks - longer) * ceil_div(share, plan.chunk);
  }

  double seconds(const Plan& plan) const {
    const Profile::Machine& machine = resources_.profile.machine;
    const double count = static_cast<double>(share_) / plan.chunk;  // of chunks
    const double launches = (3.0 + request_.results.size()) * machine.launch_seconds;
    const double read = plan.chunk * reading_seconds(input_bytes(), machine);
    const double solve = cost_.seconds(plan.chunk);
    const double write = plan.chunk * (request_.result_bytes() / machine.file_write) + launches;
    const double one = read + solve + write;
    // A CPU's cores do all three, one chunk's kernels at a time.
    if (!on_gpu()) return count * one;

    // After the first chunk, they follow at the pace of the slowest step, or of the workers.
    const Index together = plan.workers * plan.chunk;
    const double busy = cost_.seconds(round_up(together, cost_.at_once)) * plan.chunk /
                        round_up(together, cost_.at_once);
    const double workers = one * (std::ceil(count / plan.workers) - 1);
    return one + std::max((count - 1) * std::max({read, busy, write}), workers);
  }

  const Request& request_;
  const Resources& resources_;
  const DeviceInfo& device_;
  std::unique_ptr<Kernels> kernels_;
  KernelCost cost_;
  Index share_;  // the most systems of any rank
};

}  // namespace
}  // namespace batch

Strategy batch_strategy(const batch::Request& request, const Resources& resources) {
  return batch::Planner(request, resources).strategy();
}

}  // namespace ladle::solvers
