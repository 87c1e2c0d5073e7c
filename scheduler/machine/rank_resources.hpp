#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/comm/comm.hpp"
#include "framework/core/threads/affinity.hpp"
#include "framework/core/threads/thread_pool.hpp"
#include "framework/device/device.hpp"
#include "scheduler/machine/budgets.hpp"
#include "scheduler/machine/limits.hpp"
#include "scheduler/report/console.hpp"

namespace ladle::scheduler {

// What every rank can count on: the least that any has, so that all work out the same plans.
struct Topology {
  int ranks = 1;
  int threads = 1;
  int ranks_per_host = 1;  // the most
  int ranks_per_gpu = 1;
  Memory room;
  int host_block = 1;  // each block of this many ranks, counted from the first, lies on one host
  Transport transport = Transport::mpi;
  bool transport_is_required = false;
};

// This rank's part of the hardware. While it lives, this thread is bound to its cores and its GPU.
struct RankResources {
  // Collective. Picks the device, and divides cores and memory among the ranks that share them.
  RankResources(Comm& ranks, DeviceChoice choice, Console& console, const System& system = {});

  // Collective. For a later batch: binds this thread to its cores again, and finds what memory is
  // free now. The GPU also has `idle` bytes in a pool that the job can draw on.
  void return_to_work(Bytes idle);

  // "cuda (NVIDIA H100), 2 ranks of 8 threads"
  std::string describe() const;

  AffinityGuard callers_affinity;
  Bytes resident_before = process_memory("VmRSS");
  Comm& world;
  std::string host;
  std::vector<std::uint64_t> hosts;  // each rank's, hashed
  Cores cores;
  int gpu = -1;
  int gpu_sharers = 1;
  std::string why_no_gpu;  // if `auto` found that there is none
  Memory own_room;
  std::string host_limit;  // the pool that sets own_room.host
  Topology topology;
  std::unique_ptr<Device> device;
  std::unique_ptr<ThreadPool> threads;
};

}  // namespace ladle::scheduler
