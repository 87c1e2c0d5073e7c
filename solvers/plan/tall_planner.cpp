#include <climits>

#include "framework/checkpoint/policy.hpp"
#include "solvers/checks/condition.hpp"
#include "solvers/plan/fastest.hpp"
#include "solvers/plan/library_model.hpp"
#include "solvers/plan/staging.hpp"
#include "solvers/plan/strategies.hpp"
#include "solvers/plan/tall_cost.hpp"
#include "solvers/solve/tall/tall_job.hpp"
#include "solvers/solve/tall/truncated_job.hpp"

namespace ladle::solvers {
namespace {

class TallPlanner {
 public:
  TallPlanner(const Problem& problem, const Resources& resources)
      : problem_(problem), resources_(resources), speeds_(resources, problem) {}

  // With the fastest plan that fits, or else the smallest.
  Strategy strategy(bool in_core) const {
    std::vector<Reading> readings{in_core ? Reading::once : Reading::in_turn};
    if (!in_core && !shares_memory_) readings.insert(readings.begin(), Reading::ahead);
    Fastest<TallPlan> fastest;
    std::optional<TallPlan> smallest;
    for (const Reading reading : readings) {
      for (const bool by_library : svd_choices()) smallest = search(reading, by_library, fastest);
    }
    return describe(with_checkpoints(fastest.plan ? *fastest.plan : smallest.value()));
  }

 private:
  // Whether the device's library takes the SVD. The last choice needs the least memory.
  std::vector<bool> svd_choices() const {
    if (!problem_.rank_tolerance) return {false};
    if (n_ > largest_host_svd) return {true};
    const bool host_is_smaller = resources_.backend == Backend::cuda;
    return {host_is_smaller, !host_is_smaller};
  }

  // Wider blocks save passes over M, and taller chunks save latency: it tries each number of
  // passes, with the tallest chunks that then fit. Returns the smallest plan.
  TallPlan search(Reading reading, bool by_library, Fastest<TallPlan>& fastest) const {
    const bool inverts = problem_.want.inverse_diagonal || problem_.want.covariance;
    const Index columns = std::max(problem_.nrhs, inverts ? width_ : 0);
    for (const StagingSizes& staging : stagings_) {
      for (Index passes = 1;; passes += 1 + passes / 8) {
        const Index block = std::max(ceil_div(columns, passes), probe_count);
        const auto with = [&](Index rows) {
          return plan(staging, rows, block, reading, by_library);
        };
        const auto fits = [&](Index rows) { return footprint(with(rows)).fits(resources_.budget); };
        const bool ample = fits(useful_rows_);
        if (ample || fits(n_)) {
          const TallPlan found = with(ample ? useful_rows_ : largest_that(n_, useful_rows_, fits));
          fastest.offer(found, predict_seconds(problem_, found, resources_, speeds_));
          if (ample && passes == 1) return found;
        }
        if (ample || block == probe_count) break;
      }
    }
    return plan(stagings_.back(), n_, probe_count, reading, by_library);
  }

  TallPlan plan(const StagingSizes& staging, Index rows, Index block, Reading reading,
                bool by_library) const {
    TallPlan plan{staging, width_, rows, block, reading};
    if (reading == Reading::ahead) plan.stored_rows = 2 * rows;
    if (reading == Reading::once) {
      plan.stored_rows = own_rows_;
      plan.tries_gram =
          !problem_.rank_tolerance && !problem_.want.inverse_diagonal && !problem_.want.covariance;
    }
    // Short chunks cost the Gram matrix nothing, and leave less to do after the last.
    if (plan.tries_gram) plan.read_rows = std::clamp<Index>(ample_bytes_ / row_bytes_, 1, rows);
    const bool by_rows = (problem_.a->info.layout == Layout::row_major) != problem_.adjoint;
    plan.transposes = reading != Reading::in_turn && !shares_memory_ && by_rows && n_ > 1 &&
                      problem_.a->stored_share == 1;
    if (resources_.backend == Backend::cuda) plan.partial_sums = std::min(rows * n_ / 8, MiB * 4);
    if (by_library) {
      plan.library = problem_.library_workspace.value_or(
          modelled_workspace(resources_.profile, resources_.backend, plan.svd_call(problem_)));
    }
    return plan;
  }

