#include "solvers/batch/team_shape.hpp"

#include <algorithm>
#include <bit>

namespace ladle::solvers::batch {
namespace {

constexpr int shared_block = 64;  // threads in a block that several teams share

// A thread for each row up to a warp, and beyond that for every 16 or so entries.
int team_width(int n) {
  const Index threads = n <= warp ? n : std::min<Index>(Index{n} * n / 16, largest_team);
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(threads)));
}

}  // namespace

TeamShape::TeamShape(const DeviceInfo& gpu, int n, Bytes work_bytes)
    : width(team_width(n)),
      most_shared_bytes(gpu.shared_memory - reduction_bytes),
      most_blocks(Index{256} * gpu.multiprocessors) {
  if (work_bytes > most_shared_bytes) return;
  teams = checked_int(largest_that(1, shared_block / width, [&](Index count) {
    return count * work_bytes <= most_shared_bytes;
  }));
  shared_bytes = teams * work_bytes;
}

Index TeamShape::blocks(Index systems) const {
  return std::min(ceil_div(systems, teams), most_blocks);
}

}  // namespace ladle::solvers::batch
