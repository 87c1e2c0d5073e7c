#pragma once

#include <array>

#include "sort/keys/key_code.hpp"
#include "sort/layers/spill.hpp"

namespace ladle::sort {

// Which of one rank's rows are kept: a bit for each, in blocks that count the kept rows before
// them.
class Selection {
 public:
  struct Block {
    Index kept_before;
    std::array<Word, 16> bits;

    // From a byte for each of its rows, which is 0 or 1. `kept_before` then counts its own.
    static Block of(ConstHostBytes flags);
  };
  static constexpr Index block_rows = 1024;

  static Bytes size_for(Index rows);

  Selection(const Spill& spill, Range rows);

  Index kept() const { return kept_; }

  // The next blocks, whose `kept_before` it sets.
  void append(HostSpan<Block> blocks, ThreadPool& threads);

  // The numbers of the kept rows, from the `first` of those on. Any number of threads may call it.
  void number_rows(Index first, HostSpan<Index> to) const;

 private:
  void read(Index first, HostSpan<Block> to) const;

  Index first_row_;
  SpilledColumn blocks_;
  Index block_count_ = 0;
  Index kept_ = 0;
};

}  // namespace ladle::sort
