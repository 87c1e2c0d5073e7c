#include "scheduler/report/console.hpp"

#include <ostream>

#include "scheduler/report/text.hpp"

namespace ladle::scheduler {
namespace {

Console::Listener writer_to(std::ostream& err) {
  return [&err, status_shown = false](Console::Level level, const std::string& text) mutable {
    using enum Console::Level;
    const std::string wipe_line = status_shown || level == status ? "\r\x1b[K" : "";
    const char* const kind = level == warning ? "warning: " : level == error ? "error: " : "";
    err << wipe_line + (level == status ? text : "ladle: " + (kind + text) + '\n') << std::flush;
    status_shown = level == status && !text.empty();
  };
}

}  // namespace

Console::Console(std::ostream& err, int terminal_columns)
    : Console(writer_to(err), terminal_columns) {}

void Console::note(const std::string& text) {
  if (!quiet_) print(Level::note, text);
}

void Console::print(Level level, const std::string& text) {
  const std::lock_guard lock(mutex_);
  listener_(level, printable(text));
  status_shown_ = false;
}

void Console::show_status(const std::string& text) {
  const std::lock_guard lock(mutex_);
  if (columns_ == 0 || (text.empty() && !status_shown_)) return;
  listener_(Level::status, cut_to_width(printable(text), columns_ - 1));
  status_shown_ = !text.empty();
}

}  // namespace ladle::scheduler
