#pragma once

#include <map>
#include <optional>

#include "framework/io/elements/enums.hpp"
#include "framework/io/elements/source.hpp"
#include "framework/io/formats/hdf5/library/library.hpp"

// Between the library's types and Ladle's. All need a Session.
namespace ladle::hdf5 {

// The type that outputs are written with.
Id to_hdf5(const ElementType& type);

// What a file's bytes mean, where reversing some of them makes them Ladle's. Nothing where only the
// library can convert them: odd widths, unusual floats, variable-length strings.
std::optional<StoredType> stored_type(hid_t file_type, bool by_pytables = false);

// The type to which the library can convert `file_type`. Variable-length strings get
// `string_bytes`; with 0 they stay pointers, and are opaque.
ElementType converted_type(hid_t file_type, Bytes string_bytes);

// The fields that that type leaves out, by path, and why.
std::map<std::string, std::string> unreadable_fields(hid_t file_type);

// Takes the array types off the outside of `type`, and adds their extents to `shape`.
Id innermost_type(hid_t type, Shape& shape);

bool has_variable_strings(hid_t type);
bool has_pointers(hid_t type);  // to those, or to other values of variable length
bool has_references(hid_t type);

}  // namespace ladle::hdf5
