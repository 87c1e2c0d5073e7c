#pragma once

#include "solvers/solve.hpp"

namespace ladle::solvers {

// The job for an `a` of shape (batch, n, n). `b` may be null. The arguments have passed
// check_common_keys(); this fails where they do not suit a batch.
std::unique_ptr<Job> make_batch_job(const Spec& spec, ArrayPtr a, ArrayPtr b);

}  // namespace ladle::solvers
