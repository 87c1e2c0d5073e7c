#pragma once

#include "sort/join/lookup_plan.hpp"

namespace ladle::sort {

struct ResidentBuffers {
  ResidentBuffers(Workspace& memory, const LookupPlan& plan);

  LookupBuffers table;
  DeviceSpan<Word> links;
  DeviceSpan<Word> fallback;
};

// A join by value whose table stays on the device, so that its columns are made there as they are
// loaded, and never meet the host. They can only be loaded. The plan must have no partitions, and
// no join may drop rows.
SourcePtr resident_join(const Join& join, const LookupPlan& plan, const ResidentBuffers& buffers,
                        SourcePtr below, const Schema& schema);

}  // namespace ladle::sort
