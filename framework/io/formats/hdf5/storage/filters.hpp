#pragma once

#include "framework/io/formats/hdf5/library/driver.hpp"

namespace ladle::hdf5 {

// A dataset's filters. Ladle undoes the usual ones itself, on any thread and with no lock.
class Pipeline {
 public:
  // Needs a Session. Fails, naming it, on a filter that the library lacks.
  explicit Pipeline(hid_t creation);

  bool empty() const { return filters_.empty(); }
  bool can_decode() const;
  bool can_stream() const;
  double byte_seconds() const;  // to undo them on one core, roughly

  // decode() needs two buffers of this size, for a chunk of `chunk` bytes.
  static Bytes buffer_bytes(Bytes chunk) { return chunk + chunk / 64 + 256; }

  // These return false if the chunk is damaged. It has `size` bytes when decoded.

  // Leaves the chunk at the start of `to`.
  bool decode(const File& file, const StoredChunk& chunk, Bytes size, HostBytes to,
              HostBytes spare) const;

  // Passes over the whole chunk in fixed memory, and keeps only the bytes from `offset` on.
  bool stream(const File& file, const StoredChunk& chunk, Bytes size, Bytes offset,
              HostBytes to) const;

 private:
  struct Filter {
    H5Z_filter_t id;
    Bytes element;  // of a shuffle
  };

  std::vector<Filter> applied_to(const StoredChunk& chunk) const;

  std::vector<Filter> filters_;  // in the order in which they were applied
};

}  // namespace ladle::hdf5
