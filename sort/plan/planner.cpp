#include "sort/plan/planner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "framework/checkpoint/policy.hpp"
#include "framework/comm/channel.hpp"
#include "sort/plan/buffers.hpp"
#include "sort/plan/cost.hpp"
#include "sort/plan/models.hpp"

namespace ladle::sort {
namespace {

// From here on kernels run at full speed, so more chunks cost nothing and overlap more.
constexpr Index ample_rows = Index{1} << 24;

// Runs that stay on the device are slow to search, so there must be few.
constexpr Index most_device_runs = 16;

constexpr int most_local_passes = 12;

Index fan_in_for(const Plan& plan) {
  // Later runs of top rows are short, and merging too often would cost more than searching them.
  if (plan.kind == Plan::Kind::top) return 2 * plan.runs(0) + 2;
  if (plan.local_passes == 0) return 1;
  const auto all_runs = static_cast<double>(plan.runs(0)) * plan.ranks;
  return std::max<Index>(
      2, std::llround(std::ceil(std::pow(all_runs, 1.0 / (plan.local_passes + 1)))));
}

class Planner {
 public:
  Planner(const Problem& problem, const Resources& resources)
      : problem_(problem),
        resources_(resources),
        budget_(resources.budget),
        tuning_(Tuning::from(resources.profile)),
        kernels_(make_kernels(resources.device, tuning_)),
        share_(ceil_div(problem.rows(), resources.ranks)) {
    if (problem.segments) decode_ = problem.segments->array().decode_need(resources.threads);
    // Columns are read in turn, so the tile that each is in must outlast the others' turns.
    Bytes tiles = 0;
    for (int column = 0; column < std::ssize(problem.schema().columns); ++column) {
      const DecodeNeed need = problem.source->decode_need(column, resources.threads);
      decode_ = larger_of(decode_, need);
      tiles = checked_add(tiles, need.current);
    }
    decode_.useful = std::max(decode_.useful, 2 * tiles);
    // To decode each of them once is worth most of the host's memory.
    const Bytes once = checked_add(tiles, decode_.current);
    if (once <= (budget_.host - problem.source->metadata_bytes()) / 4 * 3)
      decode_.least = std::max(decode_.least, once);
  }

  std::vector<Plan> plans() const {
    // What is appended to the output must come window by window, from all ranks in turn. And only
    // runs have checkpoints.
    if (!problem_.has_keys() && appended_datasets(problem_).empty() &&
        !resources_.checkpoint_every) {
      return {without_runs(Plan::Kind::in_order)};
    }
    std::vector<Plan> plans;
    if (resources_.ranks == 1 && share_ <= most_chunk_rows) {
      plans.push_back(without_runs(Plan::Kind::one_chunk));
    }
    const bool keeps_few = problem_.output_rows() < share_ / 4;  // or its store would be no smaller
    for (const Tier tier : {Tier::device, Tier::host, Tier::disk}) {
      if (keeps_few) plans.push_back(with_checkpoints(best(Plan::Kind::top, tier)));
      plans.push_back(with_checkpoints(best(Plan::Kind::runs, tier)));
    }
    return plans;
  }

 private:
  Plan without_runs(Plan::Kind kind) const {
    Plan plan = blank(kind);
    kind == Plan::Kind::one_chunk ? set_chunk_rows(plan, std::max<Index>(share_, 1))
                                  : grow_chunk(plan, 0, most_chunk_rows);
    size_host_buffers(plan, budget_.host / 4);
    if (footprint_of(problem_, plan).host > budget_.host)
      size_host_buffers(plan, budget_.host / 32);
    if (kind == Plan::Kind::in_order)
      grow_chunk(plan, 0, std::min(plan.chunk_rows, rows_decoded_once(problem_, plan)));
    return plan;
  }

  // Checkpoints get room on the disk if the user asks, or if the job is long and there is some.
  Plan with_checkpoints(Plan plan) const {
    const std::optional<double> every = resources_.checkpoint_every;
    const bool saves = CheckpointPolicy::plans_to_save(every, seconds(plan)) &&
                       (every || plan.store.on_disk() + plan.store.size <= budget_.scratch);
    if (plan.kind == Plan::Kind::top) {
      plan.saved_top_bytes = saves ? plan.store.size : 0;
    } else {
      plan.store.saves = saves && plan.store.tier() != Tier::disk;
    }
    plan.checkpoint_every = every;
    plan.scratch_rate = resources_.profile.machine.scratch_write;
    return plan;
  }

  // The fastest number of local passes that fits.
  Plan best(Plan::Kind kind, Tier tier) const {
    std::optional<Plan> fastest;
    std::optional<Plan> smallest;
    for (int passes = 0; passes <= most_local_passes; ++passes) {
      const Plan plan = divide_host(kind, tier, passes);
      const Footprint memory = footprint_of(problem_, plan);
      if (memory.fits(budget_)) {
        if (fastest && seconds(plan) >= seconds(*fastest)) break;
        fastest = plan;
      } else if (!smallest ||
                 (memory.scratch <= budget_.scratch &&
                  footprint_of(problem_, *smallest).host > std::max(memory.host, budget_.host))) {
        smallest = plan;
      }
      if (kind == Plan::Kind::top || tier == Tier::device) break;
      if (plan.runs(passes) <= (fastest ? 2 : 1)) break;
    }
    return fastest ? *fastest : *smallest;
  }

