#pragma once

// What the readers of Parquet and of Arrow's own format share.

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstring>
#include <new>
#include <stdexcept>

#include "framework/io/formats/arrow/library.hpp"

namespace arrow {
class Decimal128;
}

namespace ladle::columnar {

inline constexpr Index batch_values = 1024;  // in one visit, unless they need no copy

std::unique_ptr<ColumnFile> open_parquet(const Input& input);
std::unique_ptr<ColumnFile> open_ipc(const Input& input);

inline void check(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
T check(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

// A column, and how Arrow sees it.
struct Leaf {
  Column column;
  std::vector<int> path;       // the indices of its field, and of those inside structs
  std::optional<Index> width;  // the values in a row, where its type says
  std::optional<int> scale;    // of decimals

  void put_integer(std::int64_t value, std::byte* to) const {
    std::memcpy(to, &value, column.size);  // little-endian
  }
  void put_decimal(const arrow::Decimal128& value, std::byte* to) const;
};

std::vector<Leaf> leaves_of(const arrow::FieldVector& fields);
std::vector<Column> columns_of(const std::vector<Leaf>& leaves);

std::string pandas_metadata_in(const arrow::KeyValueMetadata* metadata);

[[noreturn]] void fail_ragged(Index one, Index other);

// The visit that finds `has_nulls` and the sizes of strings.
Visit gather_facts(const Column& column, Facts& facts);

// A read follows a path of its own through the pool, so it may overrun what was measured a little.
inline Bytes limit_for(HostBytes work) { return 2 * work.size() + MiB; }

}  // namespace ladle::columnar
