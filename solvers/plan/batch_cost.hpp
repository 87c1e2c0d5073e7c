#pragma once

#include "framework/job/job.hpp"
#include "solvers/batch/parameters.hpp"

namespace ladle::solvers::batch {

// The time that the kernels take for a batch's systems.
struct KernelCost {
  // For systems that are each solved for `columns` columns, at the rates of an H100's
  // multiprocessor or of a server's core.
  KernelCost(const Parameters& parameters, Index columns, const DeviceInfo& device, bool in_panels);

  // For systems that are under way together.
  double seconds(Index count) const;

  // Corrects those rates by what calibration found.
  void adjust(const Profile& profile);

  bool blocked;
  double latency = 0;  // of one system, on the one unit that takes it
  Index at_once = 1;   // systems that the units take together
  double spread = 0;   // for each system, of the work that all units share
};

// Times the kernels for small and for blocked systems against that model.
void calibrate(Device& device, ThreadPool& threads, Bytes device_budget, Profile& profile);

}  // namespace ladle::solvers::batch
