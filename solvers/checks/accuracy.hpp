#pragma once

#include <mutex>
#include <vector>

#include <utility>
#include "solvers/checks/norms.hpp"

namespace ladle::solvers {

template <Scalar T>
long double square_of(T value) {
  const long double re = std::real(value);
  const long double im = std::imag(value);
  return re * re + im * im;
}

template <Scalar T>
long double modulus_of(T value) {
  return is_complex<T> ? std::sqrt(square_of(value)) : std::abs(std::real(value));
}

template <Scalar T>
double two_norm(HostSpan<T> vector) {
  long double squares = 0;
  for (const T value : vector) squares += square_of(value);
  return static_cast<double>(std::sqrt(squares));
}

// The largest real or imaginary part, in magnitude.
template <Scalar T>
long double largest_of(HostSpan<T> vector) {
  Real<T> largest = 0;
  for (const Real<T> part : vector.template as<Real<T>>())
    largest = std::max(largest, std::abs(part));
  return largest;
}

// The norm that backward errors use: the 2-norm for least squares, and otherwise the 1-norm.
// As given, each entry is 2^(direction * its exponent) times as large.
template <Scalar T>
Norm norm_of(HostSpan<T> scaled, const Problem& problem, const Exponents& exponents,
             int direction) {
  Norm sum;
  for (Index i = 0; i < scaled.size(); ++i) {
    const long double size = problem.tall() ? square_of(scaled[i]) : modulus_of(scaled[i]);
    const int exponent = (problem.tall() ? 2 : 1) * direction * exponents[i];
    sum.scaled += size;
    sum.infinity = std::max(sum.infinity, size);
    sum.given += exponent == 0 ? size : std::ldexp(size, exponent);
  }
  return problem.tall() ? Norm{std::sqrt(sum.given), std::sqrt(sum.scaled)} : sum;
}

// The sums of squares of the columns of a matrix that threads visit tile by tile.
class ColumnSquares {
 public:
  explicit ColumnSquares(Index columns) : sums_(columns) {}

  template <Scalar T>
  void add(Range columns, HostMatrix<T> tile) {
    for (Index j = 0; j < tile.columns(); ++j) {
      long double sum = 0;
      for (const T value : tile.column(j)) sum += square_of(value);
      const std::lock_guard lock(mutex_);
      sums_[columns.begin + j] += sum;
    }
  }

  const std::vector<long double>& sums() const { return sums_; }

 private:
  std::mutex mutex_;
  std::vector<long double> sums_;
};

// Users read the error of the system as given. Decisions rest on that of the equilibrated one,
// which a few large rows cannot flatter. Both are infinite where the solution is not finite.
struct BackwardError {
  double given = 0;
  double scaled = 0;

  void include(double other_measure) { scaled = std::max(scaled, other_measure); }
};

// `residual` is that of r = b - A x, or for least squares of A^H r.
BackwardError backward_error(const Problem& problem, Norm a, Norm b, Norm x, Norm residual);

// That of a solution `x`, from its residual likewise. For least squares with new factors, it also
// holds how far r is from orthogonal to each column, whatever that column's length.
template <Scalar T>
BackwardError solution_error(const Problem& problem, const MatrixNorms& norms,
                             const Scaling& scaling, Norm a, Norm b, HostSpan<T> x,
                             HostSpan<T> residual);

// Of the angle between two vectors, in magnitude. It is 0 if `v` is.
template <Scalar T>
double cosine(HostSpan<T> u, HostSpan<T> v);

// Iterative refinement, for as long as the error is over `goal` and halves. `step` corrects the
// solutions and returns their new error, and so does this.
template <class Step>
double refine_while_it_pays(double error, double goal, Step step) {
  constexpr int most_steps = 10;
  for (int count = 0; count < most_steps && error > goal; ++count) {
    const double before = std::exchange(error, step());
    if (error > before / 2) break;
  }
  return error;
}

// The bounds on a problem's backward errors.
struct Tolerances {
  explicit Tolerances(const Problem& problem) : Tolerances(problem, problem.type) {}
  Tolerances(const Problem& problem, ScalarType type);

  // Those for solutions that are not refined.
  static Tolerances of_factors(const Problem& problem) { return {problem, problem.factor_type()}; }

  // No refinement helps dependent columns, of which the job has warned.
  double bound(const RankFlags& flags) const { return flags.dependent ? stable : acceptable; }

  double aim;         // of GMRES: what a direct solve typically gives
  double good;        // refinement stops here
  double acceptable;  // no job ends with more
  double stable;      // factors that give more before refinement are inaccurate
};

}  // namespace ladle::solvers
