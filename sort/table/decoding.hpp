#pragma once

#include <algorithm>

#include "sort/table/source.hpp"

namespace ladle::sort {

// The time to decode one row of a column, on as many of `threads` as `memory` has room for.
inline double row_decode_seconds(const TableSource& table, int column, int threads, Bytes memory) {
  const DecodeNeed need = table.decode_need(column, threads);
  const Index room = need.least > 0 ? memory / need.least : threads;
  return need.byte_seconds * static_cast<double>(table.schema().columns[column].row_bytes()) /
         static_cast<double>(need.is_serial ? 1 : std::clamp<Index>(room, 1, threads));
}

}  // namespace ladle::sort
