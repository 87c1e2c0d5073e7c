#include "scheduler/run/job_run.hpp"

#include <algorithm>

#include "framework/core/checksum.hpp"
#include "framework/core/stop.hpp"
#include "framework/io/files/partial_file.hpp"
#include "framework/io/output/memory_output.hpp"
#include "framework/io/output/output.hpp"
#include "scheduler/plan/explain.hpp"
#include "scheduler/plan/page_cache.hpp"
#include "scheduler/plan/spill.hpp"
#include "scheduler/report/progress.hpp"
#include "scheduler/run/join.hpp"

namespace ladle::scheduler {
namespace {

constexpr double first_progress_seconds = 10;

bool is_there(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// Collective, under the output's lock. A host may hold files of ranks that now run elsewhere.
void remove_all(Comm& group, Scratch& scratch) {
  scratch.remove(group.size());
  group.barrier();
  scratch.remove_of([](int) { return true; });
  group.barrier();
}

// One job on one of its ranks. Its methods are collective.
class JobRun {
 public:
  JobRun(Stage& stage, Comm& group, const Assignment& assignment, View view,
         std::unique_ptr<Job> job)
      : stage_(stage),
        group_(group),
        task_(*view.task),
        assignment_(assignment),
        budget_(assignment.budget),
        report_(blank_report(task_, stage.cluster)),
        view_(std::move(view)),
        job_(std::move(job)) {}

  JobReport run() {
    report_.status = Status::done;
    report_.start = now() - stage_.origin;
    try {
      group_.together([&] {
        stop_if_requested();
        std::optional<ProgressDisplay> display;
        if (group_.is_root()) {
          display.emplace(stage_.console, task_.name, log_, first_progress_seconds);
        }
        open();
        run_within_memory();
      });
      remove_scratch(group_, task_, stage_.options);
    } catch (const Error& error) {
      record_error(error, report_);
      if (report_.status == Status::interrupted) request_stop();  // it may have reached one rank
      // The next run may not see the scratch files, as on other nodes. It should then say so.
      if (kept_scratch_ && group_.is_root()) PartialFile::leave_trace(output_name().file);
      if (report_.status == Status::failed) explain_failure(error);
    }
    JobReport entry = joined_entry();
    if (stage_.trace && !report_.strategy.empty()) {
      stage_.trace->add(report_, log_.record().spans, stage_.origin);
    }
    if (group_.is_root()) announce(entry.warnings);
    return entry;
  }

 private:
  void open() {
    if (view_.error) throw Error(*view_.error);
    if (group_.any(view_.seen_here().changed_file().has_value())) look_again();
    group_.barrier();
    opened_ = true;
    if (!job_) job_ = make_job(task_, Catalog());
    if (!group_.is_root()) return;
    for (const std::string& text : planning_warnings(task_, *job_, stage_.cluster)) log_.warn(text);
    announce(log_.record().warnings);
  }

  // An input has changed since the wave was planned.
  void look_again() {
    job_.reset();
    std::vector<View> views{{&task_, {0, group_.size()}}};
    if (group_.is_root()) {
      if (view_.copies) check_unchanged();  // the planner's host is no longer there to ask
      views[0].inputs.emplace(task_, Catalog()).settle();
    }
    compare_inputs(group_, stage_.local, views);
    view_ = std::move(views[0]);
    stop_if_requested();
    if (view_.error) throw Error(*view_.error);
  }

  // Not collective.
  void check_unchanged() const {
    const std::optional<Path> file = view_.seen_here().changed_file();
    if (!file) return;
    fail("{} changed while the job ran{}, so the result is not kept. Run it again.", file->string(),
         view_.copies ? " on " + stage_.local.host : "");
  }

  const Inputs& inputs() const { return view_.inputs.value(); }

  void run_within_memory() {
    constexpr int most_attempts = 8;
    for (int attempt = 1;; ++attempt) {
      const Strategy strategy = agreed_strategy();
      record_plan(strategy, assignment_.ranks, assignment_.stated, report_);
      if (group_.is_root()) {
        report_.predicted_seconds = seconds_with_page_cache(strategy, *job_, view_.seen_here(),
                                                            stage_.cluster, group_.size(), budget_);
      }
      report_.predicted = larger_of(strategy.memory, predicted_before_);
      try {
        std::unique_ptr<Job> sequel = attempt_to_run(strategy);
        if (!sequel) return;
        job_ = held_to_strategy(task_, std::move(sequel));
        ++sequels_;
        predicted_before_ = larger_of(strategy.memory, predicted_before_);
        peak_before_ = report_.peak.value_or(Footprint{});
      } catch (const Error& error) {
        if (error.kind() != Error::Kind::out_of_memory || attempt >= most_attempts) throw;
        if (!shrink_budget(strategy.memory)) throw;
        log_.warn(fmt::format("planned again, for {} of device and {} of host memory, as {}",
                              format_size(budget_.device), format_size(budget_.host),
                              error.what()));
      }
    }
  }

  Strategy agreed_strategy() {
    std::optional<Strategy> strategy = stage_.cluster.best(*job_, group_.size(), budget_);
    if (!strategy) {
      fail("{}", explain_refusal(*job_, stage_.cluster, group_.size(), budget_, ""));
    }
    const std::uint64_t mine = stable_hash(fmt::format(
        "{} {} {} {}", strategy->name, strategy->chunks, strategy->memory.host, strategy->detail));
    if (group_.broadcast_value(mine, 0) != mine) {
      fail(
          "the ranks came to different plans. Check that {} sees the same inputs and runs the "
          "same build of Ladle as the others.",
          stage_.local.host);
    }
    return std::move(*strategy);
  }

  // Returns the sequel of a run that needs another plan.
  std::unique_ptr<Job> attempt_to_run(const Strategy& strategy) {
    Scratch scratch = scratch_of(task_, stage_.options, group_.rank(), inputs().identity());
    const bool was_begun = group_.is_root() && is_there(PartialFile::path_for(output_name().file));
    std::optional<Output> file;
    std::optional<MemoryOutput> memory;
    std::unique_ptr<Job> sequel;
    Sink* output = nullptr;
    group_.together([&] {
      if (task_.results == nullptr) {
        output = &file.emplace(group_, output_name(), log_);
      } else {
        output = &memory.emplace(group_, output_name(), *task_.results, *stage_.local.device, log_);
      }
    });
    try {
      group_.together([&] {
        const bool spared = is_of_later_sequel(scratch);
        if (!spared) prepare_scratch(scratch, strategy, was_begun);
        const Engine engine{group_, *stage_.local.device, *stage_.local.threads,
                            stage_.cluster.checkpoint_every(), stage_.allocate};
        Footprint& peak = report_.peak.emplace();
        sequel = engine.run(strategy, scratch, *output, log_, peak);
        peak = larger_of(peak, peak_before_);
        if (!sequel) file ? publish(*file) : publish(memory.value());
        if (sequel && !spared) remove_all(group_, scratch);
      });
    } catch (const Error& error) {
      // The output's lock is still held, so these files are no other run's.
      group_.together([&] {
        const bool keeps =
            error.kind() == Error::Kind::interrupted ||
            (error.kind() == Error::Kind::no_space && group_.any(scratch.holds_work()));
        const bool can_resume = file && !task_.reads_memory();
        keeps&& can_resume ? keep(scratch) : remove_all(group_, scratch);
      });
      throw;
    }
    return sequel;
  }

  // Whether an earlier run had come further, and left files for a plan that is still to come.
  bool is_of_later_sequel(const Scratch& scratch) {
    const auto earlier = scratch.exists()
                             ? Allotment::load(scratch, group_.rank(), inputs().fingerprint())
                             : std::nullopt;
    return group_.any(earlier && earlier->ranks == group_.size() && earlier->sequels > sequels_);
  }

  void prepare_scratch(const Scratch& scratch, const Strategy& strategy, bool was_begun) {
    const bool spills = strategy.memory.scratch > 0;
    const bool littered = scratch.exists();
    const std::string& fingerprint = inputs().fingerprint();
    const auto earlier =
        littered ? Allotment::load(scratch, group_.rank(), fingerprint) : std::nullopt;
    const bool goes_on = spills && earlier && earlier->ranks == group_.size();
    const bool had_begun = group_.any(littered || (spills && was_begun));
    if (had_begun) {
      if (!goes_on) log_.warn(restart_warning);
      // The plan counts on the space of all that is not used again.
      const std::vector<Index> going_on = group_.all_gather_value<Index>(goes_on ? 1 : 0);
      scratch.remove_of(
          [&](int rank) { return rank < 0 || rank >= group_.size() || going_on[rank] == 0; });
      group_.barrier();
    }
    if (!spills) return;
    // A checkpoint is known by its inputs' stamps, so those must be past being racy.
    inputs().outwait();
    check_unchanged();
    Allotment{group_.size(), budget_, sequels_}.store(scratch, group_.rank(), fingerprint);
  }

  void keep(Scratch& scratch) {
    kept_scratch_ = group_.any(scratch.exists());
    try {
      scratch.sync();
    } catch (const Error& error) {
      log_.warn(fmt::format("some finished work may be lost: {}", error.what()));
    }
  }

  void publish(Output& output) {
    const JobReport entry = joined_entry();
    check_unchanged();
    if (group_.is_root()) view_.seen_here().check_output(stage_.options.overwrite);
    const auto phase = log_.phase("publish");
    output.publish(
        {output_name().group, inputs().fingerprint(), to_json(entry), inputs().record()});
  }

  void publish(MemoryOutput& output) {
    check_unchanged();
    const auto phase = log_.phase("publish");
    output.publish();
  }

  // Halves what the job took of the memory that ran out, or else of the other.
  bool shrink_budget(const Footprint& taken) {
    const Device& device = *stage_.local.device;
    const Bytes free = group_.all_reduce_value(device.free_memory(), Reduction::min) /
                       stage_.cluster.topology().ranks_per_gpu;
    const bool on_gpu = device.backend() == Backend::cuda;
    const bool device_ran_out =
        on_gpu ? with_margin(free) < taken.device : taken.device > taken.host;
    Footprint less_device = budget_, less_host = budget_;
    less_device.device = on_gpu && device_ran_out ? with_margin(free) : taken.device / 2;
    less_host.host = taken.host / 2;
    for (const bool on_device : {device_ran_out, !device_ran_out}) {
      const Footprint& less = on_device ? less_device : less_host;
      if (!stage_.cluster.best(*job_, group_.size(), less)) continue;
      budget_ = less;
      return true;
    }
    return false;
  }

  void explain_failure(const Error& cause) try {
    if (kept_scratch_) {
      report_.error = fmt::format(
          "{} The checkpoint is kept in {}: once there is room, run the same command to go on.",
          cause.what(), scratch_of(task_, stage_.options, 0).folder().string());
    }
    // A file that is being rewritten fails in ways that mislead.
    if (opened_) group_.together([&] { check_unchanged(); });
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::failed) report_.error = error.what();
  }

  JobReport joined_entry() {
    report_.end = now() - stage_.origin;
    report_.bytes_sent = group_.bytes_sent() - sent_before_;
    if (!group_.why_it_fell_back().empty()) {
      report_.transport = name_of(group_.transport());
      log_.warn("its messages went through MPI, as " + group_.why_it_fell_back());
    }
    return join_ranks(group_, report_, log_.record(), stage_.local.world.rank(), stage_.origin);
  }

  // Prints the warnings that it has not yet. Not collective.
  void announce(const std::vector<std::string>& warnings) {
    for (; announced_ < warnings.size(); ++announced_) {
      stage_.console.warn(task_.name + ": " + warnings[announced_]);
    }
  }

  const OutputName& output_name() const { return task_.output; }

  Stage& stage_;
  Comm& group_;
  const Task& task_;
  const Assignment& assignment_;
  Footprint budget_;
  Footprint predicted_before_;  // for the runs that led to a sequel, which the report covers too
  Footprint peak_before_;
  JobReport report_;
  JobLog log_;
  View view_;
  std::unique_ptr<Job> job_;
  Bytes sent_before_ = group_.bytes_sent();
  std::size_t announced_ = 0;
  bool opened_ = false;  // all ranks had the same inputs
  bool kept_scratch_ = false;
  int sequels_ = 0;
};

}  // namespace

JobReport run_job(Stage& stage, Comm& group, const Assignment& assignment, View view,
                  std::unique_ptr<Job> job) {
  return JobRun(stage, group, assignment, std::move(view), std::move(job)).run();
}

void remove_scratch(Comm& group, const Task& task, const Options& options) {
  Scratch scratch = scratch_of(task, options, group.rank());
  if (!group.any(scratch.exists())) return;
  JobLog unheard;
  std::optional<PartialFile> lock;
  bool taken = false;
  try {
    if (group.is_root()) lock.emplace(task.output.file, unheard);
  } catch (const Error&) {  // a run that has the lock will remove them
    taken = is_there(PartialFile::path_for(task.output.file));
  }
  if (!group.any(taken)) remove_all(group, scratch);
}

}  // namespace ladle::scheduler
