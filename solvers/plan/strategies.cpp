#include "solvers/plan/strategies.hpp"

#include "solvers/plan/speeds.hpp"
#include "solvers/problem/datasets.hpp"

namespace ladle::solvers {
namespace {

// Those that cannot take the grid say so when they run, as `auto` may come to QR only then.
std::vector<Strategy> heeding(Grid asked, std::vector<Strategy> strategies) {
  const Grid one_row{1, asked.ranks()};
  for (Strategy& strategy : strategies) {
    if (strategy.grid.value_or(one_row) == asked) continue;
    strategy.run = [asked, run = std::move(strategy.run)](JobContext& job) {
      job.log.warn(fmt::format("QR needs a grid of one row, so 1 x {} is used in place of {} x {}",
                               asked.ranks(), asked.rows, asked.columns));
      run(job);
    };
  }
  return strategies;
}

// A strategy that hands over to a sequel leaves the last word to that.
std::vector<Strategy> reporting(const char* precision, std::vector<Strategy> strategies) {
  for (Strategy& strategy : strategies) {
    strategy.run = [precision, run = std::move(strategy.run)](JobContext& job) {
      run(job);
      if (!job.sequel) job.log.add_figures({.precision = precision, .refinement_steps = 0});
    };
  }
  return strategies;
}

class SolveJob final : public Job {
 public:
  explicit SolveJob(Problem problem) : problem_(std::move(problem)) {}

  std::vector<Strategy> strategies(const Resources& resources) const override {
    return reporting(problem_.mixed ? "mixed" : precision_name(problem_.type), offered(resources));
  }

  bool takes_grid() const override { return !problem_.batch; }

  std::vector<DatasetSpec> outputs() const override {
    std::vector<DatasetSpec> datasets;
    for (const auto& result : result_datasets(problem_)) datasets.push_back(result.second);
    if (!problem_.want.factors) return datasets;
    const Index width = std::min(problem_.block_size.value_or(widest_panel), problem_.order());
    const std::vector<DatasetSpec> factors =
        factor_datasets(problem_.output, problem_.factor_type(), problem_.rows, problem_.columns,
                        footer_rows(problem_.last_method(), width));
    datasets.insert(datasets.end(), factors.begin(), factors.end());
    if (problem_.shifts) datasets.push_back(shifts_dataset(problem_.output, *problem_.shifts));
    return datasets;
  }

  std::vector<std::string> warnings() const override { return problem_.warnings(); }

 private:
  std::vector<Strategy> offered(const Resources& resources) const {
    if (problem_.batch) return {batch_strategy(batch::Request(problem_), resources)};
    std::vector<Strategy> all = tall_strategies(problem_, resources);
    if (!problem_.rank_tolerance) {
      const std::vector<Strategy> sweeps = sweep_strategies(problem_, resources);
      all.insert(all.begin(), sweeps.begin(), sweeps.end());
    }
    return resources.grid ? heeding(*resources.grid, std::move(all)) : all;
  }

  Problem problem_;
};

}  // namespace

std::unique_ptr<Job> make_solve_job(Problem problem) {
  return std::make_unique<SolveJob>(std::move(problem));
}

}  // namespace ladle::solvers
