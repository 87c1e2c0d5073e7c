#include "scheduler/report/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "scheduler/report/text.hpp"

namespace ladle::scheduler {
namespace {

std::string format_rate(double rate, const std::string& unit) {
  if (unit == "B") return per_second(rate);
  const char* prefix = "MGTP";
  for (rate /= 1e6; rate >= 1000 && prefix[1] != '\0'; ++prefix) rate /= 1000;
  return fmt::format("{:.1f} {}{}/s", rate, *prefix, unit);
}

}  // namespace

std::string progress_line(const std::string& job, const Progress& progress, double time, int bar) {
  std::string line = job + ": " + (progress.stage.empty() ? "starting" : progress.stage);
  if (!(progress.total > 0)) return line;
  const double part = std::clamp(progress.done / progress.total, 0.0, 1.0);
  const auto filled = static_cast<int>(part * bar);
  if (bar > 0) line += " [" + std::string(filled, '#') + std::string(bar - filled, '-') + "]";
  line += fmt::format(" {}%", static_cast<int>(100 * part));
  const double elapsed = time - progress.start;
  if (part == 0 || elapsed <= 0) return line;
  return fmt::format("{}, {}, {} left", line, format_rate(progress.done / elapsed, progress.unit),
                     format_seconds(elapsed * (1 - part) / part));
}

ProgressDisplay::ProgressDisplay(Console& console, std::string job, const JobLog& log,
                                 double seconds)
    : console_(console), job_(std::move(job)), log_(log) {
  if (console.quiet()) return;
  thread_ = std::jthread([this, seconds](const std::stop_token& stop) { show(stop, seconds); });
}

void ProgressDisplay::show(const std::stop_token& stop, double seconds) {
  constexpr double frame_seconds = 0.15;
  const double longest_wait = 30 * seconds;
  const int bar = std::clamp(console_.columns() - 70, 10, 30);
  const bool terminal = console_.columns() > 0;
  std::mutex mutex;
  std::condition_variable_any alarm;
  std::unique_lock lock(mutex);
  while (!alarm.wait_for(lock, stop,
                         std::chrono::duration<double>(terminal ? frame_seconds : seconds),
                         [&] { return stop.stop_requested(); })) {
    if (terminal) {
      console_.show_status(progress_line(cut_to_width(job_, 20), log_.progress(), now(), bar));
    } else {
      console_.note(progress_line(job_, log_.progress(), now(), 0));
      seconds = std::min(1.1 * seconds, longest_wait);
    }
  }
  console_.show_status("");
}

}  // namespace ladle::scheduler
