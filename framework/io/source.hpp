#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "framework/core/element_type.hpp"
#include "framework/io/file.hpp"

namespace ladle {

// Which index runs fastest in memory or in a file: the last, or the first.
enum class Layout { row_major, column_major };

// Where a job's data is, as its job file says.
struct Source {
  Path file;         // absolute; may be a glob
  std::string path;  // inside an HDF5 file, with a leading slash; empty if none was given
  std::optional<Layout> layout;
  std::string dtype;  // NumPy's spelling; makes the file raw binary
  std::optional<Shape> shape;
  Bytes offset = 0;
  std::optional<Index> select;
  bool packed_lower = false;
  std::optional<Index> count;  // of the files that the glob must match

  bool operator==(const Source&) const = default;
};

struct StoredType {
  ElementType type;
  bool swapped = false;  // its byte order is not this machine's
};

// Reads NumPy's spelling of a plain type: "f8", ">i4", "complex128", "S100".
std::optional<StoredType> parse_dtype(std::string_view text);

}  // namespace ladle
