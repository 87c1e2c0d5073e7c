// A job is one or more tables, sorted in turn into one file, and that file's metadata.

#include "sort/job/sort.hpp"

#include <algorithm>
#include <set>

#include "sort/job/table.hpp"
#include "sort/job/tables.hpp"
#include "sort/output/metadata.hpp"
#include "sort/steps/table.hpp"

namespace ladle::sort {
namespace {

// The best that fits, or else the one that goes furthest out, to show what is missing.
Strategy best_of(const std::vector<Strategy>& strategies, const Footprint& budget) {
  const Strategy* const chosen = choose_strategy(strategies, budget);
  return chosen != nullptr ? *chosen : strategies.back();
}

class SortJob : public Job {
 public:
  SortJob(Spec spec, std::vector<Problem> problems) : spec_(std::move(spec)) {
    tables_.reserve(problems.size());
    for (Problem& problem : problems) {
      problems_.push_back(&tables_.emplace_back(std::move(problem)).problem());
    }
    check_paths();
  }

  // The largest table's strategies name the job's. Each of the others takes its own best.
  std::vector<Strategy> strategies(const Resources& resources) const override {
    const auto written = std::make_shared<RowCounts>();
    const std::size_t lead = largest_table();
    std::vector<Strategy> steps(tables_.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (i != lead)
        steps[i] = best_of(tables_[i].strategies(resources, written), resources.budget);
    }
    std::vector<Strategy> strategies = tables_[lead].strategies(resources, written);
    for (Strategy& whole : strategies) {
      steps[lead] = whole;
      Bytes all_scratch = 0;
      for (std::size_t i = 0; i < steps.size(); ++i) {
        all_scratch = checked_add(all_scratch, steps[i].memory.scratch);
        if (i == lead) continue;
        whole.tier = std::max(whole.tier, steps[i].tier);
        whole.chunks += steps[i].chunks;
        whole.memory = larger_of(whole.memory, steps[i].memory);
        whole.seconds += steps[i].seconds;
        whole.detail +=
            fmt::format("; {}: {}", problems_[i]->spec.input.front().path, steps[i].name);
      }
      // Where the disk has room, a table's checkpoint outlasts it.
      const bool keeps_all = steps.size() > 1 && all_scratch <= resources.budget.scratch;
      if (keeps_all) whole.memory.scratch = all_scratch;
      whole.run = [=, this](JobContext& context) { run(steps, keeps_all, *written, context); };
    }
    return strategies;
  }

  std::vector<DatasetSpec> outputs() const override {
    std::vector<DatasetSpec> all;
    for (const Problem* problem : problems_) {
      for (DatasetSpec& dataset : problem->outputs()) all.push_back(std::move(dataset));
    }
    return all;
  }

  bool outputs_may_shrink() const override {
    if (spec_.gzip || (spec_.groups && !spec_.groups->range)) return true;
    return spec_.may_drop_rows() && (spec_.writes_rows() || spec_.permutation);
  }

  std::vector<std::string> warnings() const override {
    Names all;
    for (const Table& table : tables_) {
      for (std::string& warning : table.warnings()) {
        if (!holds(all, warning)) all.push_back(std::move(warning));
      }
    }
    return all;
  }

 private:
  std::size_t largest_table() const {
    const auto bytes = [](const Problem* problem) {
      return static_cast<double>(problem->rows()) * static_cast<double>(problem->row_bytes());
    };
    return std::ranges::max_element(problems_, {}, bytes) - problems_.begin();
  }

  const char* advice_on_clash() const {
    if (spec_.groups && spec_.groups->output) {
      return spec_.tables.empty() ? " Choose another `groups.output`."
                                  : " Give each table its own `groups.output`: /Groups/{table}.";
    }
    if (!spec_.compute.empty() || !spec_.join.empty()) return " Give the new column another name.";
    return spec_.tables.empty() ? " Choose another output group."
                                : " Sort those tables in separate jobs.";
  }

  void check_paths() const {
    std::set<std::string> paths{"/ladle/report"};
    const auto fail_at = [&](const std::string& path) {
      fail("{} would hold two objects named {}.{}", spec_.output.file.string(), path,
           advice_on_clash());
    };
    for (const DatasetSpec& dataset : outputs()) {
      if (!paths.insert(dataset.path).second) fail_at(dataset.path);
    }
    for (const std::string& path : paths) {
      for (Path above = Path(path).parent_path(); above != "/"; above = above.parent_path()) {
        if (paths.contains(above)) fail_at(above);
      }
    }
  }

  void run(const std::vector<Strategy>& steps, bool keeps_all, RowCounts& written,
           JobContext& job) const {
    std::optional<Metadata> metadata;
    if (job.comm.is_root()) metadata.emplace(spec_, problems_, job.output, job.log).copy();
    written.clear();
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const auto scope = job.memory.scope();
      if (i > 0 && !keeps_all) job.scratch.clear();
      Scratch& scratch = keeps_all ? job.scratch.part(fmt::format("table{}", i)) : job.scratch;
      JobContext context{job.comm, job.device, job.threads, job.memory,
                         scratch,  job.output, job.log,     job.checkpoint_every};
      steps[i].run(context);
    }
    if (metadata) metadata->set_attributes(written);
    Index rows_in = 0;
    Index rows_out = 0;
    for (const Problem* problem : problems_) {
      rows_in += problem->rows();
      rows_out += written.at(problem->spec.extras);
    }
    job.log.add_figures({.rows_in = rows_in, .rows_out = rows_out});
  }

  Spec spec_;
  std::vector<Table> tables_;
  Problems problems_;  // the tables'
};

}  // namespace

std::unique_ptr<Job> make_job(Problem problem) {
  Spec spec = problem.spec;
  return std::make_unique<SortJob>(std::move(spec), std::vector{std::move(problem)});
}

std::unique_ptr<Job> make_job(const Spec& spec, const Catalog& catalog) {
  std::vector<Problem> problems;
  for (Spec& table : table_specs(spec, catalog)) {
    if (!table.writes_rows()) table.columns.emplace();  // none is carried for its own sake
    problems.push_back(resolve(table, open_table(table, catalog), catalog));
  }
  return std::make_unique<SortJob>(spec, std::move(problems));
}

}  // namespace ladle::sort
