#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/checkpoint/scratch.hpp"
#include "framework/comm/comm.hpp"
#include "framework/core/grid.hpp"
#include "framework/core/job_log.hpp"
#include "framework/core/threads/thread_pool.hpp"
#include "framework/device/device.hpp"
#include "framework/io/output/sink.hpp"
#include "framework/job/profile.hpp"
#include "framework/memory/arena.hpp"

namespace ladle {

// What a job is planned for. Equal resources give equal strategies, so every rank of a job can
// work out the same plan for itself.
struct Resources {
  int ranks = 1;
  int threads = 1;   // on each rank
  Footprint budget;  // on each rank
  const Profile& profile;
  Device& device;  // answers the libraries' size queries; planning allocates nothing on it
  Backend backend = device.backend();  // of the ranks: `plan --ranks` may run on another
  Transport transport = Transport::mpi;
  int ranks_per_host = 1;                   // of the job's, the most; neighbours share a host
  std::optional<Grid> grid = std::nullopt;  // that the job file asks for; it has `ranks` ranks
  // The most seconds of work that a kill may lose, if the user has said.
  std::optional<double> checkpoint_every = std::nullopt;
};

class Job;

// What a job runs with, on one of its ranks.
struct JobContext {
  Comm& comm;
  Device& device;
  ThreadPool& threads;
  Workspace& memory;  // exactly as large as the strategy predicted
  Scratch& scratch;
  Sink& output;
  JobLog& log;
  std::optional<double> checkpoint_every = std::nullopt;  // as in Resources
  // A run that finds that it needs another plan sets this on all ranks, and returns unfinished.
  // The sequel is then planned for the same ranks and budgets, and starts with an empty output.
  std::unique_ptr<Job> sequel = nullptr;
};

// One way to do a job, sized to the budgets; or, where it cannot fit them, as small as it gets.
struct Strategy {
  std::string name;    // one of its own among the job's, whatever the budgets
  std::string method;  // of a solve
  Tier tier = Tier::device;
  Index chunks = 1;    // over all ranks
  Footprint memory;    // for the rank that needs most
  double seconds = 0;  // predicted
  std::string detail;  // chunk sizes and passes, in a phrase, for `ladle plan`

  // Collective. Writes and checks the results, and ends with Sink::finish(). It just throws on
  // failure, from any rank. It must not outlive its Job.
  std::function<void(JobContext&)> run;

  bool ruled_out = false;                   // the job file names another
  std::optional<Grid> grid = std::nullopt;  // of a job that takes one
};

// A job whose inputs' metadata has been read and found sound.
class Job {
 public:
  virtual ~Job() = default;

  // At least one. Quick for any size of job: the planner asks for many sets of resources.
  virtual std::vector<Strategy> strategies(const Resources& resources) const = 0;

  // The datasets that it will write, for later jobs' plans and for the disk's space. Where a size
  // shows only in the run, the largest possible.
  virtual std::vector<DatasetSpec> outputs() const = 0;
  virtual bool outputs_may_shrink() const { return false; }

  // Whether its strategies heed Resources::grid.
  virtual bool takes_grid() const { return false; }

  // What the user should know, from the metadata alone.
  virtual std::vector<std::string> warnings() const { return {}; }
};

// Data goes further out only to save a quarter of the time: predictions are rougher out there.
inline bool pays_to_go_out(double outer_seconds, double inner_seconds) {
  return outer_seconds <= 0.75 * inner_seconds && outer_seconds < inner_seconds;
}

// Of the strategies that fit `budget`, the fastest on the innermost tier that it pays to stay on.
// Null if none fits.
const Strategy* choose_strategy(const std::vector<Strategy>& strategies, const Footprint& budget);

// The parts of a JobContext that outlast a job's memory.
struct Engine {
  Comm& comm;
  Device& device;
  ThreadPool& threads;
  std::optional<double> checkpoint_every = std::nullopt;
  std::function<Block<Space::device>(Bytes)> allocate = nullptr;  // in place of the device's

  // Collective. Runs a strategy in arenas of its predicted size. If it fails on any rank, all throw
  // the same Error. `peak` gets what this rank used, in either case. Returns any sequel.
  std::unique_ptr<Job> run(const Strategy& strategy, Scratch& scratch, Sink& output, JobLog& log,
                           Footprint& peak) const;
};

}  // namespace ladle
