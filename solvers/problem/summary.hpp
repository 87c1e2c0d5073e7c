#pragma once

#include <optional>

#include "solvers/factor/determinant.hpp"

namespace ladle::solvers {

// A norm of something as it was given, and as it was equilibrated. The wide exponent keeps products
// of norms from overflowing.
struct Norm {
  long double given = 0;
  long double scaled = 0;
  long double infinity = 0;  // the infinity norm, as equilibrated; 0 where it is not known
};

// What the columns of a rectangular M show, once they are scaled to one length.
struct RankFlags {
  bool dependent = false;  // to within rounding error
  bool weighted = false;   // nearly so, because a few rows outweigh the rest
};

// Mean magnitudes in a few blocks on A's diagonal. They tell A from a matrix with another shift or
// parameter, even where the difference is lost in the norm of A.
struct DiagonalSample {
  double diagonal = 0;
  double beside = 0;
};

// What factoring learnt of A. Saved factors may lack the optional parts.
struct Summary {
  Norm norm;  // the one that backward errors use
  double rcond = 0;
  Determinant determinant;
  std::optional<double> probe_error;  // the probes' backward error, before refinement
  std::optional<Index> rank;          // with a `rank_tolerance`
  std::optional<RankFlags> flags;
  std::optional<DiagonalSample> sample;
  Inertia inertia = {};
};

}  // namespace ladle::solvers
