#pragma once

#include "solvers/solve/tall/tall_plan.hpp"

namespace ladle::solvers {

// Collective. The whole job, for a tall or wide matrix with a `rank_tolerance`. If the plan has too
// little workspace for the library, it does nothing, and returns a problem that knows how much.
std::optional<Problem> run_truncated(const Problem& problem, const TallPlan& plan, JobContext& job);

}  // namespace ladle::solvers
