#pragma once

#include "framework/comm/comm.hpp"
#include "framework/core/job_log.hpp"
#include "scheduler/report/report.hpp"

namespace ladle::scheduler {

// Collective. Adds every rank's `record` and peak to the root's `entry`. `rank` is this one's
// number in the batch, and `origin` the batch's start, by now().
JobReport join_ranks(Comm& group, JobReport entry, const JobRecord& record, int rank,
                     double origin);

}  // namespace ladle::scheduler
