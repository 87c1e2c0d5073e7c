#pragma once

#include "framework/io/array/entry.hpp"

namespace ladle::sort {

// MATLAB gives a vector two axes. Those of one row that are as long as the member `key`, or are all
// of an entry, become columns with one axis.
void stand_row_vectors(std::vector<Entry>& entries, const std::string& key);

// The array, with one axis if it is such a vector.
ArrayPtr standing(ArrayPtr array);

}  // namespace ladle::sort
