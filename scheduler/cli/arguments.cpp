#include "scheduler/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "framework/core/text.hpp"
#include "scheduler/version.hpp"

namespace ladle::scheduler {
namespace {

constexpr const char* overview = R"(Examples:
  ladle run jobs.yaml                            on one GPU, or on the CPU if there is none
  mpirun -n 4 --bind-to none ladle run jobs.yaml
  ladle plan jobs.yaml                           what it would take, before it starts
  ladle report sorted.h5                         how an output was made

Exit status: 0 done; 1 a job failed or cannot be planned; 2 the command line or a job file is
wrong, and nothing ran; 75 stopped by a signal, with finished work kept.)";

constexpr const char* run_examples =
    R"(A SIZE is for each rank: 512MiB, 1.5GiB, 2GB (decimal) or 4G (binary).

A job file:
  jobs:
    - sort: {input: "snap.*.h5:/particles", by: id, output: by_id.h5}
    - solve: {a: "kernel.h5:/K", b: y.npy, output: fit.h5}

Examples:
  ladle run jobs.yaml --report report.json
  srun ladle run jobs.yaml --host-memory 200GiB --scratch $SCRATCH)";

constexpr const char* plan_examples = R"(Examples:
  ladle plan jobs.yaml --device-memory 8GiB
  ladle plan jobs.yaml --ranks 64 --device-memory 75GiB --host-memory 480GiB --profile node.json)";

constexpr const char* calibrate_examples = R"(Examples:
  ladle calibrate --scratch $SCRATCH
  srun -N 2 ladle calibrate --profile node.json    also measures the network)";

constexpr const char* report_examples = R"(Examples:
  ladle report sorted.h5
  ladle report report.json --html page.html)";

