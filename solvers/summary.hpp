#pragma once

#include "solvers/methods/determinant.hpp"

namespace ladle::solvers {

// A norm of something as it was given, and as it was equilibrated. The wide exponent keeps products
// of norms from overflowing.
struct Norm {
  long double given = 0;
  long double scaled = 0;
};

// What factoring learnt of A.
struct Summary {
  Norm norm;  // the one that backward errors use
  double rcond = 0;
  Determinant determinant;
};

}  // namespace ladle::solvers
