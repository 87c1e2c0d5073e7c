#pragma once

#include "solvers/kernels/kernels.hpp"
#include "solvers/multiply/product.hpp"

namespace ladle::solvers::multiply {

// C is made a block at a time, and each block in steps along k. Files lie row by row, so the device
// works on the transposes: C^T = B^T A^T. Below a tile of B^T lie the probes' combinations of its
// rows, and so below a block of C^T what the same combinations of its rows should be.
struct Plan {
  RingShape ring;
  Bytes decode = 0;
  Index rows = 1;  // of a block of C
  Index columns = 1;
  Index depth = 1;      // of a step
  Index tile_rows = 1;  // of a tile of A, which is all of a step unless kernels are fused
  Index tile_depth = 1;
  bool keeps_b = false;       // its columns stay on the device while the blocks below them are made
  bool splits_depth = false;  // C is one block, and each rank has a share of k

  Index blocks(const Product& product) const {
    const Index down = ceil_div(product.m, rows);
    return product.mirror ? down * (down + 1) / 2 : down * ceil_div(product.n, columns);
  }

  // Long columns are aligned for gemm, and short ones dense.
  static Index stride(Index length) { return length < 256 ? length : round_up(length, 16); }
};

// The columns of a table that has a row for each row of A: its Statistics, and then this.
inline constexpr Index fused_norm = statistics;

// A block of C, and what its check needs.
struct BlockMemory {
  DeviceBytes values;
  DeviceSpan<double> norms;  // the tables of A and of B
};

struct Memory {
  Memory(Workspace& memory, const Product& product, const Plan& plan);

  HostBytes ring;
  HostBytes decode;
  HostBytes messages;
  HostSpan<double> norms;  // of the block that is being written
  DeviceBytes leaves;
  DeviceBytes probe_vectors;
  DeviceSpan<double> norms_of_b;  // the Statistics of a step's rows, added up over the steps
  DeviceBytes a_tiles[2];
  DeviceBytes b_tiles[2];  // or the first has all that is kept
  BlockMemory blocks[2];
  DeviceBytes mirrored;
};

// The fastest plan that fits, or else the smallest.
Plan make_plan(const Product& product, const Resources& resources);

Footprint footprint(const Product& product, const Plan& plan);
double predict_seconds(const Product& product, const Plan& plan, const Resources& resources);

}  // namespace ladle::solvers::multiply
