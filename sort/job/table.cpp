#include "sort/job/table.hpp"

#include <algorithm>

#include "sort/job/passes.hpp"
#include "sort/plan/buffers.hpp"
#include "sort/plan/bundle.hpp"
#include "sort/plan/cost.hpp"
#include "sort/plan/planner.hpp"

namespace ladle::sort {
namespace {

std::string name_of(const Plan& plan) {
  if (plan.kind == Plan::Kind::one_chunk) return "one chunk";
  if (plan.kind == Plan::Kind::in_order) return "in order";
  const Tier tier = plan.store.tier();
  return fmt::format("{} {}", plan.kind == Plan::Kind::top ? "top rows" : "runs",
                     tier == Tier::device ? "on the device"
                     : tier == Tier::host ? "in host memory"
                                          : "on disk");
}

std::string detail_of(const Problem& problem, const Plan& plan) {
  std::string detail = fmt::format("chunks of {} rows ({})", plan.chunk_rows,
                                   format_size(plan.chunk_rows * problem.row_bytes()));
  if (plan.local_passes > 0) {
    detail += fmt::format(", {} extra merge pass{} of {} runs at a time", plan.local_passes,
                          plan.local_passes == 1 ? "" : "es", plan.fan_in);
  }
  const auto is_bundle = [](const Column& column) { return column.role == Column::Role::bundle; };
  if (std::any_of(problem.columns.begin(), problem.columns.end(), is_bundle)) {
    detail += ", narrow columns in bundles";
  }
  return detail;
}

Index chunks_of(const Problem& problem, const Plan& plan) {
  Index chunks = 0;
  for (int rank = 0; rank < plan.ranks; ++rank) {
    chunks += ceil_div(even_share(problem.rows(), plan.ranks, rank).size(), plan.chunk_rows);
  }
  return chunks;
}

// The sort gets what the source's preparation leaves of the budgets.
std::vector<Strategy> strategies_for(const Problem& problem, const Preparation& first,
                                     Resources resources,
                                     const std::shared_ptr<RowCounts>& written) {
  const Footprint& kept = first.lasting;
  Footprint& budget = resources.budget;
  budget = larger_of(Footprint{}, {budget.device - kept.device, budget.host - kept.host,
                                   budget.scratch - kept.scratch});
  std::vector<Strategy> strategies;
  for (const Plan& plan : make_plans(problem, resources)) {
    const Footprint own = footprint_of(problem, plan);
    const Footprint both{own.device + kept.device, own.host + kept.host,
                         own.scratch + kept.scratch};
    const double sorting = predict_seconds(problem, plan, resources.profile);
    // A lone rank puts such work off until it writes its first column.
    const bool overlaps = first.loads_only && plan.kind == Plan::Kind::in_order && plan.ranks == 1;
    const double hidden =
        overlaps ? sorting / static_cast<double>(problem.column_count() *
                                                 std::max<Index>(1, chunks_of(problem, plan)))
                 : 0;
    strategies.push_back(
        {.name = name_of(plan),
         .tier = kept.scratch > 0 ? Tier::disk : plan.store.tier(),
         .chunks = chunks_of(problem, plan),
         .memory = larger_of(both, first.peak),
         .seconds = std::max(0.0, first.seconds - hidden) + sorting,
         .detail = detail_of(problem, plan) + first.detail,
         .run = [&problem, plan, written, prepare = first.run](JobContext& context) {
           Problem prepared = problem;
           if (prepare) prepared.source = prepare(context);
           LADLE_ASSERT(prepared.rows() <= problem.rows());
           written->merge(run(prepared, plan, context));
         }});
    // Only runs can be saved.
    const std::optional<double> every = resources.checkpoint_every;
    strategies.back().ruled_out = !plan.has_runs() && every && *every < strategies.back().seconds;
  }
  return strategies;
}

// Whether the host's threads read columns of the source, to make others of them.
bool reads_on_host(const Problem& problem) {
  return std::ranges::any_of(problem.columns, [](const Column& column) {
    return column.role == Column::Role::derived || column.role == Column::Role::bundle;
  });
}

void keep_better(std::vector<Strategy>& strategies, std::vector<Strategy> rivals,
                 const Footprint& budget) {
  if (strategies.empty()) return strategies.swap(rivals);
  for (std::size_t i = 0; i < strategies.size(); ++i) {
    const std::vector<Strategy> both{strategies[i], rivals.at(i)};
    if (const Strategy* better = choose_strategy(both, budget)) strategies[i] = *better;
  }
}

}  // namespace

Table::Table(Problem problem) : problem_(std::move(problem)), bundled_(bundled(problem_)) {}

std::vector<std::string> Table::warnings() const {
  std::vector<std::string> all = problem_.schema().warnings;
  for (const GroupResult& result : problem_.group_results) {
    if (!result.warning.empty()) all.push_back(result.warning);
  }
  if (problem_.segments) {
    const std::vector<std::string>& more = problem_.segments->array().info().warnings;
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

std::vector<Strategy> Table::strategies(const Resources& resources,
                                        const std::shared_ptr<RowCounts>& written) const {
  // Bundles are made on the host, where a table on the device need never go.
  const Range first_row{0, std::min<Index>(problem_.rows(), 1)};
  const bool may_bundle =
      bundled_ && problem_.source->on_device(0, first_row, resources.device).empty();
  std::vector<Strategy> strategies;
  for (const Preparation& first : problem_.source->preparations(resources)) {
    for (const Problem* problem : {&problem_, may_bundle ? &*bundled_ : nullptr}) {
      if (problem == nullptr || (first.loads_only && reads_on_host(*problem))) continue;
      keep_better(strategies, strategies_for(*problem, first, resources, written),
                  resources.budget);
    }
  }
  return strategies;
}

}  // namespace ladle::sort
