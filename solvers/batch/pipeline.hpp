#pragma once

#include "framework/device/staging.hpp"
#include "framework/job/job.hpp"
#include "solvers/batch/kernels.hpp"
#include "solvers/batch/request.hpp"

namespace ladle::solvers::batch {

// A rank takes its share of the systems a chunk at a time, on each of a few workers. A worker
// reads, solves and writes in turn, and they take turns to read, so that the others solve
// meanwhile.
inline constexpr int most_readers = 2;  // one fills the gaps that the other leaves

struct Plan {
  Index chunk = 1;  // systems
  Index workers = 1;
  RingShape ring;
  Bytes decode = 0;
};

// A worker's device memory.
struct WorkerBuffers {
  WorkerBuffers(Workspace& memory, const Request& request, const Kernels& kernels, Index chunk);

  DeviceBytes a;
  DeviceBytes b;
  DeviceBytes temporary;
  std::vector<DeviceBytes> results;
};

struct Buffers {
  Buffers(Workspace& memory, const Request& request, const Kernels& kernels, const Plan& plan);

  Systems systems(const Request& request, const WorkerBuffers& worker, Index count) const;

  HostBytes ring;
  HostBytes decode;
  DeviceBytes shared_b;
  DeviceBytes shifts;
  std::vector<WorkerBuffers> workers;
};

// Collective.
void run(const Request& request, const Plan& plan, JobContext& context);

}  // namespace ladle::solvers::batch
