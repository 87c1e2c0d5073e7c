#pragma once

#include "solvers/matrix/sources/stored.hpp"

namespace ladle::solvers {

// A multiple of the identity, cut to so many rows above a matrix, or so many columns to its left.
// There it takes QR's pivots. Otherwise the reflections would swap it with the first equations,
// whose rounding errors would swamp an unknown that the border alone decides.
struct Border {
  Index rows = 0;
  Index columns = 0;
  double diagonal = 0;
};

// A with each row times the root of its weight, and then the border. `weights` may be null. One
// that is negative or not finite, or makes an entry overflow, fails the read that meets it. A row
// that has weight 0 and would be all zeros gets a 1 beside it: its equation then binds nothing.
OperandPtr bordered(const OperandPtr& a, const OperandPtr& weights, const Border& border,
                    Tiny tiny);

}  // namespace ladle::solvers
