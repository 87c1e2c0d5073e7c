#pragma once

#include "solvers/sweep/layout.hpp"
#include "solvers/workbench.hpp"

namespace ladle::solvers {

// How a job that goes through the sweep uses its memory.
struct SweepPlan {
  SweepLayout layout;
  Conduits conduits;
  Index block_columns = 0;    // of right-hand sides that are solved for at once
  Index inverse_columns = 0;  // likewise, of the identity
  bool keeps_input = false;   // a second copy on the device saves reading A again for the check
  Bytes host_solver = 0;      // for HostFactors, if the job uses them

  // What the blocks take of the slab's memory, once the matrix is factored.
  Bytes block_bytes() const {
    return std::max(2 * block_columns, inverse_columns) * layout.column_bytes();
  }

  // How many right-hand sides share the probes' block, which travels to the panels' owners.
  // More than a few are dealt to the ranks instead, and the panels travel to them.
  Index leading_sides(const Problem& problem) const;
};

struct SweepJobMemory {
  SweepJobMemory(Workspace& memory, const Problem& problem, const SweepPlan& plan)
      : bench(memory, problem, plan.conduits, plan.layout.rows),
        sweep(memory, plan.layout, plan.block_bytes()),
        kept_input(memory.device.take(plan.keeps_input ? plan.layout.store.size : 0)),
        host_blocks(
            memory.host.take(3 * plan.block_columns * plan.layout.rows * plan.layout.scalar_bytes)),
        host_solver(memory.host.take(plan.host_solver)) {}

  WorkbenchMemory bench;
  SweepMemory sweep;
  DeviceBytes kept_input;
  HostBytes host_blocks;  // the right-hand sides, their solutions and their residuals
  HostBytes host_solver;
};

// One strategy for each tier that is of use. They refer to `problem`.
std::vector<Strategy> sweep_strategies(const Problem& problem, const Resources& resources);

double predict_seconds(const Problem& problem, const SweepPlan& plan, const Resources& resources);

// Collective. The whole job.
template <Scalar T>
void run_sweep(const Problem& problem, const SweepPlan& plan, JobContext& job);

}  // namespace ladle::solvers
