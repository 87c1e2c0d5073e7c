#include "scheduler/report/console.hpp"

#include <ostream>

#include "scheduler/report/text.hpp"

namespace ladle::scheduler {
namespace {

const std::string wipe_line = "\r\x1b[K";

}  // namespace

void Console::note(const std::string& text) {
  if (!quiet_) print(text);
}

void Console::print(const std::string& text) {
  const std::lock_guard lock(mutex_);
  err_ << (status_shown_ ? wipe_line : "") + "ladle: " + printable(text) + '\n' << std::flush;
  status_shown_ = false;
}

void Console::show_status(const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (columns_ == 0 || (text.empty() && !status_shown_)) return;
  err_ << wipe_line + cut_to_width(printable(text), columns_ - 1) << std::flush;
  status_shown_ = !text.empty();
}

}  // namespace ladle::scheduler
