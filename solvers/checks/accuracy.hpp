#pragma once

#include <mutex>
#include <vector>

#include "solvers/checks/scaling.hpp"
#include "solvers/problem.hpp"

namespace ladle::solvers {

template <Scalar T>
long double square_of(T value) {
  const long double re = std::real(value);
  const long double im = std::imag(value);
  return re * re + im * im;
}

// The norm that backward errors use: the 2-norm for least squares, and otherwise the 1-norm.
// As given, each entry is 2^(direction * its exponent) times as large.
template <Scalar T>
Norm norm_of(HostSpan<T> scaled, const Problem& problem, const Exponents& exponents,
             int direction) {
  const auto term = [&](T value) -> long double {
    if (problem.tall()) return square_of(value);
    return is_complex<T> ? std::sqrt(square_of(value)) : std::abs(std::real(value));
  };
  Norm sum;
  for (Index i = 0; i < scaled.size(); ++i) {
    const long double size = term(scaled[i]);
    const int exponent = (problem.tall() ? 2 : 1) * direction * exponents[i];
    sum.scaled += size;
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
};

// `residual` is that of r = b - A x, or for least squares of A^H r.
BackwardError backward_error(const Problem& problem, Norm a, Norm b, Norm x, Norm residual);

// Bounds on the backward error. They grow with the matrix, as a stable method's error does.
struct Tolerances {
  explicit Tolerances(const Problem& problem);

  double good;        // refinement stops here
  double acceptable;  // no job ends with more
  double stable;      // factors that give more before refinement are inaccurate
};

[[noreturn]] void fail_inaccurate(const Problem& problem, Method method, double error);

// Fails on an exactly zero pivot, or one that Cholesky cannot take the root of.
[[noreturn]] void fail_broken_down(const Problem& problem, Method method, Index position,
                                   bool finite);

}  // namespace ladle::solvers
