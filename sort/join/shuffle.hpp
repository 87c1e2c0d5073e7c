#pragma once

#include "sort/join/lookup_plan.hpp"

namespace ladle::sort {

// Brings each rank the items of its partition in one round, from all ranks' runs, a batch at a
// time. All calls are collective.
class Shuffle {
 public:
  Shuffle(const PartitionedRuns& runs, Index round, const LookupPlan& plan,
          const LookupBuffers& buffers, JobContext& context);

  // Receives the next batch, which may be empty here. False once no rank has any more to send.
  bool advance();

  Index count() const { return received_starts_.back(); }
  // Some of the batch's items. Any number of threads may call it, and answer().
  void read(Range items, HostSpan<Word> to) const;

  // For a batch of keys. Each answer goes to its key's own place in `to`, on its key's rank: this
  // rank's at once, and the others' when all have been given.
  void answer(const Spill& to, Range items, HostSpan<const Word> answers) const;
  void return_answers(const Spill& to);

 private:
  struct Piece {
    Range items;
    Index place;  // among the items that are sent; or for this rank's own, that are received
  };

  // Calls visit(items, stored) for parts of some received `items`. `stored` is where a part lies in
  // this rank's runs, which only its own do.
  void for_each_part(Range items,
                     const std::function<void(Range, std::optional<Index>)>& visit) const;
  HostSpan<Word> answers_in(HostSpan<Word> box) const;
  void trade(HostSpan<Word> from, const std::vector<Index>& from_starts, HostSpan<Word> to,
             const std::vector<Index>& to_starts, Index words);

  const PartitionedRuns& runs_;
  const LookupPlan& plan_;
  const LookupBuffers& buffers_;
  Comm& comm_;
  ThreadPool& threads_;
  std::vector<PartitionCursor> cursors_;  // for each rank
  std::vector<Piece> sent_;
  std::vector<Piece> own_;          // which go from the runs to the device, and pass no buffer here
  std::vector<Index> sent_starts_;  // of each rank's items, and their total
  std::vector<Index> received_starts_;
};

}  // namespace ladle::sort
