#pragma once

#include <algorithm>
#include <array>
#include <iostream>
#include <string>

#include "framework/core/error.hpp"
#include "framework/core/job_log.hpp"
#include "framework/device/stream.hpp"

namespace ladle::sort {

// The median of five, after one to warm up.
template <class Prepare, class Work>
double seconds(Stream& stream, Prepare prepare, Work work) {
  std::array<double, 6> times{};
  for (double& time : times) {
    prepare();
    stream.synchronize();
    const double start = now();
    work();
    stream.synchronize();
    time = now() - start;
  }
  std::sort(times.begin() + 1, times.end());
  return times[3];
}

// As a row for benchmarks/compare.
inline void print(const std::string& name, const char* peer, double ours, double theirs) {
  std::cout
      << fmt::format(
             R"({{"case": "{}", "peer": "{}", "ladle_seconds": {:.6f}, "peer_seconds": {:.6f}}})",
             name, peer, ours, theirs)
      << std::endl;
}

}  // namespace ladle::sort
