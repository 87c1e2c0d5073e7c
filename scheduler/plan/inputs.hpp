#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/jobfile/task.hpp"

namespace ladle::scheduler {

// A task's input files, and those that they link to, as they were at one moment.
class Inputs {
 public:
  Inputs(const Task& task, const Catalog& catalog);

  // Of the task's settings, and the files' paths, sizes and modification times.
  const std::string& fingerprint() const { return fingerprint_; }

  const std::vector<Path>& linked() const { return linked_; }  // that the job file does not name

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
  std::vector<Path> linked_;
  std::string fingerprint_;
};

}  // namespace ladle::scheduler
