#pragma once

#include "scheduler/jobfile/batch.hpp"

namespace ladle::scheduler {

// Fails with a usage error if the report, the trace, the profile or an output would replace a file
// that is something else.
void check_side_files(const Batch& batch);

}  // namespace ladle::scheduler
