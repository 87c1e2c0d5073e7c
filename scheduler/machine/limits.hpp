#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "framework/io/file.hpp"

namespace ladle::scheduler {

// Where the limits are read from. Tests give their own.
struct System {
  Path root = "/";  // holds proc/ and sys/
  std::function<const char*(const char*)> variable = [](const char* name) -> const char* {
    return std::getenv(name);
  };
};

// Something that the ranks of a host divide: those that name the same pool share it.
struct Pool {
  std::string name;
  double amount = 0;
};

// The bytes that are left in RAM, under each cgroup up to the root, and by Slurm's variables.
std::vector<Pool> memory_pools(const System& system = {});

// The cores that cgroup quotas allow.
std::vector<Pool> core_pools(const System& system = {});

// What OMP_NUM_THREADS or Slurm says that this process should use.
std::optional<int> requested_threads(const System& system = {});

// A figure of /proc/self/status, such as VmRSS.
Bytes process_memory(const char* figure);

}  // namespace ladle::scheduler
