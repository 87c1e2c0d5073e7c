#pragma once

#include "scheduler/plan/cluster.hpp"
#include "scheduler/plan/inputs.hpp"

namespace ladle::scheduler {

// Plans are made as if the inputs were in the page cache, so that a job gets the same plan, and
// finds its checkpoints, whatever the cache holds. This is the time of `chosen` with the cache as
// this host has it now.
double seconds_with_page_cache(const Strategy& chosen, const Job& job, const Inputs& inputs,
                               const Cluster& cluster, int ranks, const Footprint& budget);

}  // namespace ladle::scheduler