  Footprint footprint(const TallPlan& plan) const {
    Workspace sizing;
    const TallMemory memory(sizing, problem_, plan);
    Footprint all = sizing.peak();
    if (plan.saves) all.scratch = checked_multiply(2, memory.saved_bytes);
    return all;
  }

  // Rows that stay would have to be read again, which is most of their work.
  TallPlan with_checkpoints(const TallPlan& plain) const {
    const std::optional<double> every = resources_.checkpoint_every;
    if (plain.reading == Reading::once ||
        !CheckpointPolicy::plans_to_save(every,
                                         predict_seconds(problem_, plain, resources_, speeds_))) {
      return plain;
    }
    TallPlan plan = plain;
    plan.saves = true;
    plan.scratch_rate = resources_.profile.machine.scratch_write;
    return every || footprint(plan).scratch <= resources_.budget.scratch ? plan : plain;
  }

  std::string detail(const TallPlan& plan) const {
    std::string text = fmt::format("TSQR, on chunks of {} rows", plan.chunk_rows);
    if (plan.saves) text += ", with checkpoints";
    if (plan.tries_gram) return "Cholesky QR and refinement, or where that is unsafe " + text;
    if (!problem_.rank_tolerance) return text;
    return fmt::format(
        "{}, and the SVD of R {}", text,
        plan.library ? fmt::format("by {}", library_name(resources_.backend)) : "on the host");
  }

  Strategy describe(const TallPlan& plan) const {
    const auto run = [&problem = problem_, plan](JobContext& job) {
      if (!problem.rank_tolerance) return run_tall(problem, plan, job);
      if (std::optional<Problem> rest = run_truncated(problem, plan, job)) {
        job.sequel = make_solve_job(std::move(*rest));
      }
    };
    const bool in_core = plan.reading == Reading::once;
    return {.name = in_core ? "rows in core" : "rows streamed",
            .method = name_of(Method::qr),
            .chunks = (in_core ? 1 : ceil_div(own_rows_, plan.chunk_rows)) * resources_.ranks,
            .memory = footprint(plan),
            .seconds = predict_seconds(problem_, plan, resources_, speeds_),
            .detail = detail(plan),
            .run = run,
            .grid = Grid{1, resources_.ranks}};
  }

  const Problem& problem_;
  const Resources& resources_;
  Speeds speeds_;
  bool shares_memory_ = !speeds_.copies_overlap;
  Index n_ = problem_.order();
  Index own_rows_ = ceil_div(problem_.height(), resources_.ranks);
  Index width_ = std::min(problem_.block_size.value_or(speeds_.panel_width(n_, 1)), n_);
  Bytes row_bytes_ = (n_ + problem_.nrhs) * problem_.scalar_bytes();
  // Each chunk costs as much again for the triangle above it, and as much latency as any other.
  Bytes ample_bytes_ = shares_memory_ ? 4 * MiB : 256 * MiB;
  Index useful_rows_ =
      std::max(n_, std::min(own_rows_, std::max(16 * n_, ample_bytes_ / row_bytes_)));
  std::vector<StagingSizes> stagings_ =
      staging_choices(problem_, resources_, useful_rows_* row_bytes_);
};

}  // namespace

std::vector<Strategy> tall_strategies(const Problem& problem, const Resources& resources) {
  const bool suits = problem.rows >= 2 * problem.columns && !problem.want.factors && !problem.saved;
  if (!suits && !problem.rank_tolerance) return {};
  const TallPlanner planner(problem, resources);
  // BLAS counts a matrix's rows in an int.
  if (ceil_div(problem.height(), resources.ranks) > INT_MAX) return {planner.strategy(false)};
  Strategy in_core = planner.strategy(true);
  // It has no checkpoints.
  if (in_core.seconds > resources.checkpoint_every.value_or(HUGE_VAL))
    return {planner.strategy(false)};
  return {std::move(in_core), planner.strategy(false)};
}

}  // namespace ladle::solvers
