#pragma once

#include <vector>

#include "solvers/solve/common_memory.hpp"

namespace ladle::solvers {

// Sizes for transfers of up to `transfer` bytes. The first take a modest share of the host budget,
// and the last the least that works. A larger budget offers all but the first too.
std::vector<StagingSizes> staging_choices(const Problem& problem, const Resources& resources,
                                          Bytes transfer);

// The machine's rates, as far as a ring of this shape lets them through.
Profile::Machine rates_through(const RingShape& ring, const Resources& resources);

// From an input file into the ring, and from there to the device. Both are bound by the host's
// memory, so they gain nothing by running at once.
inline double reading_seconds(double bytes, const Profile::Machine& machine) {
  return bytes / machine.file_read + bytes / machine.link;
}

// Before a GPU's first large transfer. It is about five times as slow as touching the pages.
inline double pinning_seconds(const RingShape& ring, const Profile::Machine& machine) {
  return 5 * static_cast<double>(ring.bytes()) / machine.first_touch;
}

}  // namespace ladle::solvers
