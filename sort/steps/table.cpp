#include "sort/steps/table.hpp"

#include "framework/core/threads/background.hpp"
#include "sort/join/joined.hpp"
#include "sort/join/lookup.hpp"
#include "sort/steps/computed.hpp"
#include "sort/steps/step_plan.hpp"
#include "sort/table/files.hpp"

namespace ladle::sort {
namespace {

// What the steps set aside on disk.
struct StepFiles {
  StepFiles(const StepPlan& plan, JobContext& job)
      : work(job.scratch, "work", plan.work_bytes - plan.work_on_host, job.threads),
        kept(job.scratch, "kept", plan.kept_on_disk(), job.threads) {}

  StripedFile work;
  StripedFile kept;
  Background discarding;  // last, since it uses them
};

// The table after the joins and the filter, which are the steps that need a pass of their own.
SourcePtr run_passes(const Steps& steps, const StepPlan& plan, const LastingBuffers& lasting,
                     const StepFiles& files, JobContext& job) {
  const auto scope = job.memory.scope();
  const PassBuffers buffers(job.memory, steps, plan);
  Staging staging(job.device, job.threads, buffers.ring, plan.ring);
  ReadContext reads(buffers.decode, job.log);
  const SourceContext context{job, staging, reads};
  const Spill work(buffers.work, &files.work, 0);
  Spill kept(lasting.kept, &files.kept, 0);

  SourcePtr table = steps.input;
  for (std::size_t i = 0; i < plan.lookups.size(); ++i) {
    const Join& join = steps.joins[i];
    if (const auto& lookup = plan.lookups[i]) {
      table = look_up(join, *lookup, table, steps.schema, kept, work, context);
      kept = kept.from(answer_bytes(join, plan.share));
    } else {
      table = join_in_order(join, table, steps.schema, context);
    }
  }
  if (!plan.filter) return table;
  return filter(steps.condition.value(), *plan.filter, table, steps.schema, kept, lasting.held,
                context);
}

SourcePtr run(const Steps& steps, const StepPlan& plan, JobContext& job) {
  const LastingBuffers lasting(job.memory, plan);
  const auto files = std::make_shared<StepFiles>(plan, job);
  SourcePtr table = plan.has_passes() ? run_passes(steps, plan, lasting, *files, job) : steps.input;
  if (plan.work_bytes > plan.work_on_host)
    files->discarding.submit([&work = files->work] { work.discard(); });
  if (plan.resident) {
    table = resident_join(steps.joins.back(), *plan.resident, lasting.resident.value(), table,
                          steps.schema);
  }
  const auto release = [files] {
    files->discarding.finish();
    files->kept.discard();
  };
  return with_computed(steps, table, lasting.evaluator, release, job.device);
}

// What the sort is planned for. Its preparations make the table that is read.
class PlannedTable final : public TableSource {
 public:
  PlannedTable(const Spec& spec, const Catalog& catalog) : steps_(spec, catalog) {}

  const Schema& schema() const override { return steps_.schema; }
  Index most_rows() const override { return steps_.input->most_rows(); }
  Bytes metadata_bytes() const override { return metadata_bytes_of(steps_); }

  void read(int /*column*/, const Box& /*box*/, HostBytes /*to*/,
            ReadContext& /*context*/) const override {
    fail_assertion("a table is prepared before it is read", __FILE__, __LINE__);
  }

  DecodeNeed decode_need(int column, int threads) const override {
    if (column < std::ssize(steps_.input->schema().columns))
      return steps_.input->decode_need(column, threads);
    DecodeNeed need = decode_need_of(steps_, threads);
    need.current = 0;  // the tiles that it is made of count for their own columns
    for (const Join& join : steps_.joins) {
      if (join.is_by_value() || column < join.first_column || column >= join.row_column()) continue;
      need.current =
          join.theirs->decode_need(join.brought[column - join.first_column].their_column, threads)
              .current;
    }
    return need;
  }

  Bytes widest_operand() const override {
    Bytes widest = 0;
    for (const Recipe& recipe : steps_.recipes) widest = std::max(widest, recipe.widest_input());
    if (steps_.ends_with_join()) widest = std::max(widest, widest_record(steps_.joins.back()));
    return widest;
  }

  std::vector<Preparation> preparations(const Resources& resources) const override {
    std::vector<Preparation> all;
    for (const Tier tier : {Tier::disk, Tier::host, Tier::device}) {
      if (tier == Tier::device && !steps_.ends_with_join()) break;
      const StepPlan plan(steps_, resources, tier);
      if (plan.resident && plan.resident->is_partitioned()) break;
      all.push_back({.lasting = lasting_footprint(plan),
                     .peak = peak_footprint(steps_, plan),
                     .seconds = predict_seconds(steps_, plan, resources),
                     .detail = detail_of(plan),
                     .run = [this, plan](JobContext& job) { return run(steps_, plan, job); },
                     .loads_only = plan.resident.has_value()});
      if (plan.kept_bytes == 0) break;
    }
    return all;
  }

 private:
  Steps steps_;
};

}  // namespace

SourcePtr open_table(const Spec& spec, const Catalog& catalog) {
  if (spec.join.empty() && spec.compute.empty() && !spec.where) return open_files(spec, catalog);
  return std::make_shared<PlannedTable>(spec, catalog);
}

}  // namespace ladle::sort
