#pragma once

#include <cstdint>

namespace ladle::solvers {

// What a job gives for a system of m equations in n unknowns. All but the last are datasets.
enum class Result {
  x,                 // scalars, n by nrhs
  backward_error,    // a double for each right-hand side
  residual_norm,     // likewise
  quadratic_form,    // a scalar for each right-hand side
  inverse,           // scalars, n by n
  inverse_diagonal,  // n scalars
  rcond,             // a double
  logdet,            // a double
  sign,              // a scalar, or its real part
  covariance,        // scalars, n by n
  rank,              // an Index
  inertia,           // an Index each for the positive, negative and zero eigenvalues
  info,              // in a batch, an Info
  notes,             // in a batch, Notes
};
inline constexpr int result_kinds = static_cast<int>(Result::notes) + 1;

inline const char* name_of(Result result) {
  constexpr const char* names[result_kinds] = {
      "x",     "backward_error", "residual_norm", "quadratic_form", "inverse", "inverse_diagonal",
      "rcond", "logdet",         "sign",          "covariance",     "rank",    "inertia",
      "info",  "notes"};
  return names[static_cast<int>(result)];
}

// A system's status: 0, the failing pivot from 1, or a negative code.
using Info = std::int32_t;

}  // namespace ladle::solvers
