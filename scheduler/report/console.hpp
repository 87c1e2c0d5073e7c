#pragma once

#include <iosfwd>
#include <mutex>
#include <string>

namespace ladle::scheduler {

// One rank's error stream. Every message is one inert line, written at once, so that several ranks'
// lines do not mix. Any thread may call it.
class Console {
 public:
  Console(std::ostream& err, int terminal_columns) : err_(err), columns_(terminal_columns) {}

  void set_quiet(bool quiet) { quiet_ = quiet; }
  bool quiet() const { return quiet_; }
  int columns() const { return columns_; }  // 0 if it is no terminal

  void note(const std::string& text);  // unless it is quiet
  void warn(const std::string& text) { print("warning: " + text); }
  void error(const std::string& text) { print("error: " + text); }

  // On a terminal, replaces the last line, which the next message wipes. So does an empty one.
  void show_status(const std::string& text);

 private:
  void print(const std::string& text);

  std::mutex mutex_;
  std::ostream& err_;
  int columns_;
  bool quiet_ = false;
  bool status_shown_ = false;
};

}  // namespace ladle::scheduler
