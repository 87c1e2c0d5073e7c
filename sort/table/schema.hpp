#pragma once

#include <optional>
#include <string>
#include <vector>
#include "framework/io/array/array.hpp"

namespace ladle::sort {

// One array of a table, with a row for each of the table's.
struct SourceColumn {
  std::string name;
  ElementType type;
  Shape row_shape;
  ObjectName origin;
  std::vector<std::string> labels;  // as in DatasetSpec
  bool hidden = false;              // it serves a step, and is not written
  bool is_computed = false;
  bool is_added = false;  // by a step

  Index width() const { return element_count(row_shape); }
  Bytes row_bytes() const { return checked_multiply(width(), type.size); }
};

// What a job file calls a column: a dataset, a field of its records, or a column of a block.
struct Variable {
  std::string name;
  int column = 0;
  Bytes offset = 0;  // in the column's row
  ElementType type;
  Shape row_shape;
  std::optional<Bytes> mask;       // where in the row a byte for each value says that it is missing
  std::optional<int> mask_column;  // whose row that is, if not the variable's own
  ObjectName categories;           // that its codes stand for; empty if it has none
  bool is_added = false;           // by a step
  std::string doubts;  // why its type may surprise, as a sentence for the error that refuses it

  Range extent() const { return shifted({0, element_count(row_shape) * type.size}, offset); }
};

// The files that an output copies objects and attributes from. Other sources have none.
struct Origin {
  std::vector<Path> files;
  ObjectName group;  // whose attributes the output group keeps
  Index first_file_rows = 0;
  std::vector<std::string> labels;      // the paths of datasets that label a column
  std::vector<std::string> belongings;  // and of what a copy leaves to the table, besides columns
};

struct Schema {
  std::vector<SourceColumn> columns;
  std::vector<Variable> variables;
  Origin origin;
  std::vector<std::string> warnings;
  std::vector<std::string> offered;   // every name that the job could have asked for
  std::vector<std::string> reserved;  // names that are taken, though their columns are not read

  // The variable that a key, or `sum`, `min` or `max`, names.
  const Variable& variable(const std::string& name) const;
  const Variable* mask_of(const Variable& masked) const;  // null if it has none

  // Fails, with a message from `step` to `advice`, if the name is taken.
  void add(Variable added, const std::string& step, const char* advice);
};

// Those of the type, and of its fields at any depth.
std::vector<std::string> labels_in(const ElementType& type);

// The names that labels give to parts of its columns, and groups to those that go by theirs.
std::vector<std::string> labelled_names(const Schema& schema);

// Whether `names` hold that name, or that of a group which it is in.
bool is_among(const std::string& name, const std::vector<std::string>& names);

}  // namespace ladle::sort
