#pragma once

#include "sort/expression/evaluator.hpp"
#include "sort/layers/spill.hpp"

namespace ladle::sort {

// The sizes of the pass that finds which rows are kept, on every rank.
struct FilterPlan {
  FilterPlan(const Recipe& condition, Index share, Bytes device_room, Bytes host_room,
             Backend backend);

  // Where few rows are kept, their values in the condition's own columns are held in host memory,
  // and those columns are not read again.
  Bytes held_bytes() const { return held_rows * held_row_bytes; }

  Index evaluated_rows = 0;  // at a time
  Index slice_rows = 0;      // whole blocks of a Selection
  Index picked_rows = 0;     // the most that are held of a slice
  Index held_rows = 0;
  Bytes held_row_bytes = 0;
};

struct FilterBuffers {
  FilterBuffers(Workspace& memory, const Recipe& condition, const FilterPlan& plan);

  DeviceBytes evaluator;
  DeviceBytes flags;
  DeviceSpan<Index> picked_numbers;
  DeviceBytes picked_values;
  HostBytes blocks;
};

// Collective. Evaluates the condition on this rank's rows of `below`, and returns the table of the
// kept ones, which stay on their ranks. `selection` and `held` must last as long as that does.
SourcePtr filter(const Recipe& condition, const FilterPlan& plan, SourcePtr below,
                 const Schema& schema, const Spill& selection, HostBytes held,
                 const SourceContext& context);

}  // namespace ladle::sort
