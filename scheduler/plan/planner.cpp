#include "scheduler/plan/planner.hpp"

#include <algorithm>
#include <array>

#include "framework/core/stop.hpp"
#include "framework/io/files/signatures.hpp"
#include "framework/io/output/memory_output.hpp"
#include "framework/io/output/output.hpp"
#include "framework/job/paths.hpp"
#include "scheduler/plan/explain.hpp"
#include "scheduler/plan/page_cache.hpp"
#include "scheduler/plan/spill.hpp"
#include "scheduler/report/text.hpp"

namespace ladle::scheduler {
namespace {

Footprint with_scratch(Footprint budget, Bytes scratch) {
  budget.scratch = scratch;
  return budget;
}

// Some warnings tell how one run went, and say nothing of its result. Outputs of every release hold
// them as text, so they are known by how they start.
bool is_about_the_run(const std::string& warning) {
  const std::array starts{restart_warning, "planned again, for ", "asks for ",
                          "the file system of "};
  return std::any_of(starts.begin(), starts.end(),
                     [&](const char* start) { return warning.starts_with(start); });
}

void add_warning(const std::string& warning, JobReport& report) {
  if (std::count(report.warnings.begin(), report.warnings.end(), warning) == 0) {
    report.warnings.push_back(warning);
  }
}

// False if the stored entry is damaged: nobody could then be told what its run warned of.
bool repeat_findings(const std::string& stored, JobReport& report) try {
  const std::vector<JobReport> entries = parse_report(stored);
  if (entries.empty()) return false;
  report.method = entries[0].method;
  report.figures = entries[0].figures;
  for (const std::string& warning : entries[0].warnings) {
    if (!is_about_the_run(warning)) add_warning(warning, report);
  }
  return true;
} catch (const Error&) {
  return false;
}

// Results in memory are no part of a job's budgets, but they leave less for those.
Budgets budgets_beside_results(const Task& task, const Job& job, const Options& options,
                               const Cluster& cluster) {
  const int ranks = cluster.topology().ranks;
  std::vector<Bytes> parts(ranks);
  for (const DatasetSpec& dataset : job.outputs()) {
    for (int rank = 0; rank < ranks; ++rank) {
      parts[rank] = checked_add(parts[rank], task.results->part_for(rank, dataset).size());
    }
  }
  const bool on_cpu = cluster.backend() == name_of(Backend::cpu);
  const bool on_gpu = !on_cpu && task.results->prefers_gpu();
  Memory room = cluster.topology().room;
  Bytes& home = on_gpu ? room.device : room.host;
  Bytes needed = std::ranges::max(parts);
  if (job.outputs_may_shrink()) needed = std::min(needed, home / 3);
  if (needed > home) {
    fail("its results need {} of {} memory, but {} is free. Give the job an `output` file.",
         format_size(needed), on_gpu ? "GPU" : "host", format_size(home));
  }
  home -= needed;
  if (ranks > 1) room.host -= std::min(needed, room.host / 2);  // on their way to other ranks
  const Budgets less = derive_budgets(options, on_cpu ? Backend::cpu : Backend::cuda, room,
                                      cluster.calibration().fixed);
  Budgets budgets = cluster.budgets();
  for (const auto kind : {&Budgets::stated, &Budgets::usable, &Budgets::ceiling}) {
    (budgets.*kind).device = std::min((budgets.*kind).device, (less.*kind).device);
    (budgets.*kind).host = std::min((budgets.*kind).host, (less.*kind).host);
  }
  return budgets;
}

}  // namespace

JobReport blank_report(const Task& task, const Cluster& cluster) {
  const OutputName& output = task.output;
  return {.name = task.name,
          .kind = task.kind,
          .output = task.results != nullptr
                        ? ""
                        : output.file.string() + (output.group == "/" ? "" : ":" + output.group),
          .device = cluster.backend(),
          .transport = name_of(cluster.topology().transport),
          .budget = cluster.budgets().stated};
}

std::vector<std::string> planning_warnings(const Task& task, const Job& job,
                                           const Cluster& cluster) {
  std::vector<std::string> warnings = job.warnings();
  if (const Path& file = task.output.file; has_foreign_suffix(file)) {
    warnings.push_back(fmt::format("the output {} is HDF5, whatever its suffix says. Call it {}.",
                                   file.string(),
                                   Path(file.filename()).replace_extension("h5").string()));
  }
  if (task.ranks > cluster.topology().ranks) {
    warnings.push_back(fmt::format("asks for {} ranks, but gets the {} that the batch has.",
                                   *task.ranks, cluster.topology().ranks));
  }
  if (task.grid && task.grid->rows > 1 && !job.takes_grid()) {
    warnings.push_back(fmt::format("asks for a grid of {} x {}, but only a square solve has one.",
                                   task.grid->rows, task.grid->columns));
  }
  return warnings;
}

Planner::Planner(const Batch& batch, const Cluster& cluster, bool dry_run)
    : batch_(batch), cluster_(cluster), dry_run_(dry_run) {
  for (const Task& task : batch.tasks) {
    unwritten_.emplace(task.output.file, std::ssize(reports_));
    reports_.push_back(blank_report(task, cluster));
  }
}

std::vector<Assignment> Planner::plan(const std::vector<Index>& wave, DiskSpace& space) {
  examined_.clear();
  // Other hosts may have written these, and no glob or link must miss them.
  for (const Path& output : std::exchange(last_outputs_, {})) revalidate(output);
  std::vector<Candidate> candidates;
  std::vector<std::vector<Width>> widths;
  for (const Index task : wave) {
    try {
      std::optional<Candidate> candidate = is_blocked(task) ? std::nullopt : examine(task, space);
      if (!candidate) continue;
      widths.push_back(candidate->widths);
      candidates.push_back(std::move(*candidate));
    } catch (...) {
      const Error error = to_error(std::current_exception());
      if (error.kind() == Error::Kind::usage && first_wave_) {
        fail_usage("{}: {}", batch_.tasks[task].where, error.what());
      }
      record_error(error, reports_[task]);
    }
  }
  first_wave_ = false;
  warn_of_early_reads();
  for (const Index task : wave) unwritten_.erase(batch_.tasks[task].output.file);

  const int ranks = cluster_.topology().ranks;
  std::vector<Assignment> assignments;
  double seconds = 0;
  for (const Placement& placement : pack(widths, ranks)) {
    Candidate& candidate = candidates[placement.job];
    candidate.assignment.ranks = placement.ranks;
    assignments.push_back(candidate.assignment);
    last_outputs_.push_back(batch_.tasks[candidate.assignment.task].output.file);
    if (dry_run_) record(candidate, placement);
    seconds = std::max(seconds, placement.end);
  }
  wave_start_ += seconds;
  return assignments;
}

Examined Planner::take_examined(Index task) {
  auto entry = examined_.extract(task);
  LADLE_ASSERT(!entry.empty());
  return std::move(entry.mapped());
}

std::vector<Index> Planner::take_littered() {
  std::erase_if(littered_, [&](Index task) {
    return reports_[task].status != Status::done && reports_[task].status != Status::up_to_date;
  });
  return std::exchange(littered_, {});
}

bool Planner::is_blocked(Index task) {
  for (const Index need : batch_.tasks[task].needs) {
    const JobReport& before = reports_[need];
    if (before.status != Status::failed && before.status != Status::skipped) continue;
    reports_[task].status = Status::skipped;
    reports_[task].error = fmt::format("needs the output of `{}`, which {}.", before.name,
                                       before.status == Status::failed ? "failed" : "was skipped");
    return true;
  }
  stop_if_requested();
  return false;
}

bool Planner::is_up_to_date(Index task, const Inputs& inputs) {
  const std::vector<Index>& needs = batch_.tasks[task].needs;
  const auto will_change = [&](Index need) { return dry_run_ && !reports_[need].up_to_date; };
  if (batch_.options.force || std::any_of(needs.begin(), needs.end(), will_change)) return false;
  const std::optional<Provenance> provenance = read_provenance(batch_.tasks[task].output.file);
  if (!provenance || !inputs.has_fingerprint(provenance->fingerprint)) return false;
  return inputs.matches(provenance->inputs, digests_) &&
         repeat_findings(provenance->report, reports_[task]);
}

std::optional<Planner::Candidate> Planner::examine(Index index, DiskSpace& space) {
  const Task& task = batch_.tasks[index];
  JobReport& report = reports_[index];
  const bool has_file = task.results == nullptr;
  if (has_file) revalidate(task.output.file);
  Examined examined{Inputs(task, catalog_)};
  if (!dry_run_ && space.is_littered(task)) littered_.push_back(index);
  for (const Inputs::Item& item : examined.inputs.items()) {
    const auto writer = item.linked ? unwritten_.find(resolve(item.file)) : unwritten_.end();
    if (writer != unwritten_.end()) early_reads_.emplace_back(index, writer->second);
  }
  if (has_file && is_up_to_date(index, examined.inputs)) {
    if (!dry_run_) {
      report.status = Status::up_to_date;
      remove_abandoned_output(task.output.file);
      return std::nullopt;
    }
    report.up_to_date = true;
  }
  if (has_file) examined.inputs.check_output(batch_.options.overwrite);
  if (!dry_run_) examined.inputs.settle();
  examined.job = make_job(task, catalog_);
  if (dry_run_) {  // in a run, the job itself gives these, and so stores them
    for (const std::string& warning : planning_warnings(task, *examined.job, cluster_)) {
      add_warning(warning, report);
    }
  }
  Candidate candidate = size_up(index, examined, space);
  if (has_file && !report.up_to_date) space.set_aside(task, *examined.job);
  if (dry_run_ && !report.up_to_date) {
    catalog_.promise(task.output.file, examined.job->outputs());
    for (const Path& link : task.links) catalog_.promise(link, examined.job->outputs());
  }
  examined_.emplace(index, std::move(examined));
  return candidate;
}

Planner::Candidate Planner::size_up(Index index, const Examined& examined, const DiskSpace& space) {
  const Task& task = batch_.tasks[index];
  const Job& job = *examined.job;
  JobReport& report = reports_[index];
  const bool has_file = task.results == nullptr;
  Bytes output_bytes = has_file ? size_of_output(job) : 0;
  if (const auto shortfall = has_file ? space.output_shortfall(task, job) : std::nullopt) {
    if (!job.outputs_may_shrink() && !report.up_to_date) fail("{}", *shortfall);
    report.warnings.push_back(*shortfall);
    output_bytes = 0;
  }
  const DiskSpace::Share scratch = space.scratch_share(task, output_bytes);
  const Budgets budgets =
      has_file ? cluster_.budgets() : budgets_beside_results(task, job, batch_.options, cluster_);
  const Footprint budget = with_scratch(budgets.usable, scratch.usable);
  report.budget = with_scratch(budgets.stated, scratch.stated);
  Candidate candidate{
      {.task = index, .budget = budget, .stated = report.budget}, {}, task.ranks.has_value()};
  if (resume(examined, with_scratch(budgets.ceiling, scratch.ceiling), candidate)) return candidate;

  const int all = cluster_.topology().ranks;
  const int most = std::min(task.ranks.value_or(all), all);
  if (!task.ranks) {
    candidate.widths = useful_widths(job, cluster_, budget);
  } else if (const std::optional<Strategy> best = cluster_.best(job, most, budget)) {
    candidate.widths = {{most, best->seconds}};
  }
  if (candidate.widths.empty()) {
    check_named_strategy(task, job, cluster_, task.ranks ? std::vector{most} : rank_counts(all),
                         budget);
    fail("{}", explain_refusal(job, cluster_, most, budget, scratch.folder));
  }
  if (scratch.in_memory && cluster_.best(job, candidate.widths[0].ranks, budget)->memory.scratch >
                               cluster_.topology().room.host - budget.host) {
    report.warnings.emplace_back(
        "its scratch folder is in RAM, which may run out. Use --scratch with a folder on a disk.");
  }
  return candidate;
}

// Takes a dead run's ranks and budgets, if its plan still fits and the budgets have not grown much.
bool Planner::resume(const Examined& examined, const Footprint& ceiling,
                     Candidate& candidate) const {
  Assignment& assignment = candidate.assignment;
  const Task& task = batch_.tasks[assignment.task];
  const int all = cluster_.topology().ranks;
  const auto earlier =
      Allotment::load(scratch_of(task, batch_.options, 0), 0, examined.inputs.fingerprint());
  if (!earlier || batch_.options.ranks) return false;
  if (earlier->ranks != std::min(task.ranks.value_or(earlier->ranks), all)) return false;
  const auto has_grown = [&](Bytes Footprint::*tier) {
    return assignment.budget.*tier > earlier->budget.*tier + earlier->budget.*tier / 2;
  };
  if (has_grown(&Footprint::device) || has_grown(&Footprint::host)) return false;
  const auto best = cluster_.best(*examined.job, earlier->ranks, earlier->budget);
  if (!best || !best->memory.fits(ceiling)) return false;
  assignment.budget = earlier->budget;
  assignment.stated = larger_of(assignment.stated, best->memory);
  candidate.widths = {{earlier->ranks, best->seconds}};
  candidate.ranks_fixed = true;
  return true;
}

// Jobs are ordered by the files that they name, and not by what those link to inside.
void Planner::warn_of_early_reads() {
  for (const auto& [reader, writer] : std::exchange(early_reads_, {})) {
    const JobReport& other = reports_[writer];
    if (reader == writer || other.status == Status::up_to_date || other.up_to_date) continue;
    reports_[reader].warnings.push_back(fmt::format(
        "its input leads to {}, which `{}` writes, and it does not wait for that job. Run the "
        "batch again to use the new file.",
        batch_.tasks[writer].output.file.string(), other.name));
  }
}

void Planner::record(const Candidate& candidate, const Placement& placement) {
  const Assignment& assignment = candidate.assignment;
  const Job& job = *examined_.at(assignment.task).job;
  const auto ranks = static_cast<int>(assignment.ranks.size());
  JobReport& report = reports_[assignment.task];
  const Strategy chosen = cluster_.best(job, ranks, assignment.budget).value();
  record_plan(chosen, assignment.ranks, assignment.stated, report);
  report.predicted_seconds = seconds_with_page_cache(
      chosen, job, examined_.at(assignment.task).inputs, cluster_, ranks, assignment.budget);
  report.alternatives =
      explain_choice(job, cluster_, ranks, candidate.ranks_fixed, assignment.budget);
  report.start = wave_start_ + placement.start;
  report.end = wave_start_ + placement.end;
}

}  // namespace ladle::scheduler
