#include "solvers/checks/inertia.hpp"

#include "solvers/checks/accuracy.hpp"
#include "solvers/checks/condition.hpp"

namespace ladle::solvers {
namespace {

std::string describe_zeros(const Bracket& found) {
  const Inertia& inertia = found.inertia;
  return fmt::format(
      "it has {} positive and {} negative eigenvalues, and {} that {} zero to within {:.0e} of its "
      "norm",
      inertia.positive, inertia.negative, inertia.zero, inertia.zero == 1 ? "is" : "are",
      found.tolerance);
}

constexpr const char* pivoting_advice =
    "a larger `block_size`, or put the rows with zeros on the diagonal, such as constraints, last";

}  // namespace

// A random start has a part of about 1 along any eigenvector, which an eigenvalue of 1 or more
// would keep.
template <Scalar T>
bool shares_inertia(HostMatrix<T> v, const std::function<void()>& step) {
  constexpr double vanished = 1e-3;
  constexpr double slowest_rate = 0.75;
  constexpr int steps_to_settle = 2;
  fill_random(v.span());
  double size = two_norm(v.span());
  for (int count = 0; size >= vanished; ++count) {
    step();
    const double before = std::exchange(size, two_norm(v.span()));
    if (!std::isfinite(size)) return false;
    if (count >= steps_to_settle && size > slowest_rate * before) return false;
  }
  return true;
}

Bracket bracket_inertia(Index n, double norm, double unit, bool may_be_regular,
                        const CountNegative& count) {
  const auto within = [&](int eighths) {
    const double tolerance = std::pow(unit, eighths / 8.0);
    const std::optional<Index> below = count(tolerance * norm);
    const std::optional<Index> not_above = below ? count(-tolerance * norm) : std::nullopt;
    return not_above ? Bracket{{n - *not_above, *below, *not_above - *below}, tolerance}
                     : Bracket{};
  };
  // A pivot of s costs the factors an error of unit / s, which must stay well under s.
  constexpr int wide = 3;
  const Bracket first = may_be_regular ? within(wide) : Bracket{};
  if (first.inertia.zero == 0) return first;
  for (int eighths = 7; eighths >= wide - 1; --eighths) {
    const Bracket found = may_be_regular && eighths == wide ? first : within(eighths);
    if (found.inertia.known()) return found;
  }
  return {};
}

void warn_of_withheld_determinant(const Problem& problem, Index perturbed, double error,
                                  JobLog& log) {
  log.warn(fmt::format(
      "LDLT found no good pivots inside a diagonal block of {}, and {}. Refinement repairs `x`, "
      "but no other result, and `logdet` and `sign` are NaN. For those, use `method: lu`, {}",
      problem.name,
      perturbed > 0 ? fmt::format("perturbed {} of them", perturbed)
                    : fmt::format("its factors have a backward error of {:.1e}", error),
      pivoting_advice));
}

void warn_of_inertia(const Problem& problem, const Bracket& found, JobLog& log) {
  if (!found.inertia.known()) {
    log.warn(fmt::format(
        "no factors of {} were accurate enough for `inertia`, which is -1. Use {}{}", problem.name,
        problem.type.single ? "`precision: double`, " : "", pivoting_advice));
  } else if (found.inertia.zero > 0) {
    log.warn(fmt::format("{} is singular, or nearly so: {}", problem.name, describe_zeros(found)));
  }
}

void fail_unpivoted(const Problem& problem, Index width, const Bracket& found) {
  if (found.inertia.zero > 0) {
    fail("{} is singular, or too nearly so for LDLT: {}. Add a `shift`, or use `method: auto`.",
         problem.name, describe_zeros(found));
  }
  if (width >= problem.order() && !found.inertia.known()) {
    fail("{} is singular: LDLT finds no pivot, so it lacks full rank.", problem.name);
  }
  fail("LDLT cannot pivot {} inside diagonal blocks of {} rows{}. Use `method: auto`, {}.",
       problem.name, width, found.inertia.known() ? "" : ", or it is singular", pivoting_advice);
}

#define LADLE_INSTANTIATE(T) \
  template bool shares_inertia(HostMatrix<T>, const std::function<void()>&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
