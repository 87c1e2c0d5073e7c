#pragma once

#include "solvers/matrix/sources/source.hpp"

namespace ladle::solvers {

// What becomes of a number that is too small for the working precision.
enum class Tiny {
  to_zero,
  kept,  // as the smallest that is not zero, so that it can be told from one that is
};

// An array in a file of any format, or in memory.
OperandPtr stored(const ArrayPtr& array, Tiny tiny = Tiny::to_zero);

}  // namespace ladle::solvers
