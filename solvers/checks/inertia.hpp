#pragma once

#include <functional>
#include <optional>
#include <string>

#include "framework/core/job_log.hpp"
#include "solvers/problem/problem.hpp"

// LDLT's factors are those of some matrix near A, and only its pivots' signs are at hand. This
// decides what they prove of A itself.
namespace ladle::solvers {

// Whether factors that had this backward error before refinement have lost half of their digits.
inline bool is_ruinous(double error, double unit) { return !(error * error <= unit); }

// Whether A is so much further from singular than from its factors that no sign can differ.
inline bool is_clear_of_zero(double rcond, double error, double unit) {
  return 100 * std::max(error, unit) < rcond;
}

// For a Hermitian A and factors F D F^H = B. If the powers of I - B^-1 A vanish, then no matrix
// between A and B is singular, and so they have one inertia. `step` applies that to each column of
// `v`, and all ranks get the same.
template <Scalar T>
bool shares_inertia(HostMatrix<T> v, const std::function<void()>& step);

// How many eigenvalues of A + shift I are negative, if its factors prove that.
using CountNegative = std::function<std::optional<Index>(double shift)>;

struct Bracket {
  Inertia inertia;
  double tolerance = 0;  // eigenvalues under this fraction of the norm count as zero
};

// Sylvester's law, for an A whose own factors prove nothing: counts the eigenvalues beyond -s and
// +s, for the least s at which the factors of both A + s I and A - s I do. A large s costs the
// fewest tries where A `may_be_regular`.
Bracket bracket_inertia(Index n, double norm, double unit, bool may_be_regular,
                        const CountNegative& count);

// Of factors with raised pivots or ruinous growth.
void warn_of_withheld_determinant(const Problem& problem, Index perturbed, double error,
                                  JobLog& log);
// Where it has zeros, or is not known.
void warn_of_inertia(const Problem& problem, const Bracket& found, JobLog& log);
// For a matrix that LDLT cannot solve with, even by raising pivots.
[[noreturn]] void fail_unpivoted(const Problem& problem, Index width, const Bracket& found);

}  // namespace ladle::solvers
