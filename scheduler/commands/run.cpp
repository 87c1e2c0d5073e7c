#include <algorithm>
#include <map>
#include <ostream>

#include "framework/core/stop.hpp"
#include "scheduler/commands/command.hpp"
#include "scheduler/run/job_run.hpp"
#include "scheduler/small_files.hpp"

namespace ladle::scheduler {
namespace {

// Runs a batch's waves. The root plans each, and every rank then does its part of it alone.
class Dispatcher {
 public:
  Dispatcher(const Batch& batch, Stage& stage)
      : batch_(batch), stage_(stage), world_(stage.local.world) {
    if (world_.is_root()) planner_.emplace(batch, stage.cluster, false);
  }

  // Collective. The root gets every job's entry.
  std::vector<JobReport> run() {
    for (const std::vector<Index>& wave : batch_.waves) {
      const std::vector<Assignment> assignments = assign(wave);
      std::vector<std::unique_ptr<Job>> jobs;
      std::vector<View> views = compare_views(assignments, jobs);
      std::vector<JobReport> led;
      for (std::size_t i = 0; i < assignments.size(); ++i) {
        if (!views[i].includes(world_.rank())) continue;
        Comm& group = group_of(assignments[i].ranks);
        JobReport entry =
            run_job(stage_, group, assignments[i], std::move(views[i]), std::move(jobs[i]));
        if (!group.is_root()) continue;
        announce_error(entry, stage_.console);
        led.push_back(std::move(entry));
      }
      collect(assignments, std::move(led));
      remove_litter();
    }
    return planner_ ? std::move(planner_->reports()) : std::vector<JobReport>{};
  }

 private:
  std::vector<Assignment> assign(const std::vector<Index>& wave) {
    if (world_.any(stop_requested())) request_stop();
    const DiskSpace space(batch_.options, stage_.local);
    std::vector<Assignment> assignments;
    if (planner_) {
      DiskSpace left = space;
      assignments = planner_->plan(wave, left);
      announce_planning(wave, planner_->reports(), stage_.console);
      if (&wave == batch_.waves.data()) look_ahead(space);
    }
    return from_root(std::move(assignments));
  }

  template <class T>
  std::vector<T> from_root(std::vector<T> values) {
    values.resize(world_.broadcast_value(values.size(), 0));
    if (!values.empty()) world_.broadcast(HostSpan<T>(values).bytes(), 0);
    return values;
  }

  // A mistake in a later job should not show only after hours. This just warns: the outputs that it
  // plans with are the largest possible.
  void look_ahead(DiskSpace space) {
    constexpr double long_wait_seconds = 10;
    if (batch_.waves.size() == 1 || planner_->predicted_seconds() < long_wait_seconds) return;
    Planner rehearsal(batch_, stage_.cluster, true);
    rehearsal.plan(batch_.waves[0], space);
    for (std::size_t later = 1; later < batch_.waves.size(); ++later) {
      rehearsal.plan(batch_.waves[later], space);
      for (const Index task : batch_.waves[later]) {
        const JobReport& job = rehearsal.reports()[task];
        if (job.status != Status::failed) continue;
        stage_.console.warn(job.name + " is likely to fail when its turn comes: " + *job.error);
      }
    }
  }

  // It comes before any job starts, since the root has no part in most. The root's `jobs` are those
  // that it has planned.
  std::vector<View> compare_views(const std::vector<Assignment>& assignments,
                                  std::vector<std::unique_ptr<Job>>& jobs) {
    std::vector<View> views;
    for (const Assignment& assignment : assignments) {
      View& view = views.emplace_back(View{&batch_.tasks[assignment.task], assignment.ranks});
      std::unique_ptr<Job>& job = jobs.emplace_back();
      if (!planner_) continue;
      Examined examined = planner_->take_examined(assignment.task);
      view.inputs = std::move(examined.inputs);
      if (view.includes(0)) job = std::move(examined.job);
    }
    compare_output_folders(world_, stage_.local, views);
    compare_inputs(world_, stage_.local, views);
    if (world_.any(stop_requested())) request_stop();
    return views;
  }

