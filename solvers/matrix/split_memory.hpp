#pragma once

#include <cstdint>

#include "framework/memory/arena.hpp"

namespace ladle::solvers {

// How much of a product C += A B is split into half-precision numbers at once. Larger products go
// in pieces. By default there is no room, and products are plain.
struct SplitShape {
  // The tensor cores truncate as they add, so their error grows in proportion to the depth.
  static constexpr Index deepest = 1024;
  static constexpr Index depth_step = 8;  // they read 16 bytes at a time
  static constexpr Index line_step = 64;
  static constexpr Index tallest_tile = 65536;

  Index rows = 0;     // of A
  Index columns = 0;  // of B
  Index depth = 0;
  bool complex = false;

  // For products of up to m x k and k x n. More columns at once are no faster.
  static SplitShape of(Index m, Index n, Index k, bool complex) {
    const Index depth = std::min(k, deepest);
    return {m, std::min(n, 8 * depth), depth, complex};
  }

  bool empty() const { return depth == 0; }
  Index parts() const { return complex ? 2 : 1; }
  // Of C, in one call of the library. That takes milliseconds, so the calls' own cost is small.
  Index tile_entries() const { return std::min(rows, tallest_tile) * std::min(columns, 2 * depth); }
};

// The tensor cores' gemm keeps every multiprocessor until it ends, whatever else waits. So it may
// be told to leave some to another stream, for as long as so many entries of real products take.
struct Spare {
  Index multiprocessors = 0;
  Index entries = 0;
};

// The workspace of split products. One stream uses it at a time.
struct SplitMemory {
  struct Operand {
    DeviceSpan<std::uint16_t> halves;
    DeviceSpan<int> exponents;
  };
  static constexpr Index summary_ints = 2;

  SplitMemory() = default;
  SplitMemory(Workspace& memory, const SplitShape& room) : shape(room) {
    if (shape.empty()) return;
    const Index line = 3 * shape.parts() * round_up(shape.depth, SplitShape::depth_step);
    const auto take = [&](Index real_lines, Index exponents) -> Operand {
      return {memory.device.take<std::uint16_t>(line * round_up(real_lines, SplitShape::line_step)),
              memory.device.take<int>(summary_ints + exponents)};
    };
    left = take(shape.parts() * shape.rows, shape.rows + shape.depth);
    right = take(shape.columns, shape.columns);
    stash = memory.device.take<float>(shape.parts() * shape.tile_entries());
    factors = memory.device.take<float>(2);
  }

  SplitShape shape;
  Spare spare;  // for the first products of each Products
  Operand left;
  Operand right;
  DeviceSpan<float> stash;    // for a tile of C
  DeviceSpan<float> factors;  // gemm's alpha and beta
};

}  // namespace ladle::solvers
