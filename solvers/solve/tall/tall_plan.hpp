#pragma once

#include "solvers/kernels/cpu/host_svd.hpp"
#include "solvers/solve/common_memory.hpp"

// Least squares for a matrix M that is better cut into rows than into columns. Each rank reduces
// its rows, a chunk at a time, and the ranks then join what they have into the R of M = Q R. Q is
// never kept.
namespace ladle::solvers {

// When a rank's chunks come to its device.
enum class Reading {
  in_turn,  // each straight into the stack, once the one before is done with
  ahead,    // each while the one before is worked on
  once      // likewise, and they stay
};

struct TallPlan {
  StagingSizes staging;
  Index width = 1;          // of a panel
  Index chunk_rows = 0;     // that are folded at once: at least as many as M has columns
  Index block_columns = 0;  // of right-hand sides; reflections factor M once for each block
  Reading reading = Reading::in_turn;
  Index read_rows = chunk_rows;  // that are read at once
  Index stored_rows = 0;         // beside the stack
  bool transposes = false;       // rows land as they lie in the file, and the device turns them
  bool tries_gram = false;       // R may come from Cholesky of M^H M
  Index partial_sums = 0;        // scalars, for TallKernels
  // For `rank_tolerance`, the workspace of the device's library. Without it the host does the SVD.
  std::optional<Footprint> library = std::nullopt;
  bool saves = false;       // the first pass over M has checkpoints
  double scratch_rate = 0;  // in bytes a second, for those

  Index stack_rows(const Problem& problem) const { return problem.order() + chunk_rows; }
  // Where b stays, its residual needs columns of its own.
  Index stored_columns(const Problem& problem) const {
    return problem.order() + (reading == Reading::once ? 2 : 1) * block_columns;
  }
  LibraryCall svd_call(const Problem& problem) const {
    return {Routine::gesvd, problem.type, problem.order(), problem.order(), stack_rows(problem)};
  }
};

struct SvdMemory {
  SvdMemory(Workspace& memory, const Problem& problem, const TallPlan& plan) {
    const Index n = problem.order();
    const Bytes scalar = problem.scalar_bytes();
    values = memory.host.take(n * scalar);
    if (plan.library) {
      library.emplace(memory, n, *plan.library);
    } else {
      vectors = memory.host.take(checked_multiply(n, 2 * n * scalar));
      work = memory.host.take(host_svd_workspace(problem.type, std::min(n, largest_host_svd)));
    }
    if (problem.wide()) {
      const Index columns = std::min(plan.block_columns, problem.nrhs);
      long_blocks = memory.host.take(checked_multiply(problem.columns, 2 * columns * scalar));
    }
  }

  HostBytes values;
  std::optional<LibraryMemory> library;
  HostBytes vectors;
  HostBytes work;
  HostBytes long_blocks;  // a wide matrix's x, and as much to write it with
};

struct TallMemory {
  static constexpr Index blocks = 3;  // x, A^H r, and what rounding took from its sum

  TallMemory(Workspace& memory, const Problem& problem, const TallPlan& plan)
      : common(memory, problem, plan.staging, plan.stack_rows(problem)) {
    const Index n = problem.order();
    const Bytes scalar = problem.scalar_bytes();
    const Bytes row = (n + plan.block_columns) * scalar;
    const Bytes block = n * plan.block_columns * scalar;
    stack = memory.device.take(checked_multiply(plan.stack_rows(problem), row));
    store = memory.device.take(
        checked_multiply(plan.stored_rows, plan.stored_columns(problem) * scalar));
    landing =
        memory.device.take(plan.transposes ? checked_multiply(plan.read_rows, 2 * n * scalar) : 0);
    partial_sums = memory.device.take(plan.partial_sums * scalar);
    footer = memory.device.take(footer_rows(Method::qr, plan.width) * plan.width * scalar);
    work = memory.device.take(plan.width * row);
    device_blocks = memory.device.take(2 * block);
    messages = memory.host.take(plan.staging.messages);
    host_blocks = memory.host.take((blocks + (problem.wide() ? 2 : 0)) * block);
    if (problem.rank_tolerance) svd.emplace(memory, problem, plan);
    saved_bytes = common.norms.gathered().size() + checked_multiply(n, row);
  }

  CommonMemory common;
  DeviceBytes stack;    // [R c] above a chunk of [M b]
  DeviceBytes store;    // chunks that are not in the stack
  DeviceBytes landing;  // two chunks, transposed
  DeviceBytes partial_sums;
  DeviceBytes footer;
  DeviceBytes work;
  DeviceBytes device_blocks;  // x and A^H r
  HostBytes messages;
  HostBytes host_blocks;  // for a wide matrix also b, and the y of x = A^H y
  std::optional<SvdMemory> svd;
  Bytes saved_bytes = 0;  // of a checkpoint: the norms and [R c]
};

}  // namespace ladle::solvers
