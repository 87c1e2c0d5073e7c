#pragma once

#include <string>
#include <vector>

#include "framework/io/array.hpp"

namespace ladle::sort {

// The records of `array` with only the fields in `names`, packed.
ArrayPtr project(const ArrayPtr& array, const std::vector<std::string>& names);

}  // namespace ladle::sort
