#pragma once

#include <cuda_runtime_api.h>

#include "sort/kernels/kernels.hpp"

namespace ladle::sort::cuda {

// The chunk sort: radix passes over the leading bits until the buckets fit shared memory, then one
// pass that finishes each bucket there. A sample says how many passes that takes, or that a plain
// radix sort of the bits that vary is cheaper, and which words are so frequent that counting them
// is.
class WordSorter {
 public:
  WordSorter(const DeviceInfo& device, const Tuning& tuning);

  Bytes workspace_bytes(Index rows, int word_bytes, bool with_order) const;
  Index tile_rows() const;
  // If they are `given`, the unsorted words are read from there, and left as they are.
  DeviceBytes sort(const WordBuffers& buffers, Arena<Space::device>& workspace, cudaStream_t stream,
                   const std::byte* given = nullptr) const;

 private:
  Tuning tuning_;
  int multiprocessors_;
};

}  // namespace ladle::sort::cuda
