#pragma once

#include <functional>

#include "framework/core/threads/background.hpp"
#include "sort/runs/device_chunk.hpp"

namespace ladle::sort {

// Rows that are sorted together on the device: a first run, or a window of a merge.
struct Chunk {
  Index rows = 0;
  bool is_input = false;  // its rows enter the sort here

  // Fills `to` with a column of the unsorted rows.
  std::function<void(int column, DeviceBytes to)> load;

  // Optional. Called once the keys are sorted: how many of the first rows stay in the sort. The
  // rest leave it, for the output or to be dropped. Without it, all stay.
  std::function<Index()> count_staying;

  // Gets each sorted column, on another thread, while the next column or chunk loads.
  std::function<void(int column, ConstDeviceBytes sorted)> write;

  // Optional. Gets each sorted column on the caller's thread, where it may talk to other ranks.
  // When it gets the first, all key columns are sorted.
  std::function<void(int column, ConstDeviceBytes sorted)> inspect;

  // Optional. Where on the device a column lies already, and where it is to end up sorted, if
  // anywhere. The sort may then work there, which spares the load and the write a copy.
  std::function<ConstDeviceBytes(int column)> find;
  std::function<DeviceBytes(int column)> place;
};

// The one step of every pass: sorts a chunk stably, a column at a time, and keeps the checksums of
// the rows that enter and leave the sort.
class ChunkSorter {
 public:
  ChunkSorter(const Problem& problem, DeviceChunk& device, JobLog& log)
      : problem_(problem), device_(device), log_(log) {}

  // Returns while the last writes are still under way.
  void sort(const Chunk& chunk);

  // Runs `work` after the writes so far.
  void after_writes(std::function<void()> work) { writes_.submit(std::move(work)); }
  void finish_writes() { writes_.finish(); }

 private:
  ConstDeviceBytes load(const Chunk& chunk, int column);
  Range find_leaving(const Chunk& chunk);
  void carry_payload(const Chunk& chunk, Range leaving, int column);
  Background::Ticket write(const Chunk& chunk, int column);

  const Problem& problem_;
  DeviceChunk& device_;
  JobLog& log_;
  std::array<Background::Ticket, 2> payload_written_;
  Background writes_;
};

}  // namespace ladle::sort
