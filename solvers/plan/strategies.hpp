#pragma once

#include "solvers/batch/request.hpp"
#include "solvers/problem/problem.hpp"

// The ways to do a job, each sized to the resources. They may refer to `problem`.
namespace ladle::solvers {

// It offers those of the strategies below that suit it.
std::unique_ptr<Job> make_solve_job(Problem problem);

// One for each tier, and on one rank the library's.
std::vector<Strategy> sweep_strategies(const Problem& problem, const Resources& resources);

// Those that cut the matrix into rows, if it is tall enough. Only they heed `rank_tolerance`.
std::vector<Strategy> tall_strategies(const Problem& problem, const Resources& resources);

Strategy batch_strategy(const batch::Request& request, const Resources& resources);

}  // namespace ladle::solvers
