#pragma once

#include <optional>

#include "scheduler/plan/planner.hpp"
#include "scheduler/report/console.hpp"
#include "scheduler/report/timeline.hpp"
#include "scheduler/run/views.hpp"

namespace ladle::scheduler {

// What all of a batch's jobs run with, on one rank.
struct Stage {
  const Options& options;
  RankResources& local;
  const Cluster& cluster;
  Console& console;
  double origin = 0;  // when the batch began, by now()
  std::optional<Trace> trace;
  std::function<Block<Space::device>(Bytes)> allocate;  // as in Engine
};

// Collective over the job's `group`. Runs a task to the end, however that turns out, and returns
// its entry, which is whole on the group's root. A `job` saves reading the metadata again.
JobReport run_job(Stage& stage, Comm& group, const Assignment& assignment, View view,
                  std::unique_ptr<Job> job);

// Collective. Removes the task's scratch files, unless a live run holds its output's lock.
void remove_scratch(Comm& group, const Task& task, const Options& options);

}  // namespace ladle::scheduler
