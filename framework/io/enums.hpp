#pragma once

#include "framework/core/element_type.hpp"

namespace ladle {

// For types of the same layout: whether an enum in one names its values otherwise than in the
// other.
bool enums_differ(const ElementType& a, const ElementType& b);

}  // namespace ladle
