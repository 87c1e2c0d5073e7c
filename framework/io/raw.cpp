#include <algorithm>

#include "framework/io/formats.hpp"

namespace ladle {
namespace {

// The shape of the elements as they lie in the file, by the source's own word.
Shape stated_shape(const Source& source, const std::string& name) {
  Shape shape = source.shape.value_or(Shape{});
  if (std::any_of(shape.begin(), shape.end(), [](Index extent) { return extent < 0; })) {
    fail("{}: the shape {} has a negative extent.", name, format_shape(shape));
  }
  // A packed matrix may be given its own shape, in place of the triangle's length.
  const std::size_t axes = source.select ? 3 : 2;
  if (source.packed_lower && shape.size() == axes && shape[axes - 1] == shape[axes - 2]) {
    shape.pop_back();
    shape.back() = checked_multiply(shape.back(), checked_add(shape.back(), 1)) / 2;
  }
  if (source.layout == Layout::column_major) std::reverse(shape.begin(), shape.end());
  return shape;
}

}  // namespace

FoundArray open_raw(const InputFile& file, const Source& source) {
  const std::string name = file.path().string();
  const auto type = parse_dtype(source.dtype);
  if (!type) fail("{}: \"{}\" is not a dtype, such as f8, >i4, c16 or S100.", name, source.dtype);
  const Bytes bytes = file.size() - source.offset;
  if (source.offset < 0 || bytes < 0) {
    fail("{} has {} bytes, so nothing lies at the offset {}.", name, file.size(), source.offset);
  }
  const Bytes element = type->type.size;
  if (!source.shape && bytes % element != 0) {
    fail(
        "{} has {} bytes of data, which is no whole number of {} elements. It is truncated, or "
        "its `dtype` or `offset` is wrong.",
        name, bytes, source.dtype);
  }
  const Shape shape = source.shape ? stated_shape(source, name) : Shape{bytes / element};
  FoundArray found{{.name = "data", .where = name, .shape = shape}, *type};
  found.storage = contiguous_storage(file, source.offset, shape, element);
  if (const Bytes left = bytes - element_count(shape) * element; left > 0) {
    found.info.warnings.push_back(fmt::format(
        "{} has {} bytes after its array. Check its `dtype`, `shape` and `offset`.", name, left));
  }
  return found;
}

}  // namespace ladle
