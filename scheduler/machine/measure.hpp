#pragma once

#include "scheduler/machine/calibration.hpp"
#include "scheduler/machine/site.hpp"

namespace ladle::scheduler {

// The rates of this rank's memory and link, in buffers that take `memory` on each side.
void measure_memory(Site& site, Bytes memory, Calibration& calibration);

// The rates of the disk that holds `folder`, through a file of `size` that has no name.
void measure_disk(Site& site, const Path& folder, Bytes size, Calibration& calibration);

// Collective. Each rank sends `size` to the one that is farthest from it.
void measure_network(Comm& world, Bytes size, Calibration& calibration);

}  // namespace ladle::scheduler
