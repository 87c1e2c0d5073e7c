#pragma once

#include <functional>

#include "scheduler/calibration/calibrate.hpp"
#include "scheduler/commands/commands.hpp"
#include "scheduler/jobfile/batch.hpp"
#include "scheduler/plan/cluster.hpp"
#include "scheduler/report/console.hpp"
#include "scheduler/report/report.hpp"
#include "scheduler/run/job_run.hpp"

namespace ladle::scheduler {

// Collective. Runs a command's body, and gives every rank the root's exit status. An error on any
// rank is printed once.
int run_command(Comm& world, const Options& options, std::ostream& err,
                const std::function<int(Console&)>& body);

// Collective. Reads the job files, and checks that the command would replace nothing that it must
// not.
Batch open_batch(Comm& world, const Options& flags, Console& console);

// Collective. The ranks that are there, calibrated for the batch's kinds of job.
Cluster survey(RankResources& local, const Batch& batch, Console& console,
               ProfileCache* cache = nullptr);

// Collective. Runs a batch that `began` then. The root gets every job's entry, and if the options
// ask for a trace, each rank's `events`.
std::vector<JobReport> run_waves(const Batch& batch, Stage& stage, double began,
                                 std::vector<std::string>& events);

// The report and the trace, if the options ask for them.
void write_side_files(const Options& options, const std::vector<JobReport>& jobs,
                      const std::vector<std::string>& events);

// These two are for the root alone.
std::vector<JobReport> plan_waves(const Batch& batch, const Cluster& cluster, DiskSpace space,
                                  Console& console);
std::vector<JobReport> plan_for_absent_cluster(const Batch& batch, Console& console);

// Prints a job's error, if it has one that is its own.
void announce_error(const JobReport& job, Console& console);

// Prints what the planner found in the tasks of a wave.
void announce_planning(const std::vector<Index>& wave, const std::vector<JobReport>& jobs,
                       Console& console);

int exit_status(const std::vector<JobReport>& jobs);

}  // namespace ladle::scheduler
