#include "sort/steps/step_plan.hpp"

#include <algorithm>

#include "sort/steps/selection.hpp"
#include "sort/table/decoding.hpp"

namespace ladle::sort {
namespace {

constexpr Bytes ample_evaluator = 256 * MiB;

Bytes evaluator_bytes_for(const Steps& steps, Index share, Bytes room) {
  Bytes most = 0;
  for (int column = steps.first_computed; column < steps.first_assembled(); ++column) {
    if (!steps.is_loaded_whole(column)) continue;
    const Recipe& recipe = steps.recipes[column - steps.first_computed];
    most = std::max(most, recipe.device_bytes(recipe.rows_within(room, std::min(share, room))));
  }
  return most;
}

}  // namespace

StepPlan::StepPlan(const Steps& steps, const Resources& resources, Tier kept_on)
    : share(ceil_div(steps.input->most_rows(), resources.ranks)),
      evaluator_bytes(evaluator_bytes_for(steps, share,
                                          std::min(resources.budget.device / 8, ample_evaluator))) {
  const Footprint& budget = resources.budget;
  if (kept_on == Tier::device) {
    const Bytes room = std::max<Bytes>(0, budget.device - evaluator_bytes - share * size_of<Word>);
    resident.emplace(steps.joins.back(), steps.input->most_rows(), resources,
                     Footprint{room, budget.host});
  }
  lookups.resize(steps.joins.size() - (resident ? 1 : 0));
  for (std::size_t i = 0; i < lookups.size(); ++i) {
    const Join& join = steps.joins[i];
    if (join.is_by_value()) kept_bytes = checked_add(kept_bytes, answer_bytes(join, share));
  }
  if (steps.condition) {
    kept_bytes += Selection::size_for(share);
    filter.emplace(*steps.condition, share, budget.device - evaluator_bytes, budget.host / 16,
                   resources.backend);
  }
  kept_on_host = kept_on == Tier::disk ? 0 : kept_bytes;
  if (!has_passes()) return;

  const Footprint lasting = lasting_footprint(*this);
  size_passes(steps, resources,
              {budget.device - lasting.device,
               std::max<Bytes>(0, budget.host - lasting.host - metadata_bytes_of(steps))});
  const Bytes spare = round_down(budget.host - peak_footprint(steps, *this).host, arena_alignment);
  work_on_host = std::clamp<Bytes>(spare, 0, work_bytes);
}

void StepPlan::size_passes(const Steps& steps, const Resources& resources, const Footprint& room) {
  const DecodeNeed decode = decode_need_of(steps, resources.threads);
  // To decode each tile once is worth half of the memory.
  const Bytes once = decode.current + decode.least;
  decode_bytes =
      std::max(once <= room.host / 2 ? once : decode.least, std::min(decode.useful, room.host / 4));
  Bytes widest =
      filter ? std::max(Selection::block_rows, steps.condition.value().widest_input()) : 1;
  for (const Join& join : steps.joins) {
    if (join.is_by_value()) widest = std::max(widest, widest_transfer(join));
  }
  const Bytes ring_room = room.host / 8;
  const Bytes largest_ring =
      RingShape::within(ring_room, ring_room, resources.threads, widest).bytes();
  const Footprint lookup_room{room.device, (room.host - largest_ring - decode_bytes) / 8 * 7};
  Bytes transfer = filter ? filter->evaluated_rows * steps.condition.value().widest_input() : 0;
  for (std::size_t i = 0; i < lookups.size(); ++i) {
    const Join& join = steps.joins[i];
    std::optional<LookupPlan>& lookup = lookups[i];
    if (!join.is_by_value()) continue;
    lookup.emplace(join, steps.input->most_rows(), resources, lookup_room);
    work_bytes = std::max(work_bytes, lookup->spill_bytes());
    transfer = std::max(transfer, lookup->batch_rows * lookup->format.words() * size_of<Word>);
  }
  ring = RingShape::within(ring_room, transfer, resources.threads, widest);
}

LastingBuffers::LastingBuffers(Workspace& memory, const StepPlan& plan)
    : evaluator(memory.device.take(plan.evaluator_bytes)),
      kept(memory.host.take(plan.kept_on_host)),
      held(memory.host.take(plan.filter ? plan.filter->held_bytes() : 0)) {
  if (plan.resident) resident.emplace(memory, *plan.resident);
}

PassBuffers::PassBuffers(Workspace& memory, const Steps& steps, const StepPlan& plan)
    : metadata(memory.host.take(metadata_bytes_of(steps))),
      ring(memory.host.take(plan.ring.bytes())),
      decode(memory.host.take(plan.decode_bytes)),
      work(memory.host.take(plan.work_on_host)) {}

Footprint lasting_footprint(const StepPlan& plan) {
  Footprint memory = ladle::footprint_of([&](Workspace& sizing) { LastingBuffers(sizing, plan); });
  memory.scratch = plan.on_disk();
  return memory;
}

Footprint peak_footprint(const Steps& steps, const StepPlan& plan) {
  return ladle::footprint_of([&](Workspace& sizing) {
    const LastingBuffers lasting(sizing, plan);
    const PassBuffers passing(sizing, steps, plan);
    for (const std::optional<LookupPlan>& lookup : plan.lookups) {
      const auto scope = sizing.scope();
      if (lookup) LookupBuffers(sizing, *lookup);
    }
    if (plan.filter) FilterBuffers(sizing, steps.condition.value(), *plan.filter);
  });
}

double predict_seconds(const Steps& steps, const StepPlan& plan, const Resources& resources) {
  const Profile::Machine& machine = resources.profile.machine;
  const auto decoding = [&](const TableSource& table, int column) {
    return row_decode_seconds(table, column, resources.threads, resources.budget.host / 4);
  };
  const auto reading = [&](const Recipe& recipe) {
    double row_seconds = static_cast<double>(recipe.input_bytes()) *
                         (1 / std::min(machine.file_read, machine.link) + 4 / machine.device_copy);
    for (const PlainColumn& input : recipe.inputs()) {
      if (input.column && *input.column < std::ssize(steps.input->schema().columns))
        row_seconds += decoding(*steps.input, *input.column);
    }
    return static_cast<double>(plan.share) * row_seconds;
  };
  // Stripes enter the page cache on all threads, about half as fast as they leave it.
  const double spilling =
      1 / std::max(machine.scratch_write, machine.scratch_read / 2) + 1 / machine.scratch_read;
  double seconds =
      static_cast<double>(plan.kept_on_host + plan.work_on_host) / machine.first_touch +
      static_cast<double>(plan.on_disk()) * spilling;
  for (std::size_t i = 0; i < steps.joins.size(); ++i) {
    const bool is_resident = i == plan.lookups.size();
    const std::optional<LookupPlan>& lookup = is_resident ? plan.resident : plan.lookups[i];
    if (!lookup) continue;
    const TableSource& theirs = *steps.joins[i].theirs;
    const auto rows =
        static_cast<double>(lookup->is_partitioned() ? lookup->theirs.rows : theirs.most_rows());
    for (int column = 0; column < std::ssize(theirs.schema().columns); ++column) {
      const auto bytes = static_cast<double>(theirs.schema().columns[column].row_bytes());
      seconds += rows * (bytes / machine.file_read + decoding(theirs, column));
    }
    seconds += lookup->seconds(steps.joins[i], resources, is_resident);
  }
  for (const Recipe& recipe : steps.recipes) seconds += reading(recipe);
  return steps.condition ? seconds + reading(*steps.condition) : seconds;
}

std::string detail_of(const StepPlan& plan) {
  std::string detail;
  for (const std::optional<LookupPlan>& lookup : plan.lookups) {
    if (!lookup) continue;
    detail += lookup->is_partitioned()
                  ? fmt::format(", a join in {} partitions", lookup->format.partitions)
                  : ", a join with the whole table on the device";
  }
  if (plan.resident) detail += ", a join with the whole table on the device, where it stays";
  if (plan.on_disk() > 0)
    detail += fmt::format(", {} set aside on disk", format_size(plan.on_disk()));
  return detail;
}

DecodeNeed decode_need_of(const Steps& steps, int threads) {
  DecodeNeed all;
  const auto add = [&](const DecodeNeed& need) {
    all = {std::max(all.least, need.least), checked_add(all.useful, need.useful),
           checked_add(all.current, need.current)};
  };
  const auto add_table = [&](const TableSource& table) {
    for (int column = 0; column < std::ssize(table.schema().columns); ++column) {
      add(table.decode_need(column, threads));
    }
  };
  add_table(*steps.input);
  for (const Join& join : steps.joins) {
    add_table(*join.theirs);
    if (join.offsets) add(join.offsets->array().decode_need(threads));
  }
  return all;
}

Bytes metadata_bytes_of(const Steps& steps) {
  Bytes bytes = steps.input->metadata_bytes();
  for (const Join& join : steps.joins) bytes += join.theirs->metadata_bytes();
  return bytes;
}

}  // namespace ladle::sort