  // A dead run may have had other hosts for a job, or more of them.
  void remove_litter() {
    for (const Index task :
         from_root(planner_ ? planner_->take_littered() : std::vector<Index>())) {
      remove_scratch(world_, batch_.tasks[task], batch_.options);
    }
  }

  Comm& group_of(Range range) {
    auto found = groups_.find({range.begin, range.end});
    if (found != groups_.end()) return found->second;
    std::vector<int> ranks;
    for (Index rank = range.begin; rank < range.end; ++rank) ranks.push_back(checked_int(rank));
    Comm group = world_.subgroup(ranks);
    const Topology& topology = stage_.cluster.topology();
    group.set_transport(topology.transport, !topology.transport_is_required);
    return groups_.emplace(std::pair(range.begin, range.end), std::move(group)).first->second;
  }

  // Each rank's entries come in the order of its assignments.
  void collect(const std::vector<Assignment>& assignments, std::vector<JobReport> led) {
    const std::vector<std::string> texts = world_.gather(planner_ ? "" : to_json(led), 0);
    if (!planner_) return;
    std::vector<std::vector<JobReport>> entries(world_.size());
    entries[0] = std::move(led);
    for (int rank = 1; rank < world_.size(); ++rank) entries[rank] = parse_report(texts[rank]);
    std::vector<std::size_t> next(world_.size());
    for (const Assignment& assignment : assignments) {
      JobReport& entry = entries[assignment.ranks.begin].at(next[assignment.ranks.begin]++);
      JobReport& planned = planner_->reports()[assignment.task];
      entry.warnings.insert(entry.warnings.begin(), planned.warnings.begin(),
                            planned.warnings.end());
      planned = std::move(entry);
    }
  }

  const Batch& batch_;
  Stage& stage_;
  Comm& world_;
  std::optional<Planner> planner_;  // on the root
  std::map<std::pair<Index, Index>, Comm> groups_;
};

}  // namespace

std::vector<JobReport> run_waves(const Batch& batch, Stage& stage, double began,
                                 std::vector<std::string>& events) {
  Comm& world = stage.local.world;
  const bool tracing = world.broadcast_value(batch.options.trace.has_value(), 0);
  if (tracing) stage.trace.emplace(world.rank(), stage.local.host);
  const double elapsed = world.broadcast_value(now() - began, 0);
  stage.origin = now() - elapsed;
  std::vector<JobReport> jobs = Dispatcher(batch, stage).run();
  events = world.gather(tracing ? stage.trace->events() : "", 0);
  return jobs;
}

void write_side_files(const Options& options, const std::vector<JobReport>& jobs,
                      const std::vector<std::string>& events) {
  if (options.report) replace_file(*options.report, to_json(jobs));
  if (options.trace) replace_file(*options.trace, Trace::file_of(events));
}

int run_batch(Comm& world, const Options& options, std::ostream& out, std::ostream& err) {
  const double began = now();
  return run_command(world, options, err, [&](Console& console) {
    const Batch batch = open_batch(world, options, console);
    const Options& settings = batch.options;
    RankResources local(world, settings.device.value_or(DeviceChoice::automatic), console);
    if (world.is_root()) console.note("running on " + local.describe());
    const Cluster cluster = survey(local, batch, console);

    Stage stage{settings, local, cluster, console};
    std::vector<std::string> events;
    const std::vector<JobReport> jobs = run_waves(batch, stage, began, events);
    if (!world.is_root()) return exit_done;

    const int status = exit_status(jobs);
    if (status == exit_stopped) {
      console.warn("stopped by a signal. Finished work is kept: run the same command to go on.");
    }
    if (!settings.quiet) print_table(jobs, out);
    out.flush();
    write_side_files(settings, jobs, events);
    return status;
  });
}

}  // namespace ladle::scheduler
