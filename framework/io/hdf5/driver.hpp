#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "framework/io/file.hpp"
#include "framework/io/hdf5/library.hpp"

// The library reaches the disk through Ladle's own file driver, which
// - takes no locks, so inputs open on any file system, and while others have them open;
// - reports failures in File's words, at File's fault points;
// - hides a failed write from the library, which cannot close a file after one, and then crashes
//   at exit. The next check() throws it instead.
// Every function here needs a Session.
namespace ladle::hdf5 {

Id open_file(const Path& path);

// Starts an HDF5 file in `file`, which is empty.
Id create_file(const std::shared_ptr<const File>& file, hid_t creation);

struct StoredChunk {
  Range extent;                       // in the dataset's file
  std::uint32_t skipped_filters = 0;  // a bit for each
};

// Where the chunk that starts at `origin` lies. Nothing if it was never written, or is not found.
std::optional<StoredChunk> locate_chunk(hid_t dataset, const Shape& origin);

}  // namespace ladle::hdf5
