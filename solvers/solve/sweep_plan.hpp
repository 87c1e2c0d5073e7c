#pragma once

#include "solvers/checks/condition.hpp"
#include "solvers/matrix/layout.hpp"
#include "solvers/solve/common_memory.hpp"
#include "solvers/solve/gmres.hpp"

namespace ladle::solvers {

inline constexpr Index few_rhs = 32;

// How a job that goes through the sweep uses its memory.
struct SweepPlan {
  SweepLayout layout;  // of the factors
  StagingSizes staging;
  bool mixed = false;           // the factors are single, and all else is double
  Index block_columns = 0;      // of right-hand sides that are solved for at once
  Index inverse_columns = 0;    // likewise, of the identity
  Index krylov_depth = 0;       // the steps in a cycle of GMRES; 0 if it is not needed
  Bytes kept_input = 0;         // the first panels of A stay on the device, and are read only once
  bool starts_early = false;    // the first block takes its first pass during the factorization
  bool host_may_check = false;  // for a few columns, A need not go to the device again
  // The workspace of the library, if that factors the matrix in place of the sweep's own steps.
  std::optional<Footprint> library = std::nullopt;
  double scratch_rate = 0;  // in bytes a second, for checkpoints

  bool has_room_for(Method method) const {
    const MethodTraits& traits = traits_of(method);
    return layout.least_stride(footer_rows(method, layout.width())) <= layout.stride &&
           (!layout.half() || traits.hermitian) && (!layout.split() || traits.splits) &&
           (!traits.reflects || layout.reflected_columns > 0) &&
           (!traits.perturbs || krylov_depth > 0);
  }

  // That in which A passes through the device. A mixed plan's has no place but its buffers.
  SweepLayout input_layout() const {
    if (!mixed) return layout;
    SweepLayout wide = SweepLayout::of(layout.rows.length, layout.columns.length, layout.width(), 0,
                                       2 * layout.scalar_bytes, layout.grid(), layout.extent);
    wide.slab_panels = 0;
    wide.buffers = std::min(layout.buffers, 2);
    wide.exchanged_columns = ceil_div(layout.exchanged_columns, exchange_buffers);
    return wide;
  }
  bool keeps_all_input() const { return kept_input == input_layout().store.size; }

  // Whether the half of A that is not stored need not be read either.
  bool reads_half(const Problem& problem) const {
    return layout.half() && problem.declared_hermitian();
  }

  // What the blocks take of the slab's memory, once the matrix is factored. OwnRows has its end.
  Bytes block_bytes() const {
    return std::max(2 * block_columns, inverse_columns) * block_column_bytes() + own_rows_bytes();
  }
  Bytes own_rows_bytes() const {
    return layout.split() ? 2 * std::max(block_columns, inverse_columns) * block_column_bytes() : 0;
  }
  Bytes block_column_bytes() const {
    const auto bytes = [](const SweepLayout& in) { return in.block_stride() * in.scalar_bytes; };
    return std::max(bytes(layout), bytes(input_layout()));
  }

  // How many right-hand sides share the probes' block, which travels to the panels' owners.
  // More than a few are distributed to the ranks instead, and the panels travel to them.
  Index leading_rhs(const Problem& problem) const {
    const bool few = problem.nrhs <= few_rhs || layout.grid().ranks() == 1;
    return few && problem.nrhs + probe_count <= block_columns ? problem.nrhs : 0;
  }
  Index first_block_columns(const Problem& problem) const {
    return leading_rhs(problem) + probe_count;
  }

  bool checks_on_host(Index columns) const { return host_may_check && columns <= few_columns; }

  // Whether rcond is estimated while the first block is checked. Only one thread may send messages.
  bool estimates_beside_check(const Problem& problem) const {
    return layout.pinned && layout.grid().ranks() == 1 &&
           checks_on_host(first_block_columns(problem));
  }
};

// Those that a plan with this layout may make.
inline std::vector<LibraryCall> library_calls(const Problem& problem, const SweepLayout& layout) {
  const auto call = [&](Method method) -> LibraryCall {
    return {traits_of(method).routine.value(), problem.factor_type(), layout.rows.length,
            problem.order(), layout.stride};
  };
  if (problem.method != Method::automatic || problem.first_try)
    return {call(problem.planned_method())};
  return {call(first_method(true)), call(first_method(false))};
}

struct SweepJobMemory {
  SweepJobMemory(Workspace& memory, const Problem& problem, const SweepPlan& plan)
      : input_layout(plan.input_layout()),
        common(memory, problem, plan.staging, plan.layout.rows.length),
        sweep(memory, plan.layout, plan.block_bytes(), plan.staging.messages),
        own_rows(
            sweep.slab.first(plan.block_bytes()).from(plan.block_bytes() - plan.own_rows_bytes())),
        kept_input(memory.device.take(plan.kept_input)),
        early_block(memory.device.take(plan.starts_early ? plan.first_block_columns(problem) *
                                                               plan.layout.column_bytes()
                                                         : 0)),
        host_blocks(take_columns(memory, 3 * plan.block_columns)),
        estimate_blocks(take_columns(memory, problem.saved ? 0 : 2 * probe_count)),
        null_vector(take_columns(memory, problem.wide() && problem.a ? 1 : 0)),
        krylov(memory.host.take(
            gmres_workspace(problem.order(), plan.block_columns, plan.krylov_depth) *
            problem.scalar_bytes())) {
    if (plan.mixed) wide.emplace(memory, input_layout, 0, plan.staging.messages / 2);
    if (plan.library) library.emplace(memory, problem.order(), *plan.library);
  }

  SweepLayout input_layout;
  CommonMemory common;
  SweepMemory sweep;
  DeviceBytes own_rows;
  DeviceBytes kept_input;
  DeviceBytes early_block;
  HostBytes host_blocks;      // the right-hand sides, their solutions and their residuals
  HostBytes estimate_blocks;  // the probes and their solutions, for rcond
  HostBytes null_vector;      // of a wide matrix, to check that solutions are the shortest
  HostBytes krylov;
  std::optional<SweepMemory> wide;  // for A's panels, if the plan is mixed
  std::optional<LibraryMemory> library;

 private:
  HostBytes take_columns(Workspace& memory, Index count) const {
    return memory.host.take(count * input_layout.rows.length * input_layout.scalar_bytes);
  }
};

}  // namespace ladle::solvers
