#pragma once

#include "framework/io/array/relations.hpp"
#include "framework/io/catalog.hpp"

namespace ladle::solvers {

// MATLAB gives a vector two axes, so only its use can tell it from a matrix of one row.
inline bool is_row_vector(const Source& source, const Array& array) {
  return relations_of(array).by_matlab && !source.select && array.shape().size() == 2 &&
         array.rows() == 1 && array.columns() > 1;
}

inline Source first_row(Source source) {
  source.select = 0;
  return source;
}

// For a use that needs `rows` rows. A row vector of that length gets one axis.
inline ArrayPtr open_with_rows(const Catalog& catalog, const Source& source,
                               std::optional<Index> rows) {
  const ArrayPtr array = catalog.array(source);
  const bool stands = is_row_vector(source, *array) && array->columns() == rows;
  return stands ? catalog.array(first_row(source)) : array;
}

}  // namespace ladle::solvers
