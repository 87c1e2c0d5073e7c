#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <thread>

#include "framework/core/stop.hpp"
#include "framework/device/device.hpp"
#include "scheduler/cli/arguments.hpp"
#include "scheduler/commands.hpp"
#include "scheduler/report/console.hpp"
#include "scheduler/view/view.hpp"

namespace ladle::scheduler {
namespace {

void stop_on(int number, int flags) {
  struct sigaction action {};
  action.sa_handler = [](int) { request_stop(); };
  action.sa_flags = SA_RESTART | flags;
  sigaction(number, &action, nullptr);
}

void handle_signals() {
  stop_on(SIGTERM, 0);
  stop_on(SIGUSR1, 0);
  stop_on(SIGINT, SA_RESETHAND);  // a second Ctrl-C does not wait
  std::signal(SIGXFSZ, SIG_IGN);  // the write fails instead, and so does only its job
  std::signal(SIGPIPE, SIG_IGN);  // a reader of the messages that goes away stops no job
}

int terminal_columns() {
  const char* const terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && terminal == std::string("dumb"))) {
    return 0;
  }
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// Before MPI has started, only the launcher can say which task speaks for all.
bool is_first_task() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const char* rank = std::getenv(name)) return std::atoi(rank) == 0;
  }
  return true;
}

void summarise(const Arguments& arguments) {
  std::ostringstream unseen;
  show_report(arguments.summarised, arguments.html, arguments.options.quiet ? unseen : std::cout);
}

int dispatch(Comm& world, const Arguments& arguments) {
  const Options& options = arguments.options;
  switch (arguments.command) {
    case Command::run:
      return run_batch(world, options, std::cout, std::cerr);
    case Command::plan:
      return plan_batch(world, options, std::cout, std::cerr);
    case Command::calibrate:
      return calibrate_machine(world, options, std::cout, std::cerr);
    case Command::devices:
      return list_devices(world, options, std::cout, std::cerr);
    case Command::report:
      if (world.is_root()) summarise(arguments);
      return exit_done;
    case Command::none:
      if (world.is_root()) std::cout << arguments.text;
      if (world.is_root() && arguments.mistake) Console(std::cerr, 0).error(*arguments.mistake);
      return arguments.mistake ? exit_usage : exit_done;
  }
  return exit_usage;
}

int run_program(int argc, char** argv) try {
  Arguments arguments = parse_arguments(argc, argv);
  arguments.options.terminal_columns = terminal_columns();
  if (arguments.command == Command::run) handle_signals();

  // The GPU's driver takes as long to start as MPI does, so they start side by side.
  std::jthread driver;
  const bool needs_device =
      arguments.command != Command::none && arguments.command != Command::report;
  if (needs_device && arguments.options.device != DeviceChoice::cpu) {
    driver = std::jthread([] { find_gpus(); });
  }
  MpiSession session;
  const int status = dispatch(session.world(), arguments);
  if (std::cout.flush() || arguments.command == Command::run) return status;
  fail("cannot write to the standard output.");
} catch (...) {
  const Error error = to_error(std::current_exception());
  if (is_first_task()) Console(std::cerr, 0).error(error.what());
  return error.kind() == Error::Kind::usage ? exit_usage : exit_failed;
}

}  // namespace
}  // namespace ladle::scheduler

int main(int argc, char** argv) { return ladle::scheduler::run_program(argc, argv); }
