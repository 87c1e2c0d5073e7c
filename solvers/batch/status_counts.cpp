#include "solvers/batch/status_counts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include "solvers/checks/bounds.hpp"

namespace ladle::solvers::batch {

template <class T, class Test>
void StatusCounts::count(Count& count, Bytes offset, ConstHostBytes values, Test test) {
  Index system = offset / size_of<T>;
  for (const T value : values.as<T>()) {
    if (test(value)) count = {count.systems + 1, std::min(count.first, system)};
    ++system;
  }
}

void StatusCounts::add(Result kind, Bytes offset, ConstHostBytes values) {
  const std::lock_guard lock(mutex_);
  if (kind == Result::info) {
    count<Info>(no_pivot_, offset, values, [](Info info) { return info > 0; });
    count<Info>(not_finite_, offset, values, [](Info info) { return info == not_finite; });
  } else if (kind == Result::rcond) {
    const double unit = epsilon_of(parameters_.type);
    // That of a failed system is 0 or NaN, and that of a solved one never is.
    count<double>(ill_conditioned_, offset, values,
                  [&](double rcond) { return rcond > 0 && is_ill_conditioned(rcond, unit); });
    for (const double rcond : values.as<double>()) {
      if (rcond < least_rcond_) least_rcond_ = rcond;
    }
  } else if (kind == Result::notes) {
    Notes seen = 0;
    for (const Notes notes : values.as<Notes>()) seen |= notes;
    for (; seen != 0; seen &= seen - 1) {
      const int bit = std::countr_zero(seen);
      count<Notes>(noted_[bit], offset, values,
                   [&](Notes notes) { return (notes >> bit & 1) != 0; });
    }
  } else if (kind == Result::backward_error) {
    for (const double error : values.as<double>()) {
      largest_error_ = std::fmax(largest_error_, error);
    }
  }
}

const StatusCounts::Count& StatusCounts::noted(Note note) const {
  return noted_[std::countr_zero<Notes>(note)];
}

void StatusCounts::report(Index systems, bool narrowed, Comm& comm, JobLog& log) {
  const auto warn = [&](const Count& count, const std::string& what) {
    const Index total = comm.all_reduce_value(count.systems, Reduction::sum);
    if (total == 0) return;
    const Index first = comm.all_reduce_value(count.first, Reduction::min);
    log.warn(fmt::format("{} of {} systems {}; the first is number {}, counting from 1", total,
                         systems, what, first + 1));
  };
  const bool cholesky =
      parameters_.factorization == Factorization::cholesky && !parameters_.fall_back;
  const char* const precision = precision_name(parameters_.type);
  const bool narrowing = parameters_.narrows_a && comm.any(narrowed);
  warn(noted(empty_half),
       "hold only zeros in the half that `triangle` names, so just their diagonal counts");
  warn(noted(shift_lost),
       fmt::format("lose the `shift`{}, which {} precision rounds away in most of the diagonal",
                   parameters_.shift == 0 ? "" : fmt::format(" of {}", parameters_.shift),
                   precision));
  warn(no_pivot_,
       fmt::format("failed as {}{}, with the pivot in `info`",
                   cholesky ? "not positive definite (indefinite, or without full rank)"
                            : "singular (without full rank)",
                   narrowing ? " or since their entries underflow in single precision" : ""));
  warn(not_finite_,
       fmt::format(
           "failed on NaN or a missing value, or infinity{}, in their input, with `info` -1",
           parameters_.narrows_a || parameters_.narrows_b ? " or overflow in single precision"
                                                          : ""));
  warn(noted(failed_check), fmt::format("failed the accuracy check, with `info` -2{}",
                                        parameters_.fall_back ? ""
                                        : cholesky            ? " (a matrix that is not symmetric)"
                                        : parameters_.factorization == Factorization::lu
                                            ? " (growth that `method: auto` would avoid)"
                                            : ""));
  warn(noted(overflowed),
       fmt::format("failed, with `info` -2, since a result overflows in {} precision", precision));
  warn(noted(underflowed),
       fmt::format(
           "lose digits to underflow in {} precision, and have `info` -2 where that is too many",
           precision));
  warn(ill_conditioned_,
       "are ill-conditioned and may lack full rank: `rcond` is under machine epsilon, so no digit "
       "may be right");
  warn(noted(fell_back), parameters_.factorization == Factorization::cholesky
                             ? "broke down in Cholesky, and were solved by LU or QR"
                             : "were inaccurate by LU, and were solved by QR");
  if (systems > 0) add_figures(comm, log);
}

void StatusCounts::add_figures(Comm& comm, JobLog& log) const {
  Figures figures{.equilibrated = comm.any(noted(equilibrated).systems > 0)};
  const double error = comm.all_reduce_value(largest_error_, Reduction::max);
  if (error >= 0) figures.backward_error = error;
  const double rcond = comm.all_reduce_value(least_rcond_, Reduction::min);
  if (std::isfinite(rcond)) figures.rcond = rcond;
  log.add_figures(figures);
}

}  // namespace ladle::solvers::batch
