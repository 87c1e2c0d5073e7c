#pragma once

#include <functional>

#include "framework/core/span.hpp"
#include "sort/join/records.hpp"
#include "sort/layers/spill.hpp"

namespace ladle::sort {

// A run is made by many threads, each from a lane of consecutive rows. So it may fill the memory,
// and its pieces, one for each partition, are as long as they can be.
struct RunShape {
  Index rows = 0;  // the most on any rank
  Index lanes = 1;
  Index lane_rows = 1;
  Index item_words = 0;
  Index partitions = 0;

  // A lane's index: where its items of each partition start in the run, and where the run ends.
  // No two lanes count in one cache line.
  static Index starts_for(Index partitions) { return round_up(partitions + 1, 32); }

  Index run_rows() const { return lanes * lane_rows; }
  Index runs() const { return ceil_div(rows, run_rows()); }
  Bytes item_bytes() const { return item_words * size_of<Word>; }
  Index run_starts() const { return lanes * starts_for(partitions); }
  Bytes index_bytes() const { return run_starts() * size_of<std::uint32_t>; }  // of a run
  Bytes bytes() const {
    return checked_add(checked_multiply(rows, item_bytes()),
                       checked_multiply(runs(), index_bytes()));
  }
};

struct RunBuffers {
  HostSpan<Word> words;  // a run's items twice, or their answers
  HostSpan<std::uint32_t> starts;
};

// One rank's records or keys, set aside in runs that are each ordered by partition. A run takes the
// same room whatever its keys are, so no skew can overfill anything.
class PartitionedRuns {
 public:
  // `rows` are this rank's.
  PartitionedRuns(const Spill& spill, const RunShape& shape, const RecordFormat& format, Range rows,
                  const RunBuffers& buffers, ThreadPool& threads)
      : spill_(spill),
        shape_(shape),
        format_(format),
        rows_(rows),
        buffers_(buffers),
        threads_(threads) {}

  Index runs() const { return ceil_div(rows_.size(), shape_.run_rows()); }
  Index first_item(Index run) const { return run * shape_.run_rows(); }
  Range rows_of(Index run) const {
    return shifted(chunk_of(rows_.size(), shape_.run_rows(), run), rows_.begin);
  }
  Index item_words() const { return shape_.item_words; }

  // `read` puts the items of some rows in a buffer, and returns the part that it filled. Items of
  // one partition keep their order.
  using Read = std::function<HostSpan<Word>(Range rows, HostSpan<Word> to)>;
  void write(Index run, const Read& read) const;

  // The items of a partition in a run, counted from the first run's first.
  Range piece_of(Index run, Index partition) const;
  void read(Range items, Word* to) const;

  // `answers` holds one for each item, in the items' order. `deliver` gets some rows, and what
  // gives their answers, which it must ask for in the rows' order.
  using Deliver = std::function<void(Range rows, const Records::AnswerFor&)>;
  void hand_out(Index run, const Spill& answers, const Deliver& deliver) const;

 private:
  Range rows_of(Index run, Index lane) const;
  HostSpan<std::uint32_t> starts_of(Index lane) const;
  Bytes index_of(Index run) const {
    return shape_.rows * shape_.item_bytes() + run * shape_.index_bytes();
  }
  void check_starts(Index run, HostSpan<const std::uint32_t> starts) const;
  void for_each_part(Bytes size, const std::function<void(Range)>& move) const;

  Spill spill_;
  RunShape shape_;
  RecordFormat format_;
  Range rows_;
  RunBuffers buffers_;
  ThreadPool& threads_;
};

// Walks through one partition's items in all the runs.
class PartitionCursor {
 public:
  PartitionCursor(const PartitionedRuns& runs, Index partition)
      : runs_(&runs), partition_(partition) {}

  bool at_end() const { return rest_.empty() && next_run_ == runs_->runs(); }

  // The pieces that hold the next `most` items, or all that are left.
  std::vector<Range> take(Index most);

 private:
  const PartitionedRuns* runs_;
  Index partition_;
  Index next_run_ = 0;
  Range rest_;
};

}  // namespace ladle::sort
