#pragma once

#include <numeric>

#include "framework/io/catalog.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/files.hpp"

namespace ladle::test {

// A ReadContext, with its memory.
struct Reading {
  explicit Reading(Bytes bytes) : memory(bytes), context(memory, log) {}
  explicit Reading(const Array& array) : Reading(array.decode_need(1).least) {}

  std::vector<std::byte> memory;
  JobLog log;
  ReadContext context;
};

inline ArrayPtr open(const Source& source) { return Catalog().array(source); }
inline Box all_of(const Array& array) { return {{0, array.rows()}, {0, array.columns()}}; }

// All of an array in C order, read in the least memory that it asks for.
inline std::string bytes_in(const Array& array) {
  std::string bytes(array.rows() * array.row_bytes(), '\x55');
  Reading reading(array);
  array.read_rows({0, array.rows()}, HostSpan<char>(bytes.data(), std::ssize(bytes)).bytes(),
                  reading.context);
  return bytes;
}

template <class T = double>
std::vector<T> numbers_in(const Source& source) {
  const ArrayPtr array = open(source);
  std::vector<T> values(element_count(array->shape()));
  Reading reading(*array);
  read_as<T>(*array, all_of(*array), Layout::row_major, values, reading.context);
  return values;
}

inline std::string refusal_of(const Source& source) {
  return error_of([&] { bytes_in(*open(source)); });
}

template <class T = std::int64_t>
std::vector<T> counting(Index count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

template <class T>
std::string as_text(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace ladle::test
