#include "framework/job/job.hpp"

namespace ladle {

const Strategy* choose_strategy(const std::vector<Strategy>& strategies, const Footprint& budget) {
  const Strategy* chosen = nullptr;
  for (const Tier tier : {Tier::device, Tier::host, Tier::disk}) {
    const Strategy* fastest = nullptr;
    for (const Strategy& strategy : strategies) {
      if (strategy.tier != tier || strategy.ruled_out || !strategy.memory.fits(budget)) continue;
      if (fastest == nullptr || strategy.seconds < fastest->seconds) fastest = &strategy;
    }
    if (chosen == nullptr ||
        (fastest != nullptr && pays_to_go_out(fastest->seconds, chosen->seconds))) {
      chosen = fastest;
    }
  }
  return chosen;
}

std::unique_ptr<Job> Engine::run(const Strategy& strategy, Scratch& scratch, Sink& output,
                                 JobLog& log, Footprint& peak) const {
  // The blocks outlive together(), and so every stream that the job made.
  Block<Space::device> device_block;
  Block<Space::host> host_block;
  Workspace memory;
  JobContext context{comm, device, threads, memory, scratch, output, log, checkpoint_every};
  const auto record_peak = [&] {
    peak = memory.peak();
    peak.scratch = scratch.peak();
  };
  try {
    comm.together([&] {
      const Bytes bytes = strategy.memory.device;
      device_block = allocate ? allocate(bytes) : device.allocate(bytes);
      host_block = allocate_host(strategy.memory.host);
      memory = {Arena(device_block.span), Arena(host_block.span)};
      comm.barrier();
      strategy.run(context);
      LADLE_ASSERT(scratch.peak() <= strategy.memory.scratch);
    });
  } catch (...) {
    record_peak();
    throw;
  }
  record_peak();
  return std::move(context.sequel);
}

}  // namespace ladle
