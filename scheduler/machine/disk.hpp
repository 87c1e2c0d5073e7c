#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "framework/io/file.hpp"

namespace ladle::scheduler {

// The file system that holds a folder, or will once the folder is made.
struct Disk {
  Path folder;  // the nearest that exists
  std::uint64_t device = 0;
  Bytes free = 0;
  bool networked = false;  // other hosts draw on the same space
  bool in_memory = false;
};

Disk disk_of(const Path& folder);

// The disk space that a file takes, or the files in a folder. 0 if there is none.
Bytes space_taken(const Path& path);

// Replaces a small file in one step, so that readers see the old text or the new. Creates missing
// folders. A device or a pipe is just written to.
void replace_file(const Path& path, const std::string& text);

// The first `most` bytes of a regular file, or nothing if it cannot be read.
std::optional<std::string> read_start(const Path& path, Bytes most);

}  // namespace ladle::scheduler
