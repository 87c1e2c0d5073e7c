#pragma once

#include "framework/device/device.hpp"
#include "framework/memory/footprint.hpp"
#include "scheduler/options.hpp"

namespace ladle::scheduler {

// A rank's share of the memory that is free, or a part of it. `device` is 0 on the CPU.
struct Memory {
  Bytes device = 0;
  Bytes host = 0;
};

// For each rank. Scratch is left at 0: it depends on the job's folder.
struct Budgets {
  Footprint stated;   // what the flags give, or else `usable`
  Footprint usable;   // what jobs are planned for: less, where the machine does not have `stated`
  Footprint ceiling;  // without the margin, for a job that goes on with an earlier run's plan
};

// `fixed` is what the process needs besides its jobs' memory.
Budgets derive_budgets(const Options& options, Backend backend, const Memory& room,
                       const Memory& fixed);

// The part of a free amount that Ladle takes, in steps, so that it stays the same from run to run.
Bytes with_margin(Bytes free);

}  // namespace ladle::scheduler
