#include "scheduler/commands/command.hpp"

#include <algorithm>

#include "scheduler/calibration/calibrate.hpp"
#include "scheduler/machine/transport.hpp"
#include "scheduler/plan/side_files.hpp"
#include "scheduler/plan/spill.hpp"

namespace ladle::scheduler {
namespace {

void warn_of_shortage(const char* flag, Bytes stated, Bytes usable, const std::string& limit,
                      Console& console) {
  if (usable >= stated) return;
  console.warn(fmt::format("{} is {}, but {} leaves {} for each rank. Jobs are planned for that.",
                           flag, format_size(stated), limit, format_size(usable)));
}

}  // namespace

int run_command(Comm& world, const Options& options, std::ostream& err,
                const std::function<int(Console&)>& body) {
  // Several ranks would draw their bars over each other.
  Console console(err, world.size() == 1 ? options.terminal_columns : 0);
  console.set_quiet(options.quiet);
  int status = exit_done;
  try {
    world.together([&] { status = world.broadcast_value(body(console), 0); });
  } catch (const Error& error) {
    if (world.is_root()) console.error(error.what());
    if (error.kind() == Error::Kind::interrupted) return exit_stopped;
    return error.kind() == Error::Kind::usage ? exit_usage : exit_failed;
  }
  return status;
}

Batch open_batch(Comm& world, const Options& flags, Console& console) {
  Batch batch = load_batch(world, flags);
  console.set_quiet(batch.options.quiet);
  if (world.is_root()) check_side_files(batch);
  return batch;
}

Cluster survey(RankResources& local, const Batch& batch, Console& console, ProfileCache* cache) {
  const Options& options = batch.options;
  const Topology topology =
      with_transport(local, options.transport.value_or(TransportChoice::automatic));
  std::set<std::string> kinds;
  for (const Task& task : batch.tasks) kinds.insert(task.kind);
  const Path folder = batch.tasks.empty() ? Path(".") : scratch_folder(batch.tasks[0], options);
  Calibration calibration = obtain_calibration(local, options, kinds, folder, console, cache);
  if (!batch.tasks.empty() && std::ranges::all_of(batch.tasks, &Task::results)) {
    calibration.profile.machine.file_write = calibration.profile.machine.first_touch;
  }

  const Backend backend = local.device->backend();
  Memory fixed = calibration.fixed;
  if (topology.transport == Transport::nccl) {
    fixed = {fixed.device + nccl_memory.device, fixed.host + nccl_memory.host};
  }
  Budgets budgets = derive_budgets(options, backend, topology.room, fixed);
  for (Footprint* budget : {&budgets.stated, &budgets.usable, &budgets.ceiling}) {
    // Ranks may have been started with flags of their own.
    budget->device = local.world.all_reduce_value(budget->device, Reduction::min);
    budget->host = local.world.all_reduce_value(budget->host, Reduction::min);
  }
  if (local.world.is_root() && !options.ranks) {
    warn_of_shortage("--device-memory", budgets.stated.device, budgets.usable.device,
                     backend == Backend::cuda ? "the GPU's free memory" : local.host_limit,
                     console);
    warn_of_shortage("--host-memory", budgets.stated.host, budgets.usable.host, local.host_limit,
                     console);
  }
  // Ranks must agree on their plans, so the root's counts.
  const auto checkpoint_every = local.world.broadcast_value(options.checkpoint_every, 0);
  return {topology, budgets, std::move(calibration), *local.device, checkpoint_every};
}

void announce_error(const JobReport& job, Console& console) {
  if (job.status == Status::failed) console.error(job.name + ": " + job.error.value_or(""));
  if (job.status == Status::skipped) console.warn(job.name + ": " + job.error.value_or(""));
}

void announce_planning(const std::vector<Index>& wave, const std::vector<JobReport>& jobs,
                       Console& console) {
  for (const Index task : wave) {
    const JobReport& job = jobs[task];
    for (const std::string& warning : job.warnings) console.warn(job.name + ": " + warning);
    announce_error(job, console);
  }
}

int exit_status(const std::vector<JobReport>& jobs) {
  const auto any = [&](Status status) {
    return std::any_of(jobs.begin(), jobs.end(),
                       [&](const JobReport& job) { return job.status == status; });
  };
  return any(Status::interrupted) ? exit_stopped : any(Status::failed) ? exit_failed : exit_done;
}

}  // namespace ladle::scheduler
