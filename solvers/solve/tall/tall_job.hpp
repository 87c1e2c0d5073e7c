#pragma once

#include "solvers/solve/tall/tall_plan.hpp"

namespace ladle::solvers {

// Collective. The whole job, for a tall matrix of full rank.
void run_tall(const Problem& problem, const TallPlan& plan, JobContext& job);

}  // namespace ladle::solvers
