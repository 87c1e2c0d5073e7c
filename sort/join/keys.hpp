#pragma once

#include <array>

#include "sort/layers/dates.hpp"
#include "sort/layers/plain.hpp"

namespace ladle::sort {

// The keys of a join by value, as words that are equal just where the two tables' values are.
class JoinKeys {
 public:
  enum Side { ours, theirs };

  // Fails, with a message that `origin` starts, if their values cannot be compared.
  void add(const std::string& origin, const Schema& our_schema, const Variable& our_key,
           const Schema& their_schema, const Variable& their_key);

  bool empty() const { return pairs_.empty(); }
  Index words() const { return words_; }
  Bytes row_bytes(Side side) const;  // that are read

  // Puts each row's key at a multiple of `stride` words, and clears `matchable` for those that can
  // match nothing.
  void read(Side side, const TableSource& table, Range rows, Word* to, Index stride,
            std::vector<std::uint8_t>& matchable, ReadContext& context) const;

  // "ID = 41"
  std::string describe(Side side, const TableSource& table, Index row, ReadContext& context) const;

 private:
  // What both sides' values are turned into. One that it cannot hold is on one side alone.
  enum class Domain { unsigned_integer, signed_integer, number, text };

  struct Pair {
    std::array<std::string, 2> names;
    std::array<PlainValues, 2> values;
    std::array<TimeScale, 2> scales;
    Domain domain;
    Index words;
  };

  static bool encode(const Pair& pair, Side side, const Load& load, Index row, Word* to);

  std::vector<Pair> pairs_;
  Index words_ = 0;
};

}  // namespace ladle::sort
