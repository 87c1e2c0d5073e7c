#pragma once

#include "framework/io/array/storage.hpp"
#include "framework/io/formats/hdf5/library/library.hpp"

namespace ladle::hdf5 {

// What reading a dataset again takes.
struct DatasetInfo {
  InputFile file;  // the one that the user named
  std::string path;
  std::string where;
  Shape shape;                 // of its space, and then of its elements, where those are arrays
  std::size_t space_axes = 0;  // how many of those axes are the space's
  Bytes element = 0;           // in memory
  bool converted = false;      // by the library; otherwise the bytes come as the file has them
  Bytes string_bytes = 0;      // the width that variable-length strings get, if there are any
};

// Reads any dataset with H5Dread, one thread at a time.
class LibraryStorage final : public Storage {
 public:
  explicit LibraryStorage(DatasetInfo info) : info_(std::move(info)) {}

  void read(const Window& window, ReadContext& context) const override;

  // Fills `to` with a chunk that was written, and has no variable-length strings. It is decoded
  // once, and unless it is converted, `to` is not touched before that.
  void read_chunk(const Shape& origin, const Shape& chunk, HostBytes to,
                  ReadContext& context) const;

  const DatasetInfo& info() const { return info_; }
  std::shared_ptr<const Id> dataset(ReadContext& context) const;

  // For `parts` that hold no data: a writer may have died. A fill value shows that they are meant.
  // Needs a Session.
  void warn_of_fill(hid_t dataset, const char* parts, ReadContext& context) const;

 private:
  DatasetInfo info_;
  std::uint64_t id_ = unique_id();
};

// Of a dataset with variable-length strings.
struct TextSizes {
  Bytes longest = 1;   // string
  Bytes unpadded = 0;  // all its values
};

// These need a Session.
TextSizes measure_text(hid_t dataset, const DatasetInfo& info);
// So that its external storage is found beside the file. It must not be open in another way.
Id open_dataset(const Path& file, const std::string& path);
// To a dataset of the same type and shape.
void copy_values(hid_t from, hid_t to);

}  // namespace ladle::hdf5
