#pragma once

#include <condition_variable>
#include <string>
#include <thread>

#include "framework/core/job_log.hpp"
#include "scheduler/report/console.hpp"

namespace ladle::scheduler {

// "fit: factor [######----] 61%, 31.2 Tflop/s, 4.0 s left". A `bar` of 0 cells is left out.
std::string progress_line(const std::string& job, const Progress& progress, double time, int bar);

// Shows a job's progress for as long as it lives: on a terminal as a bar, and otherwise as a plain
// line, first after `seconds` and then ever more rarely.
class ProgressDisplay {
 public:
  ProgressDisplay(Console& console, std::string job, const JobLog& log, double seconds);

 private:
  void show(const std::stop_token& stop, double seconds);

  Console& console_;
  std::string job_;
  const JobLog& log_;
  std::jthread thread_;
};

}  // namespace ladle::scheduler
