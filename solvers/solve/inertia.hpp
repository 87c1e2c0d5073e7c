#pragma once

#include <functional>
#include <optional>

#include "solvers/solve/blocks.hpp"

// LDLT's factors are those of some matrix near A, and not always very near. This decides what their
// pivots prove of A itself.
namespace ladle::solvers {

// Whether a job on a singular matrix has a result: it needs no more than the inertia.
inline bool allows_singular(const Problem& problem) {
  const Wanted& want = problem.want;
  return problem.gives_inertia() && !problem.b && !want.inverse && !want.inverse_diagonal &&
         !want.factors;
}

// Collective. Whether the factors, of some B, have the inertia of A + shift I. They do if the
// powers of I - B^-1 (A + shift I) vanish, since no matrix between the two is then singular.
template <Scalar T>
bool shares_inertia(BlockOperators<T>& blocks, Index n, double shift);

// What new factors can be trusted with.
struct Trust {
  bool signs = true;
  bool determinant = true;
  bool rcond = true;
};

// Collective. `error` is their backward error before refinement.
template <Scalar T>
Trust trust_in(const Problem& problem, const Summary& summary, double error,
               BlockOperators<T>& blocks);

// Gives the summary the inertia, and takes from it what is not trusted, with a warning.
void keep_trusted(const Trust& trust, const Problem& problem, double error, Summary& summary,
                  JobLog& log);

struct Bracket {
  Inertia inertia;
  double tolerance = 0;  // eigenvalues under this fraction of the norm count as zero
};

// How many eigenvalues of A + shift I are negative, if its factors prove that.
using CountNegative = std::function<std::optional<Index>(double shift)>;

// Sylvester's law, for an A whose own factors prove nothing: counts the eigenvalues beyond -s and
// +s, for the least s at which the factors of both A + s I and A - s I do. A large s costs the
// fewest tries where A `may_be_regular`.
Bracket bracket_inertia(const Problem& problem, double norm, bool may_be_regular,
                        const CountNegative& count);

// Where it has zeros, or is not known.
void warn_of_inertia(const Problem& problem, const Bracket& found, JobLog& log);

// For a matrix that LDLT cannot solve with, even by perturbing pivots.
[[noreturn]] void fail_unpivoted(const Problem& problem, Index width, const Bracket& found);

}  // namespace ladle::solvers
