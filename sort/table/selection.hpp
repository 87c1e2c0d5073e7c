#pragma once

#include "sort/table/naming.hpp"

namespace ladle::sort {

// Of some of a row's bytes: what they are, and where they lie in it.
struct Choice {
  ElementType type;
  Shape shape;
  std::vector<Range> pieces;

  Bytes bytes() const { return element_count(shape) * type.size; }
};

// What selected() keeps of a row.
Choice choose_items(const ElementType& type, const Shape& row_shape,
                    const std::vector<Item>& items);

// The dataset with only those of its fields and labelled columns that `items` are, and what goes
// with them: their masks, and pandas' index. Fails if they include a field that cannot be read.
ArrayPtr selected(const ArrayPtr& array, const std::vector<Item>& items);

}  // namespace ladle::sort
