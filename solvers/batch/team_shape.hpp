#pragma once

#include "framework/device/device.hpp"

// How a GPU divides a batch among teams of threads, each of which solves one system at a time.
namespace ladle::solvers::batch {

inline constexpr int warp = 32;
inline constexpr int largest_team = 512;
inline constexpr Bytes reduction_bytes = largest_team / warp * size_of<double>;

struct TeamShape {
  // For systems of order `n`, each of which is solved in `work_bytes` of shared memory.
  TeamShape(const DeviceInfo& gpu, int n, Bytes work_bytes);

  Index blocks(Index systems) const;
  int threads() const { return teams * width; }
  bool on_chip() const { return shared_bytes > 0; }

  int width = 0;                // a team's threads, a power of two
  int teams = 1;                // in a block
  Bytes most_shared_bytes = 0;  // that a block can be launched with
  Bytes shared_bytes = 0;       // for a block; 0 where not even one system fits
  Index most_blocks = 0;
};

}  // namespace ladle::solvers::batch
