#pragma once

#include "framework/io/array/array.hpp"

namespace ladle::solvers {

// Fails where two sets of points say that their coordinates differ, in their units or their order.
// Plain numbers are taken to count as the other's do.
void require_same_coordinates(const Array& points, const Array& to);

}  // namespace ladle::solvers
