#include "solvers/checks/rank.hpp"

#include <fmt/ranges.h>

#include <random>

#include "solvers/checks/accuracy.hpp"

namespace ladle::solvers {
namespace {

// In units of epsilon. Rounding the entries of dependent columns leaves them this independent.
constexpr double dependent_below = 8;

// Singular values under this may be rounding errors. In a plain sum of like terms, as a library may
// form it, those grow as m.
double doubtful_below(const Problem& problem) {
  const double units =
      std::max(usual_rounding(problem), static_cast<double>(problem.height()) / 16);
  return std::min(units * epsilon_of(problem.type), 0.002);
}

const char* lines_of(const Problem& problem) { return problem.tall() ? "columns" : "rows"; }

void warn_of_dependence(const Problem& problem, const std::string& which, JobLog& log) {
  log.warn(fmt::format(
      "{} lacks full rank: {} are dependent to within rounding error, so the results may mean "
      "nothing. Leave out one of them, {}or give a `rank_tolerance` for the shortest solution",
      problem.name, which, problem.type.single ? "use `precision: double`, " : ""));
}

void warn_of_weights(const Problem& problem, JobLog& log) {
  log.warn(fmt::format(
      "a few {} of {} far outweigh the others, which QR loses to rounding, so the results may have "
      "under half of their digits right. Reduce those weights{}",
      problem.tall() ? "rows" : "columns", problem.name,
      problem.type.single ? ", or use `precision: double`" : ""));
}

// Whether a few entries make up nearly all of M's column.
bool dominated(const Problem& problem, const MatrixNorms& norms, Index column) {
  const auto m = static_cast<double>(problem.height());
  const double few = std::min(std::max(static_cast<double>(problem.order()), m / 16), m / 2);
  return norms.effective_entries(column) < few + 0.01;
}

// Inverse iteration on R D^-1, where D holds the lengths of the columns. Its vectors are kept
// divided by D, so that they are ones that M and R apply to.
template <Scalar T>
class SmallestSingularValue {
 public:
  SmallestSingularValue(const MatrixNorms& norms, HostMatrix<T> vectors,
                        const RankOperators<T>& operators)
      : norms_(norms),
        operators_(operators),
        z_(vectors.left(1)),
        spare_(vectors.right_of(1).left(1)) {}

  // That of R. It is 0 if the solves overflow.
  double estimate() {
    std::minstd_rand random;
    for (Index j = 0; j < z_.rows(); ++j) {
      const double entry = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
      z_(j, 0) = narrow<T>(entry / norms_.length(j));
    }
    normalise(z_);
    double growth = 0;
    for (int step = 0; step < 2; ++step) {
      for (Index j = 0; j < z_.rows(); ++j) z_(j, 0) = times(z_(j, 0), square(norms_.length(j)));
      operators_.solve_triangle(Op::adjoint, z_);
      const double halfway = two_norm(z_.column(0));
      for (T& value : z_.column(0)) value = times(value, 1 / halfway);
      operators_.solve_triangle(Op::plain, z_);
      growth = normalise(z_);
      if (!std::isfinite(growth)) return 0;
    }
    return 1 / growth;
  }

  // Whether the input shows that R's value is only QR's rounding error. A step of refinement leaves
  // a null vector of M as it is and shrinks the rest, and no vector does better than the true
  // value.
  bool is_rounding_error(double of_r) {
    copy(spare_, z_);
    const double unrefined = operators_.gram(spare_);
    if (!(unrefined < 2 * of_r)) return true;
    operators_.solve_triangle(Op::adjoint, spare_);
    operators_.solve_triangle(Op::plain, spare_);
    // The correction's part along z could cancel z itself.
    Double<T> along = 0;
    for (Index j = 0; j < z_.rows(); ++j) {
      along += Double<T>(conjugate(z_(j, 0))) * Double<T>(spare_(j, 0)) * square(norms_.length(j));
    }
    for (Index j = 0; j < z_.rows(); ++j) {
      spare_(j, 0) = static_cast<T>((1.0 + along) * Double<T>(z_(j, 0)) - Double<T>(spare_(j, 0)));
    }
    normalise(spare_);
    const double refined = operators_.gram(spare_);
    return std::fmin(unrefined, refined) < std::max(of_r / 2, dependent_below * epsilon<T>);
  }

  // The columns that take part in the singular vector, from 1, as far as `most`.
  std::vector<Index> columns(std::size_t most) const {
    const double least = 0.1 / std::sqrt(static_cast<double>(z_.rows()));
    std::vector<Index> found;
    for (Index j = 0; j < z_.rows() && found.size() < most; ++j) {
      if (std::abs(z_(j, 0)) * norms_.length(j) > least) found.push_back(j + 1);
    }
    return found;
  }

 private:
  static double square(double value) { return value * value; }
  static T times(T value, double factor) { return static_cast<T>(Double<T>(value) * factor); }

  // Makes |D v| 1, and returns what it was.
  double normalise(HostMatrix<T> v) const {
    long double squares = 0;
    for (Index j = 0; j < v.rows(); ++j) squares += square_of(v(j, 0)) * square(norms_.length(j));
    const auto length = static_cast<double>(std::sqrt(squares));
    for (T& value : v.column(0)) value = times(value, 1 / length);
    return length;
  }

