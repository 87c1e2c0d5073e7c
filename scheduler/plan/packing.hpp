#pragma once

#include <optional>
#include <vector>

#include "scheduler/plan/cluster.hpp"

namespace ladle::scheduler {

// A job's predicted time on some number of ranks.
struct Width {
  int ranks = 1;
  double seconds = 0;
};

// 1, 2, 4, ... and `ranks` itself.
std::vector<int> rank_counts(int ranks);

// The numbers of ranks that serve a job well, fewest first: all keep its data as far in as any
// does, and each is clearly faster than the one before. Empty if it fits on none.
std::vector<Width> useful_widths(const Job& job, const Cluster& cluster, const Footprint& budget);

struct Placement {
  Index job = 0;
  Range ranks;
  double start = 0;  // predicted, from the start of the wave
  double end = 0;
};

// Gives each job one of its widths and its ranks. Ranks that each take their jobs in the order
// returned never wait for each other in a circle.
std::vector<Placement> pack(const std::vector<std::vector<Width>>& jobs, int ranks);

}  // namespace ladle::scheduler
