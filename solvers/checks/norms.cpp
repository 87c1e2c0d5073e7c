#include "solvers/checks/norms.hpp"
#include "solvers/checks/bounds.hpp"
#include "solvers/matrix/rounding.hpp"

namespace ladle::solvers {
namespace {

template <class Predicate>
std::optional<Index> first_where(HostSpan<double> values, Predicate holds) {
  const double* const found = std::find_if(values.begin(), values.end(), holds);
  return found == values.end() ? std::nullopt : std::optional<Index>(found - values.begin());
}

// Whether the lines' largest entries lie far apart, or near the ends of R's range.
template <class R>
bool uneven(HostSpan<double> largest) {
  double low = INFINITY;
  double high = 0;
  for (const double size : largest) {
    if (size > 0) low = std::min(low, size);
    high = std::max(high, size);
  }
  const double limit = std::ldexp(1.0, std::numeric_limits<R>::max_exponent / 4);
  return high > 0 && (low < high / widest_spread(epsilon<R>) || high > limit || high < 1 / limit);
}

void normalise(Exponents& exponents, HostSpan<double> largest) {
  for (Index line = 0; line < largest.size(); ++line) {
    exponents.set(line, normalizer(exponent_of(largest[line])));
  }
}

}  // namespace

MatrixNorms::MatrixNorms(Workspace& memory, const Problem& problem)
    : problem_(&problem),
      device_(memory.device.take<double>(statistics *
                                         (problem.columns + (problem.tall() ? 0 : problem.rows)))),
      host_(memory.host.take<double>(device_.size())) {}

void MatrixNorms::clear(Stream& stream) const { stream.zero(device_.bytes()); }

void MatrixNorms::collect(Stream& stream, Staging& staging, Comm& comm) const {
  stream.synchronize();
  staging.download(host_.bytes(), device_.bytes());
  const Index sums = host_.size() / statistics * largest_magnitude;
  comm.all_reduce(host_.first(sums), Reduction::sum);
  comm.all_reduce(host_.from(sums), Reduction::max);
}

HostSpan<double> MatrixNorms::of_rows(Statistic statistic) const {
  return table(host_, !problem_->adjoint).column(statistic);
}

HostSpan<double> MatrixNorms::of_columns(Statistic statistic) const {
  return table(host_, problem_->adjoint).column(statistic);
}

std::optional<Index> MatrixNorms::first_column_not_finite() const {
  return first_where(of_columns(largest_magnitude), [](double size) { return std::isinf(size); });
}

void MatrixNorms::require_no_zero_line(bool may_have_underflowed) const {
  if (problem_->rank_tolerance) return;
  const auto require = [&](HostSpan<double> largest, const char* line) {
    if (const auto zero = first_where(largest, [](double size) { return size == 0; })) {
      fail("{} is singular: its {} {} is all zeros, so it lacks full rank.{}", problem_->name, line,
           *zero + 1,
           !may_have_underflowed   ? " For the shortest solution, give a `rank_tolerance`."
           : problem_->type.single ? " Some of its entries underflow in single precision. Use "
                                     "`precision: double`, or rescale it."
                                   : " Some of its entries underflow. Rescale it.");
    }
  };
  if (!problem_->wide()) require(of_columns(largest_magnitude), "column");
  if (!problem_->tall()) require(of_rows(largest_magnitude), "row");
}

bool MatrixNorms::looks_diagonal() const {
  return std::ranges::equal(of_columns(sum_of_magnitudes), of_columns(largest_magnitude));
}

long double MatrixNorms::least_significant_size() const {
  const auto least = [](HostSpan<double> sizes) -> long double {
    return *std::min_element(sizes.begin(), sizes.end());
  };
  const HostSpan<double> columns = of_columns(largest_magnitude);
  if (problem_->tall()) return least(columns);
  const long double row = least(of_rows(largest_magnitude));
  if (problem_->wide()) return row;
  return row * least(columns) / *std::max_element(columns.begin(), columns.end());
}

bool MatrixNorms::badly_scaled() const {
  const auto bad = problem_->factor_type().single ? uneven<float> : uneven<double>;
  return bad(of_rows(largest_magnitude)) ||
         (!problem_->wide() && bad(of_columns(largest_magnitude)));
}

void MatrixNorms::equilibrate(Scaling& scaling, const std::function<void()>& measure_again) const {
  if (!problem_->tall()) normalise(scaling.rows, of_rows(largest_magnitude));
  if (problem_->square()) measure_again();
  if (!problem_->wide()) normalise(scaling.columns, of_columns(largest_magnitude));
}

// Ruiz's iteration. Each round halves the exponents that are left.
void MatrixNorms::equilibrate_symmetric(Scaling& scaling,
                                        const std::function<void()>& measure_again) const {
  constexpr int most_rounds = 16;
  for (int round = 0; round < most_rounds; ++round) {
    const HostSpan<double> largest = of_columns(largest_magnitude);
    const auto step = [](double size) { return symmetric_normalizer(exponent_of(size)); };
    if (std::ranges::all_of(largest, [&](double size) { return std::abs(step(size)) < 2; })) return;
    for (Index line = 0; line < largest.size(); ++line) {
      scaling.rows.set(line, scaling.rows[line] + step(largest[line]));
      scaling.columns.set(line, scaling.rows[line]);
    }
    measure_again();
  }
}

double MatrixNorms::one_norm() const {
  const HostSpan<double> sums = of_columns(sum_of_magnitudes);
  return std::min(*std::max_element(sums.begin(), sums.end()), std::numeric_limits<double>::max());
}

double MatrixNorms::infinity_norm() const {
  const HostSpan<double> sums = of_rows(sum_of_magnitudes);
  return std::min(*std::max_element(sums.begin(), sums.end()), std::numeric_limits<double>::max());
}

Norms MatrixNorms::for_backward_errors(const Scaling& scaling) const {
  if (problem_->tall()) return {frobenius_norm(scaling), frobenius_norm(scaling)};
  const double one = one_norm();
  const double most = infinity_norm();
  const Norm of_a{one, one, most};
  return {of_a, problem_->system_op() == Op::plain ? of_a : Norm{most, most, one}};
}

Norm MatrixNorms::frobenius_norm(const Scaling& scaling) const {
  Norm squares;
  for (Index j = 0; j < problem_->columns; ++j) {
    const long double column = of_columns(sum_of_squares)[j];
    squares.given += std::ldexp(column, -2 * scaling.columns[j]);
    squares.scaled += column;
  }
  return {std::sqrt(squares.given), std::sqrt(squares.scaled)};
}

}  // namespace ladle::solvers
