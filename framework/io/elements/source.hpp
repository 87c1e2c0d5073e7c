#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/element_type.hpp"
#include "framework/io/files/file.hpp"

namespace ladle {

// Which index runs fastest in memory or in a file: the last, or the first.
enum class Layout { row_major, column_major };

struct HeldArrays;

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

  // Of delimited text. What is not given is taken from the file.
  std::string delimiter;
  std::string decimal;
  std::string dates;  // as strptime spells them
  std::optional<bool> header;
  std::optional<bool> comments;   // whether lines that start with # are skipped
  std::optional<Index> skip;      // lines
  std::vector<std::string> text;  // columns that are not to be read as numbers or dates

  std::shared_ptr<const HeldArrays> held;  // in place of a file; `file` then only names them

  bool operator==(const Source&) const = default;
};

// An element as it lies in a file.
struct StoredType {
  // `count` numbers of `width` bytes, from `offset` on, whose byte order is not this machine's.
  struct Swap {
    Bytes offset = 0;
    Bytes width = 0;
    Index count = 1;
  };

  // `count` values of `width` bytes, from `offset` on, that become others in the same place.
  struct Recoding {
    enum class From {
      utf32,    // to UTF-8
      timeval,  // seconds and microseconds, to a double
    };

    From from = From::utf32;
    Bytes offset = 0;
    Bytes width = 0;
    Index count = 1;

    bool operator==(const Recoding&) const = default;
  };

  ElementType type;
  bool swapped = false;  // any of it is in the other byte order
  std::vector<Swap> swaps;
  std::vector<Recoding> recodings;  // after the swaps

  // Turns elements as the file has them into elements of `type`.
  void to_native(HostBytes elements) const;
};

// For a type that has no fields.
StoredType with_byte_order(const ElementType& type, bool big_endian);

// NumPy's `U`: text of so many characters.
StoredType utf32_type(Index characters, bool big_endian);

// Adds `field`, whose name, offset and shape are set, to a record.
void add_field(StoredType& record, Field field, const StoredType& stored);

// Reads NumPy's spelling of a plain type: "f8", ">i4", "complex128", "S100".
std::optional<StoredType> parse_dtype(std::string_view text);

}  // namespace ladle
