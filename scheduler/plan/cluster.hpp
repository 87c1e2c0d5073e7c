#pragma once

#include <map>
#include <utility>

#include "framework/job/job.hpp"
#include "scheduler/calibration/calibration.hpp"
#include "scheduler/machine/rank_resources.hpp"

namespace ladle::scheduler {

// The ranks that jobs are planned for, whether they are there or not. It is the same on every rank.
class Cluster {
 public:
  Cluster(const Topology& topology, const Budgets& budgets, Calibration calibration, Device& device,
          std::optional<double> checkpoint_every = std::nullopt)
      : topology_(topology),
        budgets_(budgets),
        calibration_(std::move(calibration)),
        device_(device),
        checkpoint_every_(checkpoint_every) {}

  const Topology& topology() const { return topology_; }
  const Budgets& budgets() const { return budgets_; }
  const Calibration& calibration() const { return calibration_; }
  std::optional<double> checkpoint_every() const { return checkpoint_every_; }
  const std::string& backend() const { return calibration_.identity.backend; }

  // `uncached` is the share of the job's inputs that must come from the disk.
  std::vector<Strategy> strategies(const Job& job, int ranks, const Footprint& budget,
                                   double uncached = 0) const;

  // The one of those that would run, if any fits.
  std::optional<Strategy> best(const Job& job, int ranks, const Footprint& budget) const;

 private:
  const Profile& profile_for(int ranks, bool cached_scratch) const;

  Topology topology_;
  Budgets budgets_;
  Calibration calibration_;
  Device& device_;
  std::optional<double> checkpoint_every_;
  mutable std::map<std::pair<int, bool>, Profile> profiles_;
};

}  // namespace ladle::scheduler