  // Buffers are ample, unless that pushes runs to the device and so costs time. Runs on disk are
  // also kept in host memory, unless touching it costs more than reading them back. Chunks are
  // large, unless it pays to have their text parsed only once.
  Plan divide_host(Plan::Kind kind, Tier tier, int passes) const {
    Plan plan = sized(kind, tier, passes, budget_.host / 4);
    const auto take_if_faster = [&](const Plan& other) {
      if (fits(other) && seconds(other) < 0.98 * seconds(plan)) plan = other;
    };
    if (!fits(plan)) {
      plan = sized(kind, tier, passes, budget_.host / 32);
    } else if (tier == Tier::host && plan.store.on_device > 0) {
      take_if_faster(sized(kind, tier, passes, budget_.host / 32));
    }
    if (plan.chunk_rows > rows_decoded_once(problem_, plan)) {
      take_if_faster(
          sized(kind, tier, passes, budget_.host / 4, rows_decoded_once(problem_, plan)));
    }
    if (tier == Tier::disk) {
      Plan uncached = plan;
      uncached.store.on_host = 0;
      take_if_faster(uncached);
    }
    return plan;
  }

  Plan sized(Plan::Kind kind, Tier tier, int passes, Bytes buffer_allowance,
             Index most_rows = most_chunk_rows) const {
    const bool is_top = kind == Plan::Kind::top;
    Plan plan = blank(kind);
    plan.local_passes = passes;
    plan.stored_rows = is_top ? 2 * problem_.output_rows() : share_;
    const Index halves = is_top || passes > 0 ? 2 : 1;
    // An empty store would lie on no tier.
    const Bytes size =
        std::max<Bytes>(1, checked_multiply(halves * plan.stored_rows, problem_.row_bytes()));
    plan.store = {size, tier == Tier::device ? size : 0, 0};
    const auto fill_device = [&] {
      grow_chunk(plan, tier == Tier::device ? ceil_div(plan.stored_rows, most_device_runs) : 0,
                 most_rows);
      plan.fan_in = fan_in_for(plan);
      size_host_buffers(plan, buffer_allowance);
      return round_down(budget_.host - footprint_of(problem_, plan).host, arena_alignment);
    };
    Bytes host_room = fill_device();
    if (tier == Tier::disk) {
      plan.store = StoreShape::within(size, 0, std::min(host_room, size - 1));
    } else if (tier == Tier::host) {
      // What the host has no room for may still fit beside smaller chunks.
      while (size - plan.store.on_device > host_room) {
        const Bytes overflow = round_up(size - host_room + buffer_allowance / 8, arena_alignment);
        if (overflow > std::min(size / 2, budget_.device / 4 * 3)) break;
        plan.store.on_device = overflow;
        host_room = fill_device();
      }
      plan.store.on_host = size - plan.store.on_device;
    }
    return plan;
  }

  Plan blank(Plan::Kind kind) const {
    return {.kind = kind,
            .ranks = resources_.ranks,
            .threads = resources_.threads,
            .share = share_,
            .tuning = tuning_};
  }

  // Takes the largest useful chunk that fits the device, and evens the chunks out.
  void grow_chunk(Plan& plan, Index least_rows, Index most_rows) const {
    const auto is_float_sum = [](const GroupResult& result) {
      return result.aggregate.operation == Aggregate::Operation::sum &&
             result.aggregate.type.kind == ValueType::Kind::floating;
    };
    const auto& results = problem_.group_results;
    const Index step = std::any_of(results.begin(), results.end(), is_float_sum) ? piece_rows : 1;
    // Below some size a sort would fit but never end.
    const Index workable = std::clamp<Index>(16 * KiB / problem_.widest_column(), 2, 256);
    const Index least = std::min(std::max(least_rows, workable), most_chunk_rows);
    // A resident join is made while the first chunk's first column is written.
    const bool hides_join = plan.kind == Plan::Kind::in_order && plan.ranks == 1 &&
                            resources_.backend == Backend::cuda && !problem_.spec.join.empty();
    const Index useful = std::min({share_, hides_join ? share_ : std::max(share_ / 8, ample_rows),
                                   rows_between_checkpoints(), most_rows});
    const auto has_room = [&](Index steps) {
      set_chunk_rows(plan, steps * step);
      const auto chunk = [&](Workspace& memory) { ChunkBuffers(memory, problem_, plan); };
      return ladle::footprint_of(chunk).device + round_up(plan.store.on_device, arena_alignment) <=
             budget_.device;
    };
    const Index low = ceil_div(least, step);
    const Index high = std::max(low, ceil_div(useful, step));
    const Index rows = step * (has_room(high) ? high : largest_that(low, high, has_room));
    const Index even = ceil_div(share_, std::max<Index>(1, ceil_div(share_, rows)));
    // Ranks write windows of this many rows side by side, and a round number ends on a stripe.
    if (plan.ranks > 1 && even >= Index{1} << 21) {
      const auto unit = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(even / 16)));
      for (const Index round : {round_up(even, unit), round_down(even, unit)}) {
        if (round >= least && round <= most_chunk_rows && has_room(round / step)) return;
      }
    }
    if (!has_room(std::max(low, ceil_div(even, step)))) set_chunk_rows(plan, rows);
  }

