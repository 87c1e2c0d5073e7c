#include "scheduler/run/job_run.hpp"

#include <algorithm>

#include "framework/core/checksum.hpp"
#include "framework/core/stop.hpp"
#include "framework/io/partial_file.hpp"
#include "scheduler/plan/explain.hpp"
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

// One job on one of its ranks. Its methods are collective.
class JobRun {
 public:
  JobRun(Stage& stage, Comm& group, const Task& task, const Assignment& assignment)
      : stage_(stage),
        group_(group),
        task_(task),
        assignment_(assignment),
        budget_(assignment.budget),
        report_(blank_report(task, stage.cluster)) {}

  JobReport run(std::optional<Examined> examined) {
    report_.status = Status::done;
    report_.start = now() - stage_.origin;
    try {
      group_.together([&] {
        stop_if_requested();
        std::optional<ProgressDisplay> display;
        if (group_.is_root()) {
          display.emplace(stage_.console, task_.name, log_, first_progress_seconds);
        }
        open(std::move(examined));
        run_within_memory();
      });
      remove_scratch(group_, task_, stage_.options);
    } catch (const Error& error) {
      record_error(error, report_);
      if (report_.status == Status::interrupted) request_stop();  // it may have reached one rank
      // The next run may not see the scratch files, as on other nodes. It should then say so.
      if (kept_scratch_ && group_.is_root()) PartialFile::leave_trace(output_name().file);
      if (report_.status == Status::failed) blame_changed_input();
    }
    JobReport entry = joined_entry();
    if (stage_.trace && !report_.strategy.empty()) {
      stage_.trace->add(report_, log_.record().spans, stage_.origin);
    }
    if (group_.is_root()) announce(entry.warnings);
    return entry;
  }

 private:
  void open(std::optional<Examined> examined) {
    const Catalog catalog;
    if (examined && !examined->inputs.changed_file()) {
      inputs_ = std::move(examined->inputs);
      job_ = std::move(examined->job);
    } else if (group_.is_root()) {
      inputs_.emplace(task_, catalog);
    }
    if (inputs_) fingerprint_ = inputs_->fingerprint();
    group_.broadcast(fingerprint_, 0);
    if (!job_) job_ = make_job(task_, catalog);
    if (!group_.is_root()) return;
    for (const std::string& text : planning_warnings(task_, *job_, stage_.cluster)) log_.warn(text);
    announce(log_.record().warnings);
  }

  void run_within_memory() {
    constexpr int most_attempts = 8;
    for (int attempt = 1;; ++attempt) {
      const Strategy strategy = agreed_strategy();
      record_plan(strategy, assignment_.ranks, assignment_.stated, report_);
      try {
        return attempt_to_run(strategy);
      } catch (const Error& error) {
        if (error.kind() != Error::Kind::out_of_memory || attempt == most_attempts) throw;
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
          stage_.site.host);
    }
    return std::move(*strategy);
  }

  void attempt_to_run(const Strategy& strategy) {
    Scratch scratch = scratch_of(task_, stage_.options, group_.rank(), fingerprint_);
    const bool was_begun = group_.is_root() && is_there(PartialFile::path_for(output_name().file));
    std::optional<Output> output;
    group_.together([&] { output.emplace(group_, output_name(), log_); });
    try {
      group_.together([&] {
        prepare_scratch(scratch, strategy, was_begun);
        const Engine engine{group_, *stage_.site.device, *stage_.site.threads};
        engine.run(strategy, scratch, *output, log_, report_.peak.emplace());
        publish(*output);
      });
    } catch (const Error& error) {
      // The output's lock is still held, so these files are no other run's.
      group_.together([&] {
        error.kind() == Error::Kind::interrupted ? keep(scratch) : scratch.remove(group_.size());
      });
      throw;
    }
  }

  void prepare_scratch(const Scratch& scratch, const Strategy& strategy, bool was_begun) {
    const bool spills = strategy.memory.scratch > 0;
    const auto earlier = Allotment::load(scratch, group_.rank(), fingerprint_);
    const bool goes_on = earlier && earlier->ranks == group_.size();
    const bool had_begun = group_.any(was_begun || earlier);
    if (spills ? had_begun && !goes_on : is_there(scratch.folder())) log_.warn(restart_warning);
    if (spills) Allotment{group_.size(), budget_}.store(scratch, group_.rank(), fingerprint_);
  }

  void keep(Scratch& scratch) try {
    kept_scratch_ = is_there(scratch.folder());
    scratch.sync();
  } catch (const Error& error) {
    log_.warn(fmt::format("some finished work may be lost: {}", error.what()));
  }

  void publish(Output& output) {
    const JobReport entry = joined_entry();
    if (group_.is_root()) {
      inputs_->check_unchanged();
      inputs_->check_output(stage_.options.overwrite);
    }
    const auto phase = log_.phase("publish");
    output.publish({output_name().group, fingerprint_, to_json(entry)});
  }

  // Halves what the job took of the memory that ran out, or else of the other.
  bool shrink_budget(const Footprint& taken) {
    const Device& device = *stage_.site.device;
    const Bytes free = group_.all_reduce_value(device.free_memory(), Reduction::min) /
                       stage_.cluster.spread().ranks_per_gpu;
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

  // A file that is being rewritten fails in ways that mislead. Not collective.
  void blame_changed_input() try {
    if (inputs_ && job_) inputs_->check_unchanged();
  } catch (const Error& error) {
    report_.error = error.what();
  }

  JobReport joined_entry() {
    report_.end = now() - stage_.origin;
    return join_ranks(group_, report_, log_.record(), stage_.site.world.rank(), stage_.origin);
  }

  // Prints the warnings that it has not yet. Not collective.
  void announce(const std::vector<std::string>& warnings) {
    for (; announced_ < warnings.size(); ++announced_) {
      stage_.console.warn(task_.name + ": " + warnings[announced_]);
    }
  }

  const OutputName& output_name() const { return task_.output(); }

  Stage& stage_;
  Comm& group_;
  const Task& task_;
  const Assignment& assignment_;
  Footprint budget_;
  JobReport report_;
  JobLog log_;
  std::optional<Inputs> inputs_;  // on the root
  std::string fingerprint_;
  std::unique_ptr<Job> job_;
  std::size_t announced_ = 0;
  bool kept_scratch_ = false;
};

}  // namespace

JobReport run_job(Stage& stage, Comm& group, const Task& task, const Assignment& assignment,
                  std::optional<Examined> examined) {
  return JobRun(stage, group, task, assignment).run(std::move(examined));
}

void remove_scratch(Comm& group, const Task& task, const Options& options) {
  Scratch scratch = scratch_of(task, options, group.rank());
  if (!group.any(is_there(scratch.folder()))) return;
  JobLog unheard;
  std::optional<PartialFile> lock;
  bool taken = false;
  try {
    if (group.is_root()) lock.emplace(task.output().file, unheard);
  } catch (const Error&) {  // a run that has the lock will remove them
    taken = is_there(PartialFile::path_for(task.output().file));
  }
  if (group.any(taken)) return;
  scratch.remove(group.size());
  group.barrier();
}

}  // namespace ladle::scheduler
