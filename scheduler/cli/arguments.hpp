#pragma once

#include <optional>
#include <string>

#include "scheduler/options.hpp"

namespace ladle::scheduler {

enum class Command { none, run, plan, calibrate, devices, report };

struct Arguments {
  Command command = Command::none;
  Options options;
  Path summarised;  // for `report`, as is the next
  std::optional<Path> html;

  // With no command to run: what --help or --version asked for, or what is wrong.
  std::string text;
  std::optional<std::string> mistake;
};

Arguments parse_arguments(int argc, const char* const* argv);

}  // namespace ladle::scheduler
