#pragma once

#include "solvers/problem/problem.hpp"

namespace ladle::solvers {

// Turns a problem with `weights`, `ridge` or `rank_tolerance` into a plain rectangular one, which
// any strategy can solve. With S = diag(sqrt(weights)) and d = sqrt(ridge):
//
//   m >= n   least squares of           [S A; d I] x = [S b; 0]
//   m < n    the shortest solution of   [S A, d I] [x; s] = S b, whose residual is d s
//
// Beside `rank_tolerance` the ridge is left out, since it then acts on the singular values.
void pose_regression(Problem& problem);

}  // namespace ladle::solvers
