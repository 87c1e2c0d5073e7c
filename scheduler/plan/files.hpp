#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/memory/scratch.hpp"
#include "scheduler/jobfile/batch.hpp"

namespace ladle::scheduler {

// A task's input files, and those that they link to, as they were at one moment.
class Inputs {
 public:
  Inputs(const Task& task, const Catalog& catalog);

  // Of the task's settings, and the files' paths, sizes and modification times.
  const std::string& fingerprint() const { return fingerprint_; }

  // One that has changed, come or gone since.
  std::optional<Path> changed_file() const;
  void check_unchanged() const;

  // Fails unless the task may put its output in place of what is there now.
  void check_output(bool overwrite) const;

 private:
  struct Stamp {
    Path file;
    std::string state;  // size and modification time
    std::pair<std::uint64_t, std::uint64_t> inode;
  };
  static Stamp stamp(const Path& file);

  const Task* task_;
  std::vector<Stamp> stamps_;
  std::string fingerprint_;
};

// Fails with a usage error if the report, the trace, the profile or an output would replace a file
// that is something else.
void check_side_files(const Batch& batch);

Path scratch_folder(const Task& task, const Options& options);
Scratch scratch_of(const Task& task, const Options& options, int rank,
                   std::string fingerprint = {});

// What a job that spills was planned for. It is kept with the scratch files: budgets and packing
// vary from run to run, and a job can go on only with the plan that it had.
struct Allotment {
  int ranks = 1;
  Footprint budget;

  void store(const Scratch& scratch, const std::string& fingerprint) const;
  static std::optional<Allotment> load(const Scratch& scratch, const std::string& fingerprint);
};

}  // namespace ladle::scheduler
