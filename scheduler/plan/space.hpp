#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/comm/comm.hpp"
#include "scheduler/jobfile/task.hpp"
#include "scheduler/machine/disk.hpp"
#include "scheduler/machine/rank_resources.hpp"
#include "scheduler/options.hpp"

namespace ladle::scheduler {

Bytes size_of_output(const Job& job);

// The free disk space when a wave starts, less the outputs of the jobs that were planned since.
class DiskSpace {
 public:
  // For a cluster that is not there: only --scratch-limit counts.
  explicit DiskSpace(const Options& options) : options_(options) {}

  // Collective. Each rank looks at its own --scratch folder, which may be on its own host.
  // Only the root learns what they find.
  DiskSpace(const Options& options, const RankResources& local);

  // What each rank may spill. An output of `output_bytes` is set aside, and what a dead run of the
  // task left counts as free.
  struct Share {
    Bytes stated = 0;
    Bytes usable = 0;
    Bytes ceiling = 0;
    std::string folder;  // if its space, and no flag, sets `usable`
    bool in_memory = false;
  };
  Share scratch_share(const Task& task, Bytes output_bytes) const;

  // Says so if the output's disk has no room for it, even in place of a dead run's files.
  std::optional<std::string> output_shortfall(const Task& task, const Job& job) const;

  // Takes what the output adds to the file that it replaces off the space that later jobs see.
  // Of one that may shrink, that is the datasets that need room; it fails if they have none.
  void set_aside(const Task& task, const Job& job);

  // Whether a dead run left scratch files of the task where some rank can see them.
  bool is_littered(const Task& task) const;

 private:
  // A file system that holds some ranks' --scratch folders.
  struct ScratchDisk {
    Bytes free = 0;
    int sharers = 0;
    std::map<std::string, Bytes> left;  // by dead runs, under the name of the job's folder
  };

  std::optional<std::string> shortfall(const Task& task, Bytes bytes, const char* hedge,
                                       Bytes reclaimed) const;
  Bytes left_on(const ScratchDisk& disk, const Task& task) const;
  Bytes left_beside_output(const Task& task) const;
  Bytes set_aside_on(const Disk& disk) const;

  const Options& options_;
  int ranks_ = 0;                             // 0 if they are not there
  std::vector<ScratchDisk> scratch_disks_;    // on the root, with its own first
  std::map<std::uint64_t, Bytes> set_aside_;  // by Disk::device
};

}  // namespace ladle::scheduler