// Adds a flag whose text read() turns into a setting. If it is repeated, the last one counts.
template <class Read>
void add_flag(CLI::App& command, const char* name, const char* shown, const char* help, Read read) {
  command.add_option_function<std::string>(name, read, help)
      ->type_name(shown)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void add_size(CLI::App& command, const char* name, std::optional<Bytes>& size, const char* help) {
  add_flag(command, name, "SIZE", help, [name, &size](const std::string& text) {
    size = parse_size(text);
    if (!size) fail_usage("{} needs a size, such as 512MiB, 1.5GiB or 4G, not `{}`.", name, text);
  });
}

void add_path(CLI::App& command, const char* name, const char* shown, std::optional<Path>& path,
              const char* help) {
  add_flag(command, name, shown, help, [name, &path](const std::string& text) {
    if (text.empty() || text.starts_with("--")) fail_usage("{} needs a path.", name);
    path = text;
  });
}

// The words are in the order of the enum's values.
template <class Choice>
void add_choice(CLI::App& command, const char* name, std::array<const char*, 3> words,
                std::optional<Choice>& choice, const char* help) {
  const std::string shown = fmt::format("{}|{}|{}", words[0], words[1], words[2]);
  add_flag(command, name, shown.c_str(), help, [name, words, &choice](const std::string& text) {
    const auto word = std::find(words.begin(), words.end(), lower_case(text));
    if (word == words.end()) {
      fail_usage("{} must be {}, {} or {}, not `{}`.", name, words[0], words[1], words[2], text);
    }
    choice = static_cast<Choice>(word - words.begin());
  });
}

void add_resources(CLI::App& command, Options& options) {
  add_choice(command, "--device", {"auto", "cuda", "cpu"}, options.device,
             "Default: the GPU, where there is one");
  add_size(command, "--device-memory", options.device_memory, "Default: most of what is free");
  add_size(command, "--host-memory", options.host_memory, "Default: most of what is free");
  add_path(command, "--scratch", "DIR", options.scratch, "Where to spill. Default: by the output");
  add_size(command, "--scratch-limit", options.scratch_limit, "Default: a share of the free space");
  add_choice(command, "--transport", {"auto", "nccl", "mpi"}, options.transport,
             "Default: NCCL, if each rank has its own GPU");
  add_path(command, "--profile", "FILE", options.profile, "Default: under $XDG_CACHE_HOME/ladle");
  command.add_flag("-q,--quiet", options.quiet, "No progress, notes or closing table");
}

void add_batch(CLI::App& command, Options& options) {
  command
      .add_option_function<std::vector<std::string>>(
          "JOBS.yaml",
          [&options](const std::vector<std::string>& files) {
            options.job_files.assign(files.begin(), files.end());
          },
          "Job files, which form one batch")
      ->type_name("")
      ->required();
  add_resources(command, options);
  add_flag(command, "--checkpoint-every", "SECONDS", "The most work that a kill may lose",
           [&options](const std::string& text) {
             char* end = nullptr;
             const double seconds = std::strtod(text.c_str(), &end);
             if (text.empty() || *end != 0 || !std::isfinite(seconds) || seconds < 0) {
               fail_usage("--checkpoint-every needs a number of seconds, 0 or more, not `{}`.",
                          text);
             }
             options.checkpoint_every = seconds;
           });
  command.add_flag("--force", options.force, "Also run jobs that are up to date");
  command.add_flag("--overwrite", options.overwrite,
                   "Replace files that Ladle did not write, or that hold another group");
}

void add_commands(CLI::App& app, Arguments& arguments) {
  Options& options = arguments.options;
  const auto add = [&](const char* name, Command command, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&arguments, command] {
      arguments.command = command;
    });
  };
  CLI::App& run = add("run", Command::run, "Plan and run the jobs");
  add_batch(*run.footer(run_examples), options);
  add_path(run, "--report", "FILE", options.report, "Write the batch's report, as JSON");
  add_path(run, "--trace", "FILE", options.trace, "Write a timeline, for Perfetto");

  CLI::App& plan = add("plan", Command::plan, "Show each job's strategy, memory and time");
  add_batch(*plan.footer(plan_examples), options);
  add_flag(plan, "--ranks", "N", "Plan for a cluster that is not there, from the budget flags",
           [&options](const std::string& text) {
             constexpr Index most = 1 << 20;
             const Index ranks = parse_count(text).value_or(0);
             if (ranks < 1 || ranks > most) fail_usage("--ranks must be from 1 to {}.", most);
             options.ranks = static_cast<int>(ranks);
           });
  plan.add_flag("--json", options.json, "Print the plans as a JSON report");
  add_path(plan, "--report", "FILE", options.report, "Write that report to a file");

  CLI::App& calibrate =
      add("calibrate", Command::calibrate, "Measure this machine for the planner");
  add_resources(*calibrate.footer(calibrate_examples), options);
  calibrate.add_flag("--json", options.json, "Print the profile");

  CLI::App& devices = add("devices", Command::devices, "Show the ranks, and what fits each tier");
  add_resources(*devices.footer("Example:\n  mpirun -n 4 --bind-to none ladle devices"), options);

  CLI::App& report = add("report", Command::report, "Summarise an output file or a JSON report");
  report.footer(report_examples)
      ->add_option_function<std::string>(
          "FILE", [&arguments](const std::string& file) { arguments.summarised = file; },
          "An output, or what --report wrote")
      ->type_name("")
      ->required();
  add_path(report, "--html", "PAGE", arguments.html, "Draw it as one self-contained page");
  report.add_flag("-q,--quiet", options.quiet, "Print no summary");
}

}  // namespace

Arguments parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app("Ladle sorts tables and solves dense systems of any size, within a memory budget.",
               "ladle");
  app.get_formatter()->column_width(28);
  app.set_version_flag("--version", fmt::format("ladle {}", version()), "Print the version");
  app.require_subcommand(0, 1);
  add_commands(app, arguments);
  app.footer(overview);
  try {
    app.parse(argc, argv);
    if (arguments.command != Command::none) return arguments;
    return {.mistake =
                "give a command: run, plan, calibrate, devices or report. See `ladle --help`."};
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::CallForVersion& asked) {
    return {.text = asked.what() + std::string("\n")};
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    if (commands.empty() && argc > 1) {
      return {.mistake = fmt::format("`{}` is not a command. See `ladle --help`.", argv[1])};
    }
    return {.mistake = fmt::format("{}. See `ladle {}--help`.", error.what(),
                                   commands.empty() ? "" : commands[0]->get_name() + " ")};
  } catch (const Error& error) {
    return {.mistake = error.what()};
  }
}

}  // namespace ladle::scheduler
