#pragma once

#include <functional>

#include "solvers/checks/norms.hpp"

// What a small backward error does not show of a rectangular problem: that M = Q R lacks full rank,
// or that QR has lost its light rows beside a few heavy ones.
namespace ladle::solvers {

// What the test of rank asks of a strategy. Both are collective, work in place on one column of M's
// order, and leave the same bits on every rank.
template <Scalar T>
struct RankOperators {
  std::function<void(Op, HostMatrix<T>)> solve_triangle;  // v = op(R)^-1 v
  std::function<double(HostMatrix<T>)> gram;  // v = M^H M v from the input; returns |M v|
};

// In units of epsilon: how independent a factorization's rounding errors usually make dependent
// columns look, at most.
double usual_rounding(const Problem& problem);

// An estimate from R, for M with columns of length 1. `vectors` are two columns to work in.
template <Scalar T>
double smallest_singular_value(const MatrixNorms& norms, HostMatrix<T> vectors,
                               const RankOperators<T>& operators);

// Warns of what that value shows. The input is read only where R leaves a doubt.
template <Scalar T>
RankFlags examine_rank(const Problem& problem, const MatrixNorms& norms, double rcond,
                       HostMatrix<T> vectors, const RankOperators<T>& operators, JobLog& log);

// For a `rank_tolerance` that keeps a singular value of `kept`, where `rounding` could make as much
// of a zero. Both are fractions of the largest.
void warn_of_tolerance(const Problem& problem, double kept, double rounding, JobLog& log);

// Repeats those warnings for saved factors.
RankFlags recall_rank(const Problem& problem, const Summary& summary, JobLog& log);

// A heavy row with one entry leaves the scaled columns independent, but its rounding errors still
// reach the other unknowns. Warns where they take half of the digits of `x`, a tall system's
// solution as scaled.
template <Scalar T>
void check_for_swamping(const Problem& problem, const MatrixNorms& norms, const Scaling& scaling,
                        HostSpan<T> x, JobLog& log);

}  // namespace ladle::solvers
