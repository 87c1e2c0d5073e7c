#pragma once

#include "sort/join/join.hpp"
#include "sort/join/partitions.hpp"

namespace ladle::sort {

// The sizes of a join by value, on every rank.
struct LookupPlan {
  // As large as is useful in `room`, or as small as it gets.
  LookupPlan(const Join& join, Index our_rows, const Resources& resources, const Footprint& room);

  // Otherwise each rank holds all of the other table, and nothing is sent or set aside.
  bool is_partitioned() const { return format.partitions > 1; }

  Bytes answers_offset() const { return theirs.bytes() + ours.bytes(); }
  Bytes spill_bytes() const;  // for the runs and the answers, while it works
  // Less the time of the files that it reads and sets aside.
  double seconds(const Join& join, const Resources& resources, bool is_resident) const;

  RecordFormat format;
  int ranks = 1;
  Index our_share = 0;
  Index slots = 0;
  Index batch_rows = 0;  // on the device at once; a multiple of the ranks, and of a block if whole
  Index block_rows = 1;

  RunShape theirs;
  RunShape ours;
  Index run_words = 0;  // of the buffer that both are made in

 private:
  void size_runs(Index their_share, int threads, Bytes room);
};

// The rows in a block of the columns that the join fills, and the bytes that `rows` of them take.
Index block_rows_of(const Join& join);
std::vector<Bytes> answer_columns(const Join& join);  // their rows' bytes
Bytes answer_bytes(const Join& join, Index rows);

// The most that must pass through the ring in one piece.
Bytes widest_transfer(const Join& join);
Bytes widest_record(const Join& join);  // of those, where the table is resident

// What the loops over a hash table count.
struct LookupCounts {
  Word claimed;
  Word filled;
  Word audited;
  Least repeated;
  Least homeless;
  Word unlinked;
  Least first_unlinked;
  Least unsealed;
};

struct LookupBuffers {
  LookupBuffers(Workspace& memory, const LookupPlan& plan);

  HashTable hash_table(const LookupPlan& plan) const {
    return {plan.format, 0, plan.slots, records.data(), claims.data()};
  }

  DeviceSpan<LookupCounts> counts;
  DeviceSpan<Word> records;
  DeviceSpan<std::uint32_t> claims;
  DeviceSpan<Word> batch;  // of records, or of keys and then their answers
  DeviceSpan<std::uint32_t> batch_slots;

  // While runs are partitioned, and while their answers are delivered.
  RunBuffers run;
  // In between, in the same memory. Each is like `batch`; a lone rank needs neither.
  HostSpan<Word> sent;
  HostSpan<Word> received;
};

}  // namespace ladle::sort
