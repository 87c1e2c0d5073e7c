#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/grid.hpp"
#include "framework/job/kind.hpp"
#include "scheduler/options.hpp"

namespace ladle {
class ResultMemory;
}

namespace ladle::scheduler {

// A job as its job file gives it, and its place in the batch.
struct Task : JobSpec {
  std::string name;
  std::string long_name;  // in place of a default name that clashes
  std::string where;      // "jobs.yaml:4"
  std::optional<int> ranks;
  std::optional<Grid> grid;
  std::string strategy;      // empty: the planner's choice
  std::vector<Index> needs;  // the tasks whose outputs it reads
  std::vector<Path> links;   // other names by which tasks read its output

  bool reads_memory() const {
    return std::ranges::any_of(sources,
                               [](const Source& source) { return source.held != nullptr; });
  }
  // If it is set, the results go there. `output` then names no file, but still the scratch files.
  ResultMemory* results = nullptr;
};

// The jobs of one command.
struct Batch {
  Options options;  // the flags, and the job files' `resources` where there is no flag
  std::vector<Task> tasks;
  std::vector<std::vector<Index>> waves;  // a task needs only those of earlier waves
};

}  // namespace ladle::scheduler
