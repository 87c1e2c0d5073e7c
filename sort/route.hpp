#pragma once

#include <array>

#include "sort/key_code.hpp"

namespace ladle::sort {

inline constexpr int radix_bits = 8;  // in one pass of the radix sort

// What a sorted random sample of a chunk's words shows.
struct SampleShape {
  static constexpr int slices = 32;

  Word varying = 0;          // the bits that are not the same in all
  Word narrowest_slice = 0;  // the least range of words that holds a 32nd of the sample
  // [b]: the neighbours that differ in the lowest b bits and no higher.
  std::array<unsigned, 65> neighbours_apart{};
};

// A radix sort orders the words by the bits [low_bit, high_bit). Unless it covers all that vary,
// that leaves buckets, which are then sorted as tiles in shared memory.
struct Route {
  int low_bit = 0;
  int high_bit = 0;
  bool tiled = false;
};

Route plain_route(Word varying);

// The route with the fewest passes whose buckets, by the sample, fit a tile.
Route choose_route(const SampleShape& shape, Index sample_size, Index rows, Index tile_rows);

}  // namespace ladle::sort
