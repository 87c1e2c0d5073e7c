#pragma once

#include <array>
#include <functional>

#include "sort/plan/buffers.hpp"

namespace ladle::sort {

// The checksums of the rows that have entered the sort, and of those that have left it.
enum class Counter { entered, left };

// One chunk's columns on the device, and the kernels that work on them.
class DeviceChunk {
 public:
  DeviceChunk(const Problem& problem, const ChunkBuffers& buffers, const Tuning& tuning,
              Device& device, Staging& staging);

  // Each key column has its own place. The others pass through one, and come out in two by turns.
  DeviceBytes unsorted(int column, Index rows) const;
  DeviceBytes sorted(int column, Index rows) const;

  // For the next chunk, as in Chunk. A column that is found is read there, and never written.
  void work_in_place(const std::function<ConstDeviceBytes(int)>& find,
                     const std::function<DeviceBytes(int)>& place);
  bool is_found(int column) const { return !found_[column].empty(); }
  ConstDeviceBytes given(int column, Index rows) const {
    return is_found(column) ? found_[column] : unsorted(column, rows);
  }

  // These are queued. The keys are sorted first, and their order then serves each other column.
  void sort_keys(Index rows);
  void gather(int column, Index rows);
  void count_disorders(Index rows) { compare_neighbours(sorted_layouts_, rows); }
  // Each column of the rows must pass in turn.
  void digest(Counter counter, int column, ConstDeviceBytes values, Range rows);
  void synchronize() { stream_->synchronize(); }

  Word checksum(Counter counter) const { return checksums_[static_cast<int>(counter)]; }
  Word disorders();

  // The rest is for a chunk whose keys are sorted, and waits for its results.
  const Code& code_of(Index row, RowEncoder& encoder);
  // The pieces of groups in the chunk's first rows, which are `rows` of the output.
  DeviceSpan<const Piece> find_pieces(Range rows);
  // A partial result for each piece. The keys of a range last while the others come and go.
  ConstDeviceBytes reduce(const GroupResult& result, DeviceSpan<const Piece> pieces, Index rows);

 private:
  void lay_out_keys();
  void find_order(Index rows);
  void compare_neighbours(const std::vector<WordLayout>& layouts, Index rows);
  WordBuffers word_buffers(Index rows, DeviceSpan<Row> order) const;
  Bytes row_bytes(int column) const { return problem_.columns[column].row_bytes; }

  const Problem& problem_;
  const ChunkBuffers& buffers_;
  Staging& staging_;
  std::unique_ptr<Kernels> kernels_;
  std::unique_ptr<Stream> stream_;
  Policy policy_;
  std::vector<ConstDeviceBytes> found_;
  std::vector<DeviceBytes> placed_;
  std::vector<WordLayout> unsorted_layouts_;
  std::vector<WordLayout> sorted_layouts_;
  std::vector<WordLayout> group_layouts_;
  std::array<Word, 2> checksums_{};
};

}  // namespace ladle::sort
