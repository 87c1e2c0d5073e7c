#pragma once

#include <map>
#include <optional>

#include "sort/output/groups.hpp"
#include "sort/output/row_counts.hpp"
#include "sort/runs/chunk_sorter.hpp"

namespace ladle::sort {

// The sorted table in the output file. All calls are collective.
class SortedOutput {
 public:
  // Lays the file out for `rows`, which are at most the problem's output_rows(), and may be none.
  SortedOutput(const Problem& problem, Index rows, const Plan& plan, const OutputBuffers& buffers,
               DeviceChunk& device, Staging& staging, JobContext& context);

  // Makes `chunk` this rank's next window of the sorted table, from row `begin` on.
  void attach(Chunk& chunk, Index begin);

  // After the last write. Fails unless the rows that left the sort are those that entered it, and
  // left in order. `resumed_digest` is that of the rows that entered in an earlier run.
  void check(Word resumed_digest);
  RowCounts finish();

 private:
  void lay_out();
  bool has_regions(const Column& column) const {
    return regions_.contains(&column.members().front());
  }
  DeviceBytes place_of(int index, Range rows) const;
  void write(int index, Range rows, ConstDeviceBytes sorted) const;
  void inspect(int column, Index window_rows, Range kept, ConstDeviceBytes sorted);
  void compress(const Column& column, Index rows, ConstDeviceBytes sorted);

  const Problem& problem_;
  Index rows_;
  DeviceChunk& device_;
  Staging& staging_;
  JobContext& context_;
  Appenders appenders_;
  std::map<const Column*, Region> regions_;  // of the columns that ranks write in place
  BoundaryCheck boundaries_;
  std::optional<Groups> groups_;
  Index kept_rows_ = 0;
};

}  // namespace ladle::sort
