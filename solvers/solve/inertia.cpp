#include "solvers/solve/inertia.hpp"

#include "solvers/checks/accuracy.hpp"

namespace ladle::solvers {
namespace {

constexpr const char* pivoting_advice =
    "a larger `block_size`, or put the rows with zeros on the diagonal, such as constraints, last";
constexpr const char* singular_advice =
    "Add a `shift`, or use `method: auto`, with a `rank_tolerance` if it lacks full rank";

std::string describe_zeros(const Bracket& found) {
  const Inertia& inertia = found.inertia;
  return fmt::format(
      "of its eigenvalues, {} are positive, {} negative, and {} zero to within {:.0e} of its norm",
      inertia.positive, inertia.negative, inertia.zero, found.tolerance);
}

}  // namespace

// A random start has a part of about 1 along any eigenvector, which an eigenvalue of 1 or more
// would keep.
template <Scalar T>
bool shares_inertia(BlockOperators<T>& blocks, Index n, double shift) {
  constexpr double vanished = 1e-3;
  constexpr double slowest_rate = 0.75;
  constexpr int steps_to_settle = 2;
  Comm& comm = blocks.transfer().comm();
  const HostMatrix<T> v = blocks.on_host(BlockOperators<T>::of_rhs, n, probe_count);
  const HostMatrix<T> y = blocks.on_host(BlockOperators<T>::of_solutions, n, probe_count);
  const HostSpan<T> vs = v.span();
  const HostSpan<T> ys = y.span();
  fill_random(vs);
  double size = two_norm(vs);
  for (int count = 0; comm.any(size >= vanished); ++count) {
    blocks.multiply(Op::plain, v, y, Sharing::replicated);
    for (Index i = 0; i < vs.size(); ++i) ys[i] += static_cast<Real<T>>(shift) * vs[i];
    blocks.solve(Op::plain, y, y, Sharing::replicated);
    for (Index i = 0; i < vs.size(); ++i) vs[i] -= ys[i];
    const double before = std::exchange(size, two_norm(vs));
    const bool stalls = count >= steps_to_settle && size > slowest_rate * before;
    if (comm.any(stalls || !std::isfinite(size))) return false;
  }
  return true;
}

template <Scalar T>
Trust trust_in(const Problem& problem, const Summary& summary, double error,
               BlockOperators<T>& blocks) {
  const double unit = epsilon_of(problem.factor_type());
  // Whether A is much further from singular than from its factors.
  const bool clear = !blocks.transfer().comm().any(!(100 * std::max(error, unit) < summary.rcond));
  const bool keeps_half_of_digits = error * error <= unit;
  if (summary.determinant.perturbed > 0 || !keeps_half_of_digits) return {false, false, clear};
  if (clear) return {};
  // Below that, the test's own products are rounding errors.
  const bool testable = !blocks.transfer().comm().any(!(summary.rcond >= epsilon<T>));
  if (testable && shares_inertia(blocks, problem.order(), 0)) return {};
  // Stable factors of a nearly singular matrix are as good as any method's.
  const bool stable = error <= Tolerances::of_factors(problem).stable;
  return {false, stable, stable};
}

void keep_trusted(const Trust& trust, const Problem& problem, double error, Summary& summary,
                  JobLog& log) {
  const Determinant found = summary.determinant;
  if (trust.signs) summary.inertia = {problem.order() - found.negative, found.negative, 0};
  if (trust.determinant) return;
  summary.determinant = Determinant::unknown();
  if (!trust.rcond) summary.rcond = NAN;
  log.warn(fmt::format(
      "LDLT found no good pivots inside a diagonal block of {}, and {}. Refinement repairs `x`, "
      "but no other result, and {} NaN. Use `method: lu`, {}",
      problem.name,
      found.perturbed > 0 ? fmt::format("perturbed {} of them", found.perturbed)
                          : fmt::format("its factors have a backward error of {:.1e}", error),
      trust.rcond ? "`logdet` and `sign` are"
                  : "they cannot show whether it is singular: `rcond`, `logdet` and `sign` are",
      pivoting_advice));
}

Bracket bracket_inertia(const Problem& problem, double norm, bool may_be_regular,
                        const CountNegative& count) {
  const auto within = [&](int eighths) -> Bracket {
    const double tolerance = std::pow(epsilon_of(problem.type), eighths / 8.0);
    const std::optional<Index> below = count(tolerance * norm);
    const std::optional<Index> not_above = below ? count(-tolerance * norm) : std::nullopt;
    if (!below || !not_above) return {};
    return {Inertia{problem.order() - *not_above, *below, *not_above - *below}, tolerance};
  };
  // A pivot of s costs the factors an error of epsilon / s, which must stay well under s.
  constexpr int wide = 3;
  const Bracket first = may_be_regular ? within(wide) : Bracket{};
  if (first.inertia.zero == 0) return first;
  for (int eighths = 7; eighths >= wide - 1; --eighths) {
    const Bracket found = may_be_regular && eighths == wide ? first : within(eighths);
    if (found.inertia.known()) return found;
  }
  return {};
}

void warn_of_inertia(const Problem& problem, const Bracket& found, JobLog& log) {
  if (!found.inertia.known()) {
    log.warn(fmt::format(
        "no factors of {} were accurate enough for `inertia`, which is -1. Use {}{}", problem.name,
        problem.type.single ? "`precision: double`, " : "", pivoting_advice));
  } else if (found.inertia.zero > 0) {
    log.warn(fmt::format("{} is singular, or nearly so: {}{}", problem.name, describe_zeros(found),
                         problem.b ? std::string(". ") + singular_advice : ""));
  }
}

void fail_unpivoted(const Problem& problem, Index width, const Bracket& found) {
  if (found.inertia.zero > 0) {
    fail("{} is singular, or too nearly so for LDLT: {}. {}.", problem.name, describe_zeros(found),
         singular_advice);
  }
  if (width >= problem.order()) {
    fail("{} is singular, or too nearly so for LDLT. {}.", problem.name, singular_advice);
  }
  fail("LDLT cannot pivot {} inside diagonal blocks of {} rows{}. Use `method: auto`, {}.",
       problem.name, width, found.inertia.known() ? "" : ", or it is singular", pivoting_advice);
}

#define LADLE_INSTANTIATE(T)                                       \
  template bool shares_inertia(BlockOperators<T>&, Index, double); \
  template Trust trust_in(const Problem&, const Summary&, double, BlockOperators<T>&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
