#pragma once

#include "solvers/described/composition.hpp"
#include "solvers/matrix/sources/stored.hpp"

namespace ladle::solvers {

// A matrix whose tiles are made when they are asked for. Its job must be wrapped by with_points().
OperandPtr described(const Composition& matrix, Tiny tiny = Tiny::to_zero);

// Operand::entry_flops, for a kernel on points of so many coordinates. Tensor cores do not help it.
constexpr double kernel_entry_flops(Index axes) { return 4 * (32 + 3 * static_cast<double>(axes)); }

}  // namespace ladle::solvers
