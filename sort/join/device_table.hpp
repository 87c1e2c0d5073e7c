#pragma once

#include <functional>

#include "sort/join/lookup_plan.hpp"
#include "sort/kernels/row_kernels.hpp"

namespace ladle::sort {

// A join's hash table on the device. It holds one partition at a time.
class DeviceTable {
 public:
  // These get some of a batch's items, on many threads at once.
  using Fill = std::function<void(Range items, HostSpan<Word> to)>;
  using Drain = std::function<void(Range items, HostSpan<const Word> from)>;

  DeviceTable(const LookupPlan& plan, const LookupBuffers& buffers, Device& device,
              Staging& staging);

  void clear(Index partition);
  void insert(Index count, const Fill& records);
  // The answers come in multiples of `granule`, but for the last.
  void look_up(Index count, const Fill& keys, Index granule, const Drain& answers);
  // In place of that, for a table that stays.
  void link(Range rows, const Fill& sealed_keys, DeviceSpan<Word> links);

  // After a partition's last look-up. Counts the records that are still sound and can be found.
  void audit();
  LookupCounts counts();

 private:
  void upload(DeviceSpan<Word> to, Index item_words, const Fill& fill);
  void run(const RowLoop& loop, Index items, Word* count);

  const LookupBuffers& buffers_;
  Staging& staging_;
  HashTable table_;
  std::unique_ptr<RowKernels> kernels_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace ladle::sort
