#pragma once

#include <memory>

#include "framework/io/array/array.hpp"
#include "framework/io/array/window.hpp"
#include "framework/io/files/open_files.hpp"

namespace ladle {

class Storage;
using StoragePtr = std::shared_ptr<const Storage>;

// How a format gets at its elements, in the order of axes and bytes that its file has.
class Storage {
 public:
  virtual ~Storage() = default;

  // The window is not empty. Any number of threads may call it.
  virtual void read(const Window& window, ReadContext& context) const = 0;
  virtual DecodeNeed decode_need(int /*threads*/) const { return {}; }
  virtual bool is_contiguous() const { return false; }  // as in ArrayInfo
};

// An array of `shape` in C order, from `offset` on. Fails if the file is too short for it.
StoragePtr contiguous_storage(const InputFile& file, Bytes offset, const Shape& shape,
                              Bytes element);

// An array as its format's reader found it, before a source's own keys are applied.
struct FoundArray {
  ArrayInfo info;  // its shape is the storage's; `make_array` sets its type
  StoredType type;
  StoragePtr storage;
  bool reversed = false;  // the format says that users see the axes in reverse

  // With variable-length strings: their width, and a way to get the array with a greater one.
  Bytes string_bytes = 0;
  std::function<ArrayPtr(Bytes)> with_string_bytes;
};

// Applies the source's `layout`, `select` and `packed`, in that order.
ArrayPtr make_array(const FoundArray& found, const Source& source);

// What an array from make_array reads with, once the source's keys are applied.
struct StoredForm {
  StoredType type;
  StoragePtr storage;
  Bytes string_bytes = 0;
  std::function<ArrayPtr(Bytes)> with_string_bytes;
};
const StoredForm* stored_form(const Array& array);  // null for any other array

// The order of the matrix whose triangle has `elements`, if there is one.
std::optional<Index> triangle_order(Index elements);

}  // namespace ladle
