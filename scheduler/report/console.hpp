#pragma once

#include <functional>
#include <iosfwd>
#include <mutex>
#include <string>

namespace ladle::scheduler {

// One rank's error stream. Every message is one inert line, written at once, so that several ranks'
// lines do not mix. Any thread may call it.
class Console {
 public:
  enum class Level { status, note, warning, error };
  using Listener = std::function<void(Level, const std::string&)>;  // gets one call at a time

  Console(std::ostream& err, int terminal_columns);
  Console(Listener listener, int terminal_columns)
      : listener_(std::move(listener)), columns_(terminal_columns) {}

  void set_quiet(bool quiet) { quiet_ = quiet; }
  bool quiet() const { return quiet_; }
  int columns() const { return columns_; }  // 0 if it is no terminal

  void note(const std::string& text);  // unless it is quiet
  void warn(const std::string& text) { print(Level::warning, text); }
  void error(const std::string& text) { print(Level::error, text); }

  // On a terminal, replaces the last line, which the next message wipes. So does an empty one.
  void show_status(const std::string& text);

 private:
  void print(Level level, const std::string& text);

  std::mutex mutex_;
  Listener listener_;
  int columns_;
  bool quiet_ = false;
  bool status_shown_ = false;
};

}  // namespace ladle::scheduler
