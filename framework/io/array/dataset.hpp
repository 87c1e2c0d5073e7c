#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "framework/io/array/array.hpp"

namespace ladle {

// A dataset of an output. Groups on its path are created.
struct DatasetSpec {
  std::string path;  // from the file's root, with a leading slash
  ElementType type;
  Shape shape;
  ObjectName attributes_from;       // optional
  std::vector<std::string> labels;  // neighbours of `attributes_from` that are copied beside it
  bool is_derived = false;          // from `attributes_from`, whose attributes may be untrue of it
  bool needs_room = false;  // the disk must hold all of its shape, even if the output may shrink

  Bytes bytes() const { return checked_multiply(element_count(shape), type.size); }
};

using AttributeValue = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>,
                                    std::vector<double>, std::vector<std::string>>;

struct Attribute {
  std::string object;  // its path
  std::string name;
  AttributeValue value;
  bool counts_rows = false;  // the value names tables, and stands for their rows in the output
};

// Where a job's results go.
struct OutputName {
  Path file;                // absolute
  std::string group = "/";  // with a leading slash, and no trailing one but for the root

  std::string path_of(const std::string& name) const {
    return (group == "/" ? "" : group) + "/" + name;
  }
};

// The attribute of an HDF5 object, if it has one of that name that is a number or text.
std::optional<AttributeValue> read_attribute(const ObjectName& object, const std::string& name);

// The names of the attributes, of `path` and all below it, that are not the same in all `files`.
std::vector<std::string> differing_attributes(const std::vector<Path>& files,
                                              const std::string& path);

}  // namespace ladle
