#pragma once

#include "solvers/batch/kernels.hpp"

namespace ladle::solvers::batch {

// For systems that do not fit shared memory. Each stage of an attempt is a kernel with a thread
// block for each system, and between them the whole GPU applies each panel.
std::unique_ptr<Kernels> make_staged_kernels(const Parameters& parameters);

}  // namespace ladle::solvers::batch
