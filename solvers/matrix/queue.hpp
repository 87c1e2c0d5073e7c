#pragma once

#include <memory>
#include <vector>

#include "solvers/matrix/process_grid.hpp"
#include "solvers/matrix/split_memory.hpp"

namespace ladle::solvers {

// A stream, and the workspace that only its kernels and its messages use.
template <Scalar T>
struct Queue {
  DeviceSpan<T> work;  // for QR's products, or for what a process column exchanges
  std::unique_ptr<Stream> stream;

  // The rest is for panels that are split over several process rows.
  ProcessGrid<T>* grid = nullptr;
  DeviceSpan<Index> indices = {};      // of the rows that are exchanged
  Event indices_read = {};             // by all that has been queued
  std::vector<Message> messages = {};  // that may still use `work`

  DeviceSpan<T> scratch = {};  // the method's own, which no message uses
  SplitMemory split = {};      // for its Products
};

}  // namespace ladle::solvers
