#pragma once

#include <string>
#include <vector>

#include "framework/checkpoint/scratch.hpp"
#include "framework/core/threads/thread_pool.hpp"

namespace ladle::sort {

// Scratch space, in stripes over several files: Linux lets one thread at a time write to a file,
// or free its pages.
class StripedFile {
 public:
  static constexpr Bytes stripe = 2 * MiB;

  StripedFile(Scratch& scratch, const std::string& name, Bytes size, ThreadPool& threads);

  void write(Bytes offset, ConstHostBytes bytes) const;
  void read(Bytes offset, HostBytes to) const;
  // After the last read. What the page cache still holds then never reaches the disk.
  void discard() const;

 private:
  template <class Visit>
  void for_each_stripe(Range extent, Visit visit) const;

  ThreadPool& threads_;
  std::vector<const File*> files_;
};

// Bytes that host threads write and read in small pieces, at once: the first in host memory and the
// rest in a file. Unlike a Store it is no checkpoint, so nothing is written twice.
class Spill {
 public:
  Spill() = default;
  Spill(HostBytes memory, const StripedFile* file, Bytes file_offset)
      : memory_(memory), file_(file), file_offset_(file_offset) {}

  // What lies from `offset` on.
  Spill from(Bytes offset) const;

  void write(Bytes offset, ConstHostBytes bytes) const;
  void read(Bytes offset, HostBytes to) const;

 private:
  HostBytes memory_;
  const StripedFile* file_ = nullptr;
  Bytes file_offset_ = 0;
};

// Some rows of a column in a spill. Each block of them has a checksum, which each read confirms.
class SpilledColumn {
 public:
  SpilledColumn(const Spill& spill, Range rows, Bytes row_bytes, Index block_rows)
      : spill_(spill), rows_(rows), row_bytes_(row_bytes), block_rows_(block_rows) {}

  static Bytes size_for(Index rows, Bytes row_bytes, Index block_rows);

  // They must be whole blocks, but for the column's last.
  void write(Range rows, ConstHostBytes values) const;
  void read(Range rows, HostBytes to) const;

 private:
  Bytes offset_of(Index row) const { return size_for(row - rows_.begin, row_bytes_, block_rows_); }

  Spill spill_;
  Range rows_;
  Bytes row_bytes_;
  Index block_rows_;
};

}  // namespace ladle::sort
