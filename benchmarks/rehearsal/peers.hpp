#pragma once

#include "framework/device/stream.hpp"
#include "solvers/matrix/layout.hpp"

namespace ladle {

// The ranks that are not there: all but the first of a square grid, in a sweep of doubles.
struct AbsentPeers {
  solvers::SweepLayout layout;
  bool pivots = false;
  Transport transport = Transport::mpi;
  double rate = 0;  // of each one's link, in bytes a second
  double latency = 0;
  Stream* updates = nullptr;  // this rank's, which stand for theirs
  double start = 0;           // of the sweep
};

// Set this before making the channels: first the process row's, then the process column's.
inline AbsentPeers absent_peers;

}  // namespace ladle
