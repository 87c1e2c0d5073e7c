#pragma once

#include "solvers/multiply/plan.hpp"

namespace ladle::solvers::multiply {

// Collective.
void run(const Product& product, const Plan& plan, JobContext& job);

}  // namespace ladle::solvers::multiply
