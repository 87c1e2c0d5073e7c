#pragma once

#include <string>
#include <vector>

#include "framework/core/job_log.hpp"
#include "scheduler/report/report.hpp"

namespace ladle::scheduler {

// An entry's timeline shows at most this many of its ranks, evenly picked, each in at most this
// many stretches. The trace has them all.
inline constexpr int timeline_ranks = 16;
inline constexpr Index stretches_per_rank = 96;

// The seconds in each phase, in the order of their first starts. Overlaps of one name count once.
std::vector<std::pair<std::string, double>> phase_seconds(const std::vector<TimelineSpan>& spans);

// Joins spans of one name over ever wider gaps, until few enough are left. `origin` is by now().
std::vector<Stretch> coarse_timeline(const std::vector<TimelineSpan>& spans, int rank,
                                     double origin);

// One rank's events, in Chrome's trace format.
class Trace {
 public:
  Trace(int rank, const std::string& host);

  void add(const JobReport& job, const std::vector<TimelineSpan>& spans, double origin);
  const std::string& events() const { return events_; }

  static std::string file_of(const std::vector<std::string>& every_ranks_events);

 private:
  int rank_;
  std::string events_;
};

}  // namespace ladle::scheduler
