#include "sort/steps/selection.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace ladle::sort {

Selection::Block Selection::Block::of(ConstHostBytes flags) {
  Block block{};
  for (Index row = 0; row < flags.size(); row += 8) {
    const Index rest = flags.size() - row;
    const Word eight =
        rest >= 8 ? load_bits(&flags[row], 8) : load_bits(&flags[row], static_cast<int>(rest));
    // The product gathers each byte's lowest bit in the top byte.
    block.bits[row / 64] |= (eight * 0x0102'0408'1020'4080 >> 56) << row % 64;
  }
  for (const Word bits : block.bits) block.kept_before += std::popcount(bits);
  return block;
}

Bytes Selection::size_for(Index rows) {
  return SpilledColumn::size_for(ceil_div(rows, block_rows), size_of<Block>, 1);
}

Selection::Selection(const Spill& spill, Range rows)
    : first_row_(rows.begin),
      blocks_(spill, {0, ceil_div(rows.size(), block_rows)}, size_of<Block>, 1) {}

void Selection::append(HostSpan<Block> blocks, ThreadPool& threads) {
  constexpr Index blocks_at_once = 1024;
  for (Block& block : blocks) {
    const Index own = std::exchange(block.kept_before, kept_);
    kept_ += own;
  }
  threads.for_each(ceil_div(blocks.size(), blocks_at_once), [&](Index index) {
    const Range part = chunk_of(blocks.size(), blocks_at_once, index);
    blocks_.write(shifted(part, block_count_), blocks.subspan(part).bytes());
  });
  block_count_ += blocks.size();
}

void Selection::read(Index first, HostSpan<Block> to) const {
  blocks_.read({first, first + to.size()}, to.bytes());
}

void Selection::number_rows(Index first, HostSpan<Index> to) const {
  constexpr Index blocks_at_once = 128;
  if (to.empty()) return;
  LADLE_ASSERT(first >= 0 && first + to.size() <= kept_);
  std::vector<Block> blocks(1);
  Index next = largest_that(0, block_count_ - 1, [&](Index index) {
    read(index, blocks);
    return blocks[0].kept_before <= first;
  });
  for (Index place = -1; place < to.size(); next += std::ssize(blocks)) {
    LADLE_ASSERT(next < block_count_);
    blocks.resize(std::min(blocks_at_once, block_count_ - next));
    read(next, blocks);
    place = blocks[0].kept_before - first;
    Index row = first_row_ + next * block_rows;
    for (const Block& block : blocks) {
      for (Word bits : block.bits) {
        for (; bits != 0 && place < to.size(); bits &= bits - 1, ++place) {
          if (place >= 0) to[place] = row + std::countr_zero(bits);
        }
        row += 64;
      }
    }
  }
}

}  // namespace ladle::sort
