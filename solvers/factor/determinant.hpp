#pragma once

#include <cmath>
#include <complex>

#include "framework/core/size.hpp"

namespace ladle::solvers {

// A product too large or small for a number: sign * exp(logarithm).
struct Determinant {
  double logarithm = 0;
  std::complex<double> sign = 1;
  // LDLT counts these among the factors: D's negative eigenvalues, and the pivots that it raised.
  Index negative = 0;
  Index perturbed = 0;

  static Determinant unknown() { return {NAN, {NAN, NAN}}; }
  static Determinant of(std::complex<double> factor) {
    const double size = std::abs(factor);
    return {std::log(size), factor / size};
  }

  Determinant& operator*=(const Determinant& other) {
    logarithm += other.logarithm;
    sign *= other.sign;
    negative += other.negative;
    perturbed += other.perturbed;
    return *this;
  }
};

// How many eigenvalues of a Hermitian matrix have each sign; -1 where that is not known.
struct Inertia {
  Index positive = -1;
  Index negative = -1;
  Index zero = -1;

  bool known() const { return zero >= 0; }
};

}  // namespace ladle::solvers
