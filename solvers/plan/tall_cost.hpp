#pragma once

#include "solvers/plan/speeds.hpp"
#include "solvers/solve/tall/tall_plan.hpp"

namespace ladle::solvers {

// A plan that tries the Gram matrix is taken to succeed with it.
double predict_seconds(const Problem& problem, const TallPlan& plan, const Resources& resources,
                       const Speeds& speeds);

}  // namespace ladle::solvers
