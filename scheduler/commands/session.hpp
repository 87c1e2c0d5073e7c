#pragma once

#include <map>

#include "scheduler/commands/command.hpp"

namespace ladle::scheduler {

// What a program that holds arrays on a GPU brings to a batch.
struct CallersGpu {
  std::optional<int> ordinal;
  // Its library's pool, which gives a job its memory sooner than the driver, and has some idle.
  std::function<Block<Space::device>(Bytes)> allocate;
  Bytes idle = 0;
};

// Runs one batch after another for a program that lives on. It keeps the device, its libraries, the
// threads and the profile, and looks afresh only at the free memory. One thread calls at a time.
class Session {
 public:
  explicit Session(Comm world) : world_(std::move(world)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Comm& world() { return world_; }

  // Collective, inside Comm::together. The root gets the jobs' entries.
  std::vector<JobReport> run(Batch batch, const CallersGpu& gpu, Console& console);
  std::vector<JobReport> plan(Batch batch, const CallersGpu& gpu, Console& console);

 private:
  struct Hardware {
    std::unique_ptr<RankResources> local;
    ProfileCache profile;
    Block<Space::device> small_block;
  };
  class Visit;

  void adopt(Batch& batch);
  Hardware& hardware_for(DeviceChoice choice, const CallersGpu& gpu, Console& console);

  Comm world_;
  std::map<std::pair<DeviceChoice, int>, Hardware> hardware_;  // by the GPU asked for, or -1
  bool has_used_gpu_ = false;
};

}  // namespace ladle::scheduler
