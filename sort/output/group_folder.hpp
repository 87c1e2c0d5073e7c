#pragma once

#include <vector>

#include "framework/core/span.hpp"
#include "sort/output/piece_reader.hpp"
#include "sort/plan/group_results.hpp"

namespace ladle::sort {

// Folds the pieces of a group into its row of one result. What is folded so far has the form of a
// piece's partials, followed by a checksum of the pieces that went into it.
class GroupFolder {
 public:
  // What the groups that it finished have shown.
  struct Findings {
    Index rows = 0;
    Word pieces = 0;  // the sum of their digests
    Index overflows = 0;
    Index missing_sums = 0;  // of integers

    void add(const Findings& more) {
      rows += more.rows;
      pieces += more.pieces;
      overflows += more.overflows;
      missing_sums += more.missing_sums;
    }
  };

  explicit GroupFolder(const GroupResult& result);

  Bytes row_bytes() const { return std::ssize(empty_row_); }
  Bytes partial_bytes() const { return partial_bytes_; }
  Bytes folded_bytes() const { return partial_bytes_ > 0 ? partial_bytes_ + size_of<Word> : 0; }
  const Findings& findings() const { return findings_; }

  // Starts afresh with a piece that opens a group.
  void fold(std::byte* folded, const PieceReader& piece) const;

  // Writes the group that has these `rows` of the output, and in a range this `key`.
  // `folded` is not read if it has no rows.
  void finish(const std::byte* folded, Range rows, Index key, std::byte* to);

 private:
  void add(std::byte* folded, const std::byte* partials) const;
  void finish_aggregate(const std::byte* folded, Index rows, std::byte* to);
  Word total(const Sum& sum, bool is_missing);
  Word mean(const Sum& sum, bool is_missing, Index rows) const;

  const GroupResult& result_;
  Aggregate aggregate_;
  Bytes partial_bytes_;
  std::vector<std::byte> empty_row_;
  Findings findings_;
};

}  // namespace ladle::sort
