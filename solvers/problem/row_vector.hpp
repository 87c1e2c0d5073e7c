#pragma once

#include "framework/io/array/relations.hpp"
#include "framework/io/catalog.hpp"

namespace ladle::solvers {

// One that may yet have to lose an axis.
inline bool is_row_vector(const Source& source, const Array& array) {
  return is_matlab_row(array) && !source.select && array.columns() > 1;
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
