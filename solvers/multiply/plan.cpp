#include "solvers/multiply/plan.hpp"

#include "solvers/described/operand.hpp"
#include "solvers/plan/fastest.hpp"
#include "solvers/plan/speeds.hpp"
#include "solvers/plan/staging.hpp"

namespace ladle::solvers::multiply {
namespace {

constexpr Index tallest_block = 1 << 20;
constexpr Index widest_block = 1 << 16;
constexpr Index deepest_step = 1 << 16;
constexpr Index least_side = 8;
constexpr double line_seconds = 1e-6;  // for one read or write, however short

// Ways to cut `total` evenly, from the longest pieces to the shortest.
std::vector<Index> sides(Index total, Index most, int ranks = 1) {
  std::vector<Index> all;
  for (Index parts = 1;; parts = parts < ranks ? ranks : 2 * parts) {
    Index side = std::max<Index>(ceil_div(total, parts), 1);
    if (parts > 1 && side >= 1024) side = round_up(side, 128);
    if (side <= most) all.push_back(side);
    if (side <= least_side) return all;
  }
}

double real(Index count) { return static_cast<double>(count); }

class Cost {
 public:
  Cost(const Product& product, const Resources& resources)
      : product_(product),
        resources_(resources),
        speeds_(resources.profile, resources.device, resources.backend, product.type),
        double_rate_(
            Speeds(resources.profile, resources.device, resources.backend, {}).peak_flops) {
    const double entries = std::max(1.0, real(product.m) * real(product.k));
    for (const Term& term : product.fused) {
      const Index axes = product.tiled.points->arrays[term.kernel.rows]->columns();
      fused_flops_ += real(term.place.rows.size()) * real(term.place.columns.size()) / entries *
                      (kernel_entry_flops(axes) + 2 * product.flops(1, product.n + probes, 1));
    }
  }

  double peak_flops() const { return speeds_.peak_flops; }

  double seconds(const Plan& plan) const {
    const Profile::Machine machine = rates_through(plan.ring, resources_);
    const Index depth = plan.splits_depth ? ceil_div(product_.k, resources_.ranks) : product_.k;
    const double blocks = std::max(1.0, real(ceil_div(plan.blocks(product_), resources_.ranks)));
    const double down = real(ceil_div(std::max<Index>(product_.m, 1), plan.rows));
    const double across = real(ceil_div(std::max<Index>(product_.n, 1), plan.columns));
    const double diagonal = product_.mirror ? 2 / (down + 1) : 0;  // the share of such blocks
    const double steps = real(ceil_div(std::max<Index>(depth, 1), plan.depth));

    // For one block.
    const double a = fetch(*product_.a, plan.rows, depth, plan.tile_rows, plan.tile_depth, machine);
    const double b =
        (1 - diagonal) * fetch(*product_.b, depth, plan.columns, plan.depth, plan.columns, machine);
    const double work =
        (1 - diagonal / 2) * compute(plan, depth) + (steps + 4) * 4 * machine.launch_seconds;
    // A tile is written, measured and combined with the probes on the device.
    const double handling =
        4 * real(depth) * real(plan.columns * product_.scalar_bytes()) / machine.device_copy;
    const double bytes = real(plan.rows) * real(plan.columns) * real(product_.scalar_bytes());
    const double write =
        (product_.mirror ? 2 - diagonal : 1) *
        (bytes / machine.file_write + (across > 1 ? real(plan.rows) * 4 * line_seconds : 0));
    const double summing =
        plan.splits_depth ? 4 * bytes / std::min(machine.network, machine.link) : 0;

    const double fresh =
        plan.keeps_b ? std::min(blocks, std::ceil(across / resources_.ranks)) : blocks;
    if (!speeds_.copies_overlap) return blocks * (a + work + write) + fresh * b + summing;
    const double start = (a + b) / steps;
    const double all =
        fresh * std::max(a + b, work + handling) + (blocks - fresh) * std::max(a, work);
    // Reading, working and writing hold each other back a little, even where they overlap.
    const double writing = std::max(a + b, work) + blocks * write;
    return start + summing + std::max(all + write, writing) + std::min(all, blocks * write) / 8;
  }

 private:
  // So many rows and columns of an operand, in tiles of that height and width.
  double fetch(const Operand& operand, Index rows, Index columns, Index height, Index width,
               const Profile::Machine& machine) const {
    const bool by_rows = operand.info.layout == Layout::row_major;
    const Index line = by_rows ? width : height;
    const Shape& shape = operand.info.shape;
    const bool whole_lines = line >= (!by_rows ? shape[0] : shape.size() > 1 ? shape[1] : 1);
    const double read = real(product_.scalar_bytes()) / std::min(machine.file_read, machine.link) +
                        (whole_lines ? 0 : line_seconds / real(line) / resources_.threads);
    return real(rows) * real(columns) *
           (operand.stored_share * read + operand.entry_flops / double_rate_);
  }

