#pragma once

#include <string>
#include <vector>

#include "scheduler/plan/cluster.hpp"
#include "scheduler/report/report.hpp"

namespace ladle::scheduler {

// Why a job fits `budget` in no way, and the smallest budgets that would do. `scratch` is the
// folder whose free space sets the scratch budget, if one does.
std::string explain_refusal(const Job& job, const Cluster& cluster, int ranks,
                            const Footprint& budget, const std::string& scratch);

// The other strategies on `ranks`, and unless the job file fixed that number, the best on the
// numbers next to it. `budget` must fit one on `ranks`.
std::vector<Alternative> explain_choice(const Job& job, const Cluster& cluster, int ranks,
                                        bool ranks_fixed, const Footprint& budget);

// Copies a strategy's figures into a job's entry.
void record_plan(const Strategy& strategy, Range ranks, const Footprint& budget, JobReport& report);

}  // namespace ladle::scheduler
