#pragma once

// Which of a table's columns are written, once steps have added to them and used some up.

#include "sort/table/members.hpp"
#include "sort/table/schema.hpp"

namespace ladle::sort {

// A column whose rows are parts of other columns' rows, side by side.
struct Part {
  int column;
  Range bytes;
};
using Assembly = std::vector<Part>;

// Hides all columns but those of the `wanted` variables; by default, of all. Where an added
// variable is only part of its column, a dataset is wanted in part, or the input is a dataset of
// records, it appends assembled columns to the schema, moves the variables there, and returns how
// they are made.
std::vector<Assembly> choose_written(Schema& schema, const std::optional<Names>& wanted);

}  // namespace ladle::sort
