#include "framework/core/job_log.hpp"

#include <algorithm>
#include <chrono>

#include "framework/core/profiler.hpp"

namespace ladle {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Figures::merge(const Figures& other) {
  backward_error = std::max(backward_error, other.backward_error);
  if (other.rcond) rcond = std::min(rcond.value_or(*other.rcond), *other.rcond);
  if (other.logdet) logdet = other.logdet;
  equilibrated = std::max(equilibrated, other.equilibrated);
  if (other.precision) precision = other.precision;
  refinement_steps = std::max(refinement_steps, other.refinement_steps);
  rows_in = std::max(rows_in, other.rows_in);
  rows_out = std::max(rows_out, other.rows_out);
}

JobLog::Phase::Phase(JobLog& log, const char* name) : log_(log), span_{name} {
  const std::lock_guard lock(log_.mutex_);
  auto& tracks = log_.busy_tracks_;
  span_.track = static_cast<int>(std::find(tracks.begin(), tracks.end(), false) - tracks.begin());
  if (span_.track == std::ssize(tracks)) tracks.push_back(true);
  tracks[span_.track] = true;
  span_.start = now();
  push_profiler_range(name);
}

JobLog::Phase::~Phase() {
  pop_profiler_range();
  const std::lock_guard lock(log_.mutex_);
  span_.end = now();
  log_.busy_tracks_[span_.track] = false;
  // A job has any number of phases, so its log must not grow with them: past this many, a phase
  // only lengthens the latest of its name, which keeps each name's total true.
  constexpr std::size_t most_spans = 20'000;
  auto& spans = log_.record_.spans;
  const auto same_name = [&](const TimelineSpan& span) { return span.name == span_.name; };
  if (spans.size() >= most_spans) {
    const auto latest = std::find_if(spans.rbegin(), spans.rend(), same_name);
    if (latest != spans.rend()) {
      latest->end += span_.end - span_.start;
      return;
    }
  }
  spans.push_back(std::move(span_));
}

void JobLog::begin_stage(const char* stage, double total, const char* unit) {
  const std::lock_guard lock(mutex_);
  record_.progress = {.stage = stage, .unit = unit, .total = total, .start = now()};
}

void JobLog::advance(double amount) {
  const std::lock_guard lock(mutex_);
  record_.progress.done += amount;
}

void JobLog::warn(const std::string& warning) {
  const std::lock_guard lock(mutex_);
  auto& warnings = record_.warnings;
  if (std::count(warnings.begin(), warnings.end(), warning) == 0) warnings.push_back(warning);
}

void JobLog::set_method(const std::string& method) {
  const std::lock_guard lock(mutex_);
  record_.method = method;
}

void JobLog::set_grid(const Grid& grid) {
  const std::lock_guard lock(mutex_);
  record_.grid = grid;
}

void JobLog::add_figures(const Figures& figures) {
  const std::lock_guard lock(mutex_);
  record_.figures.merge(figures);
}

void JobLog::count_read(Bytes bytes) {
  const std::lock_guard lock(mutex_);
  record_.bytes_read += bytes;
}

void JobLog::count_resumed(Index chunks) {
  const std::lock_guard lock(mutex_);
  record_.resumed_chunks += chunks;
}

Progress JobLog::progress() const {
  const std::lock_guard lock(mutex_);
  return record_.progress;
}

JobRecord JobLog::record() const {
  const std::lock_guard lock(mutex_);
  return record_;
}

}  // namespace ladle
