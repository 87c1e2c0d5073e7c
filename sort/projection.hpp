#pragma once

#include <string>
#include <vector>

#include "framework/io/array.hpp"

namespace ladle::sort {

// The records of `array` with only the fields in `names`, packed.
ArrayPtr project(const ArrayPtr& array, const std::vector<std::string>& names);

// The strings of `array`, padded with zeros to the longer `type`.
ArrayPtr widen(const ArrayPtr& array, const ElementType& type);

}  // namespace ladle::sort
