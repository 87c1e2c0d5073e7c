#include "solvers/solve.hpp"

#include "solvers/batch/batch.hpp"
#include "solvers/speeds.hpp"
#include "solvers/sweep/plan.hpp"
#include "solvers/tall/tall.hpp"

namespace ladle::solvers {
namespace {

class SolveJob final : public Job {
 public:
  explicit SolveJob(Problem problem) : problem_(std::move(problem)) {}

  std::vector<Strategy> strategies(const Resources& resources) const override {
    std::vector<Strategy> strategies = sweep_strategies(problem_, resources);
    if (auto tall = tall_strategy(problem_, resources)) strategies.push_back(std::move(*tall));
    return strategies;
  }

  std::vector<DatasetSpec> outputs() const override {
    std::vector<DatasetSpec> datasets = problem_.results();
    if (!problem_.want.factors) return datasets;
    const Index width = std::min(problem_.block_size.value_or(widest_panel), problem_.order());
    const std::vector<DatasetSpec> factors =
        factor_datasets(problem_.output, problem_.type, problem_.rows, problem_.columns,
                        footer_rows(problem_.last_method(), width));
    datasets.insert(datasets.end(), factors.begin(), factors.end());
    return datasets;
  }

  std::vector<std::string> warnings() const override { return warnings_of(problem_.a, problem_.b); }

 private:
  Problem problem_;
};

}  // namespace

std::unique_ptr<Job> make_job(const Spec& spec, const Catalog& catalog) {
  ArrayPtr a = spec.a ? catalog.array(*spec.a) : nullptr;
  ArrayPtr b = spec.b ? catalog.array(*spec.b) : nullptr;
  check_common_keys(spec, a, b);
  if (a && a->shape().size() == 3) return make_batch_job(spec, std::move(a), std::move(b));
  return std::make_unique<SolveJob>(Problem(spec, std::move(a), std::move(b), catalog));
}

}  // namespace ladle::solvers