  // Only whole chunks are saved, so one must be read within the interval, unless it would be tiny.
  Index rows_between_checkpoints() const {
    if (!resources_.checkpoint_every) return share_;
    const double rows = *resources_.checkpoint_every * resources_.profile.machine.file_read /
                        static_cast<double>(problem_.row_bytes());
    return std::max({static_cast<Index>(std::min(rows, static_cast<double>(share_))),
                     ceil_div(share_, most_device_runs), Index{1} << 16});
  }

  // The models may be of a GPU that is not here to be asked. Where they understate what the
  // libraries here ask for, those have the last word.
  void set_chunk_rows(Plan& plan, Index rows) const {
    plan.chunk_rows = rows;
    plan.workspace_bytes = std::max(
        modelled_temporaries(problem_, rows, resources_.profile),
        kernels_->workspace_bytes(rows, word_bytes(problem_.keys), !problem_.is_keys_only()));
  }

  // Each kind of buffer gets up to `allowance`, or less if more is no use.
  void size_host_buffers(Plan& plan, Bytes allowance) const {
    const int threads = resources_.threads;
    const Bytes transfer = checked_multiply(plan.chunk_rows, problem_.widest_column());
    plan.ring =
        RingShape::within(allowance / 2, transfer, threads,
                          std::max(problem_.widest_column(), problem_.source->widest_operand()));
    plan.decode_bytes = std::max(decode_.least, std::min(decode_.useful, allowance));
    plan.message_bytes = round_up(
        std::clamp(allowance / (2 * plan.ranks), KiB, std::clamp(transfer, KiB, 16 * MiB)), KiB);
    if (!plan.has_runs() && plan.ranks > 1) plan.message_bytes = 0;
    if (plan.ranks > 1 && plan.has_runs() && plan.store.tier() == Tier::device) {
      plan.message_bytes = 0;
      plan.channel_bytes = Channel::ring_bytes(allowance, transfer);
    }
    plan.key_block_rows = key_block_rows(plan, allowance / 2);

    const auto appended = std::ssize(appended_datasets(problem_));
    if (appended == 0) return;
    // Small chunks keep a small result small, and share the deflating out. Many would be slow.
    const auto for_rows = std::bit_floor(static_cast<std::uint64_t>(problem_.output_rows() / 32));
    const Bytes ample_chunk = problem_.spec.gzip
                                  ? 256 * KiB
                                  : std::clamp(static_cast<Bytes>(for_rows), 256 * KiB, 2 * MiB);
    plan.file_chunk_bytes = std::clamp(allowance / (2 * appended + 4), KiB, ample_chunk);
    plan.batch_bytes =
        std::min({allowance / (problem_.spec.gzip ? 4 : 8), std::max(transfer, MiB), 32 * MiB});
    plan.deflate_threads =
        static_cast<int>(std::clamp<Index>(plan.batch_bytes / plan.file_chunk_bytes, 1, threads));
    if (!problem_.spec.groups) return;
    const Bytes piece = size_of<Piece> + size_of<Word> + widest_partial(problem_);
    plan.piece_bytes = std::max(
        piece, std::min({allowance / 8, checked_multiply(plan.chunk_rows, piece), 32 * MiB}));
  }

  // Among random keys, a cut strays from where it is expected by the root of a piece's rows.
  Index key_block_rows(const Plan& plan, Bytes allowance) const {
    if (plan.searches() == 0) return 0;
    const Bytes width = problem_.key_row_bytes();
    const double stray = std::sqrt(plan.chunk_rows / plan.searches());
    const Index useful = std::max<Index>(std::llround(12 * stray), 4 * KiB / width);
    return std::min({useful, plan.chunk_rows, allowance / plan.searches() / width});
  }

  bool fits(const Plan& plan) const { return footprint_of(problem_, plan).fits(budget_); }
  double seconds(const Plan& plan) const {
    return predict_seconds(problem_, plan, resources_.profile);
  }

  const Problem& problem_;
  const Resources& resources_;
  Footprint budget_;
  Tuning tuning_;
  std::unique_ptr<Kernels> kernels_;
  Index share_;
  DecodeNeed decode_;
};

}  // namespace

std::vector<Plan> make_plans(const Problem& problem, const Resources& resources) {
  return Planner(problem, resources).plans();
}

}  // namespace ladle::sort
