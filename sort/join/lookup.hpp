#pragma once

#include "sort/join/lookup_plan.hpp"

namespace ladle::sort {

// Collective. Does a join by value for this rank's rows of `below`, and returns the joined table.
// Its columns last in `answers`, of answer_bytes(). `work` is of the plan's spill_bytes().
SourcePtr look_up(const Join& join, const LookupPlan& plan, SourcePtr below, const Schema& schema,
                  const Spill& answers, const Spill& work, const SourceContext& context);

// Collective. Puts all of the other table in `buffers`, and links this rank's rows of `ours` to it.
void link_rows(const Join& join, const LookupPlan& plan, const TableSource& ours,
               const LookupBuffers& buffers, DeviceSpan<Word> links, const SourceContext& context);

}  // namespace ladle::sort
