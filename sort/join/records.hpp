#pragma once

#include <atomic>
#include <functional>

#include "sort/join/join.hpp"
#include "sort/kernels/rowwise/hash_table.hpp"
#include "sort/layers/spill.hpp"

namespace ladle::sort {

// Makes records of their rows and keys of ours, and columns of the answers. Any number of threads
// may use it.
class Records {
 public:
  // `columns` are for those that the join brings, and its row column if it needs that.
  Records(const Join& join, const RecordFormat& format, const TableSource& ours,
          const std::vector<SpilledColumn>& columns, Index block_rows, ReadContext& reads)
      : join_(join),
        format_(format),
        ours_(ours),
        columns_(columns),
        block_rows_(block_rows),
        reads_(reads) {}

  // These leave out the rows that can match nothing, and return the part of `to` that they filled.
  HostSpan<Word> read_theirs(Range rows, HostSpan<Word> to);
  HostSpan<Word> read_ours(Range rows, HostSpan<Word> to) const;
  // A key for each row, whatever it is; and the same with a seal after each.
  void read_all_ours(Range rows, HostSpan<Word> to) const;
  void read_sealed(Range rows, HostSpan<Word> to) const;

  // Fills whole blocks of the columns. It reads our keys again, and fails the check unless each
  // answer is sound for its row's. So nothing in between can join a row wrongly, unnoticed.
  using AnswerFor = std::function<const Word*(Index row, Word key_hash)>;
  void deliver(Range rows, const AnswerFor& answer_for);

  // So far.
  Index theirs_read() const { return theirs_read_; }
  Index unmatched() const { return unmatched_; }
  Index first_unmatched() const { return static_cast<Index>(first_unmatched_.number()); }

 private:
  // Of some of our rows.
  struct Keys {
    std::vector<Word> words;
    std::vector<std::uint8_t> matchable;
    std::vector<std::uint8_t> dropped;  // by an earlier join
  };

  Bytes stretch_bytes(JoinKeys::Side side) const;
  void read_keys(Range rows, Keys& keys) const;
  void write_columns(Range rows, const std::vector<const Word*>& answers) const;

  const Join& join_;
  RecordFormat format_;
  const TableSource& ours_;
  const std::vector<SpilledColumn>& columns_;
  Index block_rows_;
  ReadContext& reads_;
  std::atomic<Index> theirs_read_ = 0;
  std::atomic<Index> unmatched_ = 0;
  Least first_unmatched_{};
};

}  // namespace ladle::sort
