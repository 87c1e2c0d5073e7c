#include <algorithm>
#include <ostream>

#include "scheduler/calibration/calibrate.hpp"
#include "scheduler/commands/command.hpp"
#include "scheduler/plan/planner.hpp"
#include "scheduler/plan/sbatch.hpp"
#include "scheduler/report/text.hpp"
#include "scheduler/small_files.hpp"

namespace ladle::scheduler {
namespace {

// A profile that the user names is taken as it is: it may well come from the cluster.
std::optional<Calibration> named_profile(const Options& options) {
  if (!options.profile) return std::nullopt;
  const auto text = read_start(*options.profile, largest_profile);
  if (!text) fail_usage("cannot read the profile {}.", options.profile->string());
  try {
    return parse_calibration(*text);
  } catch (const Error& error) {
    fail_usage("cannot plan with the profile {}, as {}.", options.profile->string(), error.what());
  }
}

// Release 1.0's rate may be from within one host. It counts only if the user vouches for it, by
// naming a profile that `ladle calibrate` wrote.
void vet_network(Calibration& calibration, bool named, Console& console) {
  if (calibration.parts.contains(network_between_hosts)) return;
  Profile::Machine& machine = calibration.profile.machine;
  if (const auto old = calibration.parts.find(network_of_unknown_reach);
      old != calibration.parts.end() && !(named && old->second.effort == Effort::full)) {
    machine.network = Network().rate;
    machine.message_seconds = Network().message_seconds;
  }
  console.note(fmt::format(
      "assuming {} between hosts. To measure that, run `ladle calibrate --profile FILE` on two.",
      per_second(machine.network)));
}

// Every rank is taken to have a host, a GPU and a disk like those that the profile measured.
Cluster absent_cluster(RankResources& local, const Batch& batch, Console& console) {
  const Options& options = batch.options;
  const std::optional<Calibration> named = named_profile(options);
  Batch on_this_machine = batch;
  on_this_machine.options.transport.reset();
  Calibration calibration = named ? *named : survey(local, on_this_machine, console).calibration();
  if (options.device == DeviceChoice::cuda && calibration.identity.backend != "cuda") {
    console.warn(
        "there is no GPU here, so the times are this CPU's. For the GPU's, run `ladle calibrate "
        "--profile FILE` on the cluster, and give that file to --profile.");
    calibration.identity.backend = "cuda";
  }
  if (*options.ranks > 1) vet_network(calibration, named.has_value(), console);
  Topology topology{.ranks = *options.ranks, .threads = local.topology.threads};
  const bool on_gpus = calibration.identity.backend == "cuda";
  if (!on_gpus && options.transport == TransportChoice::nccl) {
    fail("--transport nccl, but the ranks would use the CPU. Give --profile one from a GPU.");
  }
  if (on_gpus && options.transport != TransportChoice::mpi) topology.transport = Transport::nccl;
  const auto machine = calibration.parts.find("machine");
  if (named && machine != calibration.parts.end()) topology.threads = machine->second.threads;

  const Footprint here =
      derive_budgets({}, local.device->backend(), local.topology.room, calibration.fixed).usable;
  const Footprint budget{options.device_memory.value_or(here.device),
                         options.host_memory.value_or(here.host)};
  if (!options.device_memory || !options.host_memory) {
    console.note("where --device-memory or --host-memory is not given, a rank gets this machine's");
  }
  return {topology,
          {budget, budget, budget},
          std::move(calibration),
          *local.device,
          options.checkpoint_every};
}

template <class Plan>
auto on_absent_cluster(const Batch& batch, Console& console, Plan plan) {
  Comm alone;
  const bool on_cpu = batch.options.device == DeviceChoice::cpu;
  RankResources local(alone, on_cpu ? DeviceChoice::cpu : DeviceChoice::automatic, console);
  return plan(absent_cluster(local, batch, console), DiskSpace(batch.options));
}

int plan_on_root(const Batch& batch, const Cluster& cluster, DiskSpace space,
                 const std::optional<Path>& report, Console& console, std::ostream& out) {
  const Options& options = batch.options;
  const std::vector<JobReport> jobs = plan_waves(batch, cluster, std::move(space), console);
  const int status = exit_status(jobs);
  if (report) replace_file(*report, to_json(jobs));
  if (options.json) {
    out << to_json(jobs);
    return status;
  }
  print_plans(jobs, out);
  if (status != exit_done) return status;
  double seconds = 0;
  for (const JobReport& job : jobs) seconds = std::max(seconds, job.end);
  out << fmt::format("{} on {}: about {}\n", count_of(std::ssize(jobs), "job"),
                     count_of(cluster.topology().ranks, "rank"), format_seconds(seconds));
  if (options.ranks) suggest_sbatch(jobs, cluster, options, seconds, out);
  return status;
}

}  // namespace

std::vector<JobReport> plan_waves(const Batch& batch, const Cluster& cluster, DiskSpace space,
                                  Console& console) {
  Planner planner(batch, cluster, true);
  for (const std::vector<Index>& wave : batch.waves) {
    planner.plan(wave, space);
    announce_planning(wave, planner.reports(), console);
  }
  return std::move(planner.reports());
}

std::vector<JobReport> plan_for_absent_cluster(const Batch& batch, Console& console) {
  return on_absent_cluster(batch, console, [&](const Cluster& cluster, const DiskSpace& space) {
    return plan_waves(batch, cluster, space, console);
  });
}

int plan_batch(Comm& world, const Options& options, std::ostream& out, std::ostream& err) {
  return run_command(world, options, err, [&](Console& console) {
    const Batch batch = open_batch(world, options, console);
    const DeviceChoice choice = batch.options.device.value_or(DeviceChoice::automatic);
    if (options.ranks) {
      if (!world.is_root()) return exit_done;
      return on_absent_cluster(batch, console, [&](const Cluster& cluster, const DiskSpace& space) {
        return plan_on_root(batch, cluster, space, options.report, console, out);
      });
    }
    RankResources local(world, choice, console);
    if (world.is_root()) console.note("planning for " + local.describe());
    const Cluster cluster = survey(local, batch, console);
    const DiskSpace space(batch.options, local);
    return world.is_root() ? plan_on_root(batch, cluster, space, options.report, console, out)
                           : exit_done;
  });
}

}  // namespace ladle::scheduler
