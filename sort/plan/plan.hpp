#pragma once

#include "framework/checkpoint/store.hpp"
#include "framework/job/job.hpp"
#include "sort/kernels/kernels.hpp"
#include "sort/plan/problem.hpp"

namespace ladle::sort {

// All the sizes of one way to sort. They are the same on every rank.
struct Plan {
  enum class Kind {
    one_chunk,  // the whole table is sorted at once, and nothing is stored
    in_order,   // there is no key, so chunks go straight to the output
    runs,       // chunks are sorted into runs, and the runs merged
    top,        // as runs, but of only those rows that may be among the first `limit`
  };

  Kind kind = Kind::one_chunk;
  int ranks = 1;
  int threads = 1;
  Index share = 0;       // the most rows that a rank reads
  Index chunk_rows = 0;  // in a first run, and in a window of a merge

  // Before the ranks merge with each other, each may merge its own runs, `fan_in` at a time. Top
  // rows are merged whenever they fill the store or make that many runs.
  int local_passes = 0;
  Index fan_in = 1;

  Index stored_rows = 0;  // in each half of the store; only a rank's own merges need two
  StoreShape store;
  Bytes saved_top_bytes = 0;  // on disk, for checkpoints of top rows
  std::optional<double> checkpoint_every;
  double scratch_rate = 0;

  Tuning tuning;
  Bytes workspace_bytes = 0;
  RingShape ring;
  Bytes decode_bytes = 0;
  Index key_block_rows = 0;  // that a search for a cut reads at once
  Bytes message_bytes = 0;   // to and from each other rank in one round of an exchange
  Bytes channel_bytes = 0;   // in place of those, where runs go from device to device
  Bytes file_chunk_bytes = 0;
  Bytes batch_bytes = 0;  // of a file's chunks, that are made and deflated at once
  Bytes piece_bytes = 0;  // of groups' pieces, that are brought from the device at once
  int deflate_threads = 1;

  // The same plan where no rank turns out to have over `rows`. Its runs may then lie further in.
  Plan for_share(Index rows) const;

  bool has_runs() const { return kind == Kind::runs || kind == Kind::top; }
  // The length of the runs after `passes` local passes.
  Index run_rows(int passes) const;
  Index runs(int passes) const { return ceil_div(stored_rows, run_rows(passes)); }
  // The most that a rank brings to the last merge.
  Index last_runs() const { return kind == Kind::top ? fan_in : runs(local_passes); }
  // The most searches that a rank makes at once: one for each cut in each of its runs.
  Index searches() const;

  Chunking chunking_of(const DatasetSpec& dataset, bool gzip) const;
  // All that decides where data lies in the store.
  std::string signature() const;
};

}  // namespace ladle::sort