  const MatrixNorms& norms_;
  const RankOperators<T>& operators_;
  HostMatrix<T> z_;
  HostMatrix<T> spare_;
};

std::string name_lines(const Problem& problem, std::vector<Index> lines, std::size_t most) {
  if (lines.size() < 2) return fmt::format("some of its {}", lines_of(problem));
  const std::string last = lines.size() == most ? "others" : std::to_string(lines.back());
  lines.pop_back();
  return fmt::format("its {} {} and {} (counting from 1)", lines_of(problem),
                     fmt::join(lines, ", "), last);
}

}  // namespace

double usual_rounding(const Problem& problem) {
  return dependent_below + 2 * std::sqrt(static_cast<double>(problem.height()));
}

template <Scalar T>
double smallest_singular_value(const MatrixNorms& norms, HostMatrix<T> vectors,
                               const RankOperators<T>& operators) {
  return SmallestSingularValue<T>(norms, vectors, operators).estimate();
}

template <Scalar T>
RankFlags examine_rank(const Problem& problem, const MatrixNorms& norms, double rcond,
                       HostMatrix<T> vectors, const RankOperators<T>& operators, JobLog& log) {
  const double half_the_digits = std::sqrt(epsilon<T>);
  // In the 1-norm, rcond may be sqrt(m) times the singular value.
  if (rcond > 16 * std::sqrt(static_cast<double>(problem.height())) * half_the_digits) return {};

  SmallestSingularValue<T> smallest(norms, vectors, operators);
  const double value = smallest.estimate();
  if (value < dependent_below * epsilon<T> ||
      (value < doubtful_below(problem) && smallest.is_rounding_error(value))) {
    constexpr std::size_t most_named = 9;
    warn_of_dependence(problem, name_lines(problem, smallest.columns(most_named), most_named), log);
    return {.dependent = true};
  }
  if (value > half_the_digits) return {};
  const std::vector<Index> columns = smallest.columns(problem.order());
  const bool weighted = std::ranges::count_if(columns, [&](Index column) {
                          return dominated(problem, norms, column - 1);
                        }) > 1;
  if (weighted) warn_of_weights(problem, log);
  return {.weighted = weighted};
}

void warn_of_tolerance(const Problem& problem, double kept, double rounding, JobLog& log) {
  log.warn(fmt::format(
      "the rank of {} counts a singular value of {:.1e} of the largest, which may be rounding "
      "error, so the results may mean nothing. Raise `rank_tolerance` above {:.1e}{}",
      problem.name, kept, rounding, problem.type.single ? ", or use `precision: double`" : ""));
}

RankFlags recall_rank(const Problem& problem, const Summary& summary, JobLog& log) {
  if (!summary.flags) {
    const bool doubtful = summary.rcond < usual_rounding(problem) * epsilon_of(problem.type);
    if (doubtful) {
      log.warn(
          fmt::format("{} may lack full rank (rcond {:.1e}). Factor it again to find out, or solve "
                      "with a `rank_tolerance`",
                      problem.name, summary.rcond));
    }
    return {.dependent = doubtful};
  }
  if (summary.flags->dependent) warn_of_dependence(problem, name_lines(problem, {}, 0), log);
  if (summary.flags->weighted) warn_of_weights(problem, log);
  return *summary.flags;
}

template <Scalar T>
void check_for_swamping(const Problem& problem, const MatrixNorms& norms, const Scaling& scaling,
                        HostSpan<T> x, JobLog& log) {
  long double heaviest = 0;  // of the dominated columns' parts in A x
  long double shortest_column = HUGE_VALL;
  long double largest_unknown = 0;
  for (Index j = 0; j < x.size(); ++j) {
    const long double length = norms.length(j);
    const long double size = modulus_of(x[j]);
    // A column that holds only the ridge gets exactly 0, whatever the other rows weigh.
    const long double given = std::ldexp(length, -scaling.columns[j]);
    if (size == 0 && given < std::sqrt(problem.ridge) * (1 + 4 * epsilon<T>)) continue;
    if (dominated(problem, norms, j)) heaviest = std::max(heaviest, length * size);
    shortest_column = std::min(shortest_column, given);
    largest_unknown = std::max(largest_unknown, std::ldexp(size, scaling.columns[j]));
  }
  if (heaviest * std::sqrt(epsilon<T>) > shortest_column * largest_unknown) {
    warn_of_weights(problem, log);
  }
}

#define LADLE_INSTANTIATE(T)                                                                 \
  template double smallest_singular_value(const MatrixNorms&, HostMatrix<T>,                 \
                                          const RankOperators<T>&);                          \
  template RankFlags examine_rank(const Problem&, const MatrixNorms&, double, HostMatrix<T>, \
                                  const RankOperators<T>&, JobLog&);                         \
  template void check_for_swamping(const Problem&, const MatrixNorms&, const Scaling&,       \
                                   HostSpan<T>, JobLog&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