  // A product slows down as any of its sides gets short.
  double compute(const Plan& plan, Index depth) const {
    const double fused = real(plan.rows) * real(depth) * fused_flops_ / double_rate_ *
                         (speeds_.copies_overlap ? 1 + 16384 / real(plan.rows) : 1);
    const double share = product_.fused.empty() ? 1 : product_.a->stored_share;
    const double thinness =
        1 / real(plan.tile_depth) + 2 / real(plan.tile_rows) + 2 / real(plan.columns);
    return fused + share * product_.flops(plan.rows, plan.columns, depth) / speeds_.peak_flops *
                       (1 + real(speeds_.half_speed_width) * thinness);
  }

  const Product& product_;
  const Resources& resources_;
  Speeds speeds_;
  double double_rate_;
  double fused_flops_ = 0;  // for each entry of A
};

// Gives the plan's block each kind of step in turn.
void for_each_step(const Product& product, Plan plan, int ranks, double peak_flops,
                   const std::function<void(const Plan&)>& visit) {
  const bool fuses = !product.fused.empty();
  // Rounding errors grow with a step's depth, and only a thin block gains by a deep one.
  const Index deepest =
      fuses ? deepest_step
            : std::max<Index>(
                  product.type.single ? 2048 : 4096,
                  std::min(deepest_step, (Index{1} << 23) / std::max(plan.rows, plan.columns)));
  // A job stops only between steps, so one should take about a second at most.
  const auto in_a_second = static_cast<Index>(
      std::clamp(peak_flops / product.flops(plan.rows, plan.columns, 1), 512.0, real(deepest)));
  const bool is_one_block = plan.blocks(product) == 1;
  plan.splits_depth = is_one_block && ranks > 1;
  for (const Index depth : sides(ceil_div(product.k, plan.splits_depth ? ranks : 1), in_a_second)) {
    plan.depth = depth;
    plan.tile_rows = fuses ? std::min<Index>(plan.rows, 1 << 14) : plan.rows;
    plan.tile_depth = fuses ? std::min<Index>(depth, 1 << 8) : depth;
    for (const bool keeps_b : {false, true}) {
      plan.keeps_b = keeps_b;
      if (!keeps_b || !is_one_block) visit(plan);
    }
  }
}

}  // namespace

Memory::Memory(Workspace& memory, const Product& product, const Plan& plan) {
  const auto take = [&](Index rows, Index columns) {
    return memory.device.take(
        checked_multiply(Plan::stride(rows) * product.scalar_bytes(), columns));
  };
  const Index height = plan.columns + probes;
  const Index norm_count = plan.rows * (fused_norm + 1) + plan.depth * statistics;
  const bool has_several = plan.blocks(product) > 1;
  ring = memory.host.take(plan.ring.bytes());
  decode = memory.host.take(plan.decode);
  messages = memory.host.take(plan.splits_depth ? plan.ring.slot_bytes : 0);
  norms = memory.host.take<double>(norm_count);
  leaves = memory.device.take(leaf_workspace(1));
  probe_vectors = take(probes, plan.columns);
  norms_of_b = memory.device.take<double>(plan.depth * statistics);
  for (const int which : {0, 1}) {
    a_tiles[which] = take(plan.tile_depth, product.tiled.terms.empty() ? 0 : plan.tile_rows);
    b_tiles[which] = take(height, !plan.keeps_b ? plan.depth : which == 0 ? product.k : 0);
    if (which == 0 || has_several)
      blocks[which] = {take(height, plan.rows), memory.device.take<double>(norm_count)};
  }
  mirrored = take(plan.rows, product.mirror && has_several ? plan.columns : 0);
}

Footprint footprint(const Product& product, const Plan& plan) {
  return footprint_of([&](Workspace& sizing) { const Memory memory(sizing, product, plan); });
}

double predict_seconds(const Product& product, const Plan& plan, const Resources& resources) {
  return Cost(product, resources).seconds(plan);
}

Plan make_plan(const Product& product, const Resources& resources) {
  const Cost cost(product, resources);
  const DecodeNeed need = product.decode_need(resources.threads);
  const double stored = real(product.k) * (real(product.m) * product.a->stored_share +
                                           real(product.n) * product.b->stored_share);
  const auto traffic = static_cast<Bytes>(
      std::min(1e12, (stored + real(product.m) * real(product.n)) * real(product.scalar_bytes())));
  Fastest<Plan> fastest;
  Plan smallest;
  for (const Bytes host : {resources.budget.host, Bytes{0}}) {
    if (fastest.plan) break;
    Plan plan{.ring = RingShape::within(host / 4, traffic, resources.threads),
              .decode = std::max(need.least, std::min(need.useful, host / 2))};
    for (const Index rows :
         sides(product.m, product.mirror ? widest_block : tallest_block, resources.ranks)) {
      for (const Index columns :
           product.mirror ? std::vector{rows} : sides(product.n, widest_block)) {
        plan.rows = rows;
        plan.columns = columns;
        for_each_step(product, plan, resources.ranks, cost.peak_flops(), [&](const Plan& tried) {
          if (!tried.keeps_b) smallest = tried;
          if (footprint(product, tried).fits(resources.budget))
            fastest.offer(tried, cost.seconds(tried));
        });
      }
    }
  }
  return fastest.plan.value_or(smallest);
}

}  // namespace ladle::solvers::multiply
