#include <algorithm>
#include <cmath>
#include <ostream>

#include "scheduler/command.hpp"
#include "scheduler/machine/calibrate.hpp"
#include "scheduler/machine/disk.hpp"
#include "scheduler/plan/planner.hpp"
#include "scheduler/report/text.hpp"

namespace ladle::scheduler {
namespace {

// A profile that the user names is taken as it is: it may well come from the cluster.
std::optional<Calibration> named_profile(const Options& options) {
  const auto text = options.profile ? read_start(*options.profile, MiB) : std::nullopt;
  if (options.profile && !text)
    fail_usage("cannot read the profile {}.", options.profile->string());
  try {
    return text ? std::optional(parse_calibration(*text)) : std::nullopt;
  } catch (const Error& error) {
    fail_usage("cannot plan with the profile {}, as {}.", options.profile->string(), error.what());
  }
}

// Every rank is taken to have a host, a GPU and a disk like those that the profile measured.
Cluster absent_cluster(Site& site, const Batch& batch, Console& console) {
  const Options& options = batch.options;
  const std::optional<Calibration> named = named_profile(options);
  Calibration calibration = named ? *named : survey(site, batch, console).calibration();
  if (options.device == DeviceChoice::cuda && calibration.identity.backend != "cuda") {
    console.warn(
        "there is no GPU here, so the times are this CPU's. For the GPU's, run `ladle calibrate "
        "--profile FILE` on the cluster, and give that file to --profile.");
    calibration.identity.backend = "cuda";
  }
  Spread spread{.ranks = *options.ranks, .threads = site.spread.threads};
  const auto machine = calibration.parts.find("machine");
  if (named && machine != calibration.parts.end()) spread.threads = machine->second.threads;

  const Footprint here =
      derive_budgets({}, site.device->backend(), site.spread.room, calibration.fixed).usable;
  const Footprint budget{options.device_memory.value_or(here.device),
                         options.host_memory.value_or(here.host)};
  if (!options.device_memory || !options.host_memory) {
    console.note("where --device-memory or --host-memory is not given, a rank gets this machine's");
  }
  return {spread, {budget, budget, budget}, std::move(calibration), *site.device};
}

std::string slurm_time(double seconds) {
  const Index minutes = std::llround(std::ceil(std::min(seconds, 1e12) / 60));
  const std::string days = minutes >= 24 * 60 ? fmt::format("{}-", minutes / (24 * 60)) : "";
  return fmt::format("{}{:02}:{:02}:00", days, minutes / 60 % 24, minutes % 60);
}

// Exact, where format_size() rounds.
std::string size_flag(Bytes bytes) {
  if (bytes % GiB == 0) return fmt::format("{}GiB", bytes / GiB);
  return bytes % MiB == 0 ? fmt::format("{}MiB", bytes / MiB) : std::to_string(bytes);
}

void suggest_sbatch(const std::vector<JobReport>& jobs, const Cluster& cluster,
                    const Options& options, double seconds, std::ostream& out) {
  int tasks = 1;
  Footprint most;
  for (const JobReport& job : jobs) {
    if (!job.ranks.empty()) tasks = std::max(tasks, job.ranks.back() + 1);
    most = larger_of(most, job.predicted);
  }
  const bool on_gpu = cluster.backend() == "cuda";
  // Jobs that need far less than the budgets should not wait in the queue for all of them.
  const auto ample = [&](Bytes Footprint::*tier) {
    return std::min(cluster.budgets().stated.*tier, round_up(4 * (most.*tier) + 1, GiB));
  };
  const Footprint budget{ample(&Footprint::device), ample(&Footprint::host)};
  const int threads = cluster.spread().threads;
  const Bytes fixed = std::max(2 * cluster.calibration().fixed.host, GiB);
  const Bytes ram = budget.host + (on_gpu ? 0 : budget.device) + fixed;
  out << fmt::format("\n#SBATCH --ntasks={}\n#SBATCH --cpus-per-task={}\n", tasks, threads)
      << (on_gpu ? "#SBATCH --gpus-per-task=1\n" : "")
      << fmt::format("#SBATCH --mem-per-cpu={}M\n", ceil_div(ram, threads * MiB))
      << fmt::format("#SBATCH --time={}\n", slurm_time(1.5 * seconds + 300))
      << "#SBATCH --signal=USR1@120\n#SBATCH --requeue\nsrun ladle run";
  for (const Path& file : options.job_files) out << ' ' << printable(file.string());
  out << " --device-memory " << size_flag(budget.device) << " --host-memory "
      << size_flag(budget.host) << '\n';
  if (most.scratch > 0)
    out << "# Each task needs " << format_size(most.scratch) << " of scratch.\n";
}

int plan_on_root(const Batch& batch, const Cluster& cluster, const DiskSpace& space,
                 const std::optional<Path>& report, Console& console, std::ostream& out) {
  const Options& options = batch.options;
  Planner planner(batch, cluster, true);
  const std::vector<JobReport>& jobs = planner.reports();
  for (const std::vector<Index>& wave : batch.waves) {
    planner.plan(wave, space);
    announce_planning(wave, jobs, console);
  }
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
                     count_of(cluster.spread().ranks, "rank"), format_seconds(seconds));
  if (options.ranks) suggest_sbatch(jobs, cluster, options, seconds, out);
  return status;
}

}  // namespace

int plan_batch(Comm& world, const Options& options, std::ostream& out, std::ostream& err) {
  return run_command(world, options, err, [&](Console& console) {
    const Batch batch = open_batch(world, options, console);
    const DeviceChoice choice = batch.options.device.value_or(DeviceChoice::automatic);
    if (options.ranks) {
      if (!world.is_root()) return exit_done;
      Comm alone;
      Site site(alone, choice == DeviceChoice::cpu ? choice : DeviceChoice::automatic, console);
      return plan_on_root(batch, absent_cluster(site, batch, console), DiskSpace(batch.options),
                          options.report, console, out);
    }
    Site site(world, choice, console);
    if (world.is_root()) console.note("planning for " + site.describe());
    const Cluster cluster = survey(site, batch, console);
    const DiskSpace space(batch.options, site);
    return world.is_root() ? plan_on_root(batch, cluster, space, options.report, console, out)
                           : exit_done;
  });
}

}  // namespace ladle::scheduler
