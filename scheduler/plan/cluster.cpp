#include "scheduler/plan/cluster.hpp"

#include <algorithm>

namespace ladle::scheduler {

// A profile is measured by one rank that has its host to itself. A job's ranks divide the disk of
// their host and the GPU that they share, and may have fewer threads than that rank had.
const Profile& Cluster::profile_for(int ranks, bool cached_scratch) const {
  const auto [entry, is_new] = profiles_.try_emplace({ranks, cached_scratch}, calibration_.profile);
  Profile& profile = entry->second;
  if (!is_new) return profile;

  const int on_host = std::min(ranks, topology_.ranks_per_host);
  const auto on_gpu = static_cast<double>(
      ceil_div(Index{on_host} * topology_.ranks_per_gpu, topology_.ranks_per_host));
  const auto threads_ratio = [&](const std::string& name) {
    const auto part = calibration_.parts.find(name);
    if (part == calibration_.parts.end()) return 1.0;
    return static_cast<double>(topology_.threads) / part->second.threads;
  };
  const bool on_cpu = backend() == name_of(Backend::cpu);
  for (auto& [name, rate] : profile.rates) {
    rate *= on_cpu ? threads_ratio(name.substr(0, name.find('.'))) : 1 / on_gpu;
  }
  Profile::Machine& machine = profile.machine;
  const double threads = std::min(1.0, threads_ratio("machine"));
  machine.device_copy /= on_gpu;
  machine.link *= std::min(threads, 1 / on_gpu);
  machine.pinned_link /= on_gpu;
  machine.first_touch *= threads;
  machine.file_read *= threads;
  machine.file_write /= on_host;
  machine.scratch_read = cached_scratch ? machine.file_read : machine.scratch_read / on_host;
  machine.scratch_write =
      cached_scratch ? calibration_.cached_write * threads : machine.scratch_write / on_host;
  machine.network_within_host = calibration_.within_host.rate;
  // A job's first rank is a multiple of its number of ranks.
  if (topology_.host_block == topology_.ranks || topology_.host_block % ranks == 0) {
    machine.network = calibration_.within_host.rate;
    machine.message_seconds = calibration_.within_host.message_seconds;
  }
  return profile;
}

std::vector<Strategy> Cluster::strategies(const Job& job, int ranks, const Footprint& budget,
                                          double uncached) const {
  const Backend of_ranks = backend() == name_of(Backend::cuda) ? Backend::cuda : Backend::cpu;
  const auto with = [&](bool cached_scratch) {
    std::optional<Profile> cold;
    if (uncached > 0) {
      double& rate = cold.emplace(profile_for(ranks, cached_scratch)).machine.file_read;
      const double disk = std::min(rate, profile_for(ranks, false).machine.scratch_read);
      rate = 1 / (uncached / disk + (1 - uncached) / rate);
    }
    return job.strategies({ranks, topology_.threads, budget,
                           cold ? *cold : profile_for(ranks, cached_scratch), device_, of_ranks,
                           topology_.transport, std::min(ranks, topology_.ranks_per_host),
                           std::nullopt, checkpoint_every_});
  };
  std::vector<Strategy> strategies = with(false);
  const Strategy* chosen = choose_strategy(strategies, budget);
  constexpr double moment = 0.05;  // no other plan could save time that matters
  if (chosen == nullptr || (chosen->memory.scratch == 0 && chosen->seconds < moment)) {
    return strategies;
  }
  // Linux lets a part of the free RAM hold written pages, so a small spill never meets the disk.
  Bytes spill = 0;
  for (const Strategy& strategy : strategies) {
    if (strategy.memory.fits(budget)) spill = std::max(spill, strategy.memory.scratch);
  }
  return spill > 0 && spill <= topology_.room.host / 6 ? with(true) : strategies;
}

std::optional<Strategy> Cluster::best(const Job& job, int ranks, const Footprint& budget) const {
  const std::vector<Strategy> all = strategies(job, ranks, budget);
  const Strategy* chosen = choose_strategy(all, budget);
  return chosen == nullptr ? std::nullopt : std::optional(*chosen);
}

}  // namespace ladle::scheduler
