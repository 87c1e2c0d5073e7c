#include "framework/checkpoint/policy.hpp"
#include "solvers/plan/staging.hpp"
#include "solvers/plan/strategies.hpp"
#include "solvers/plan/sweep_cost.hpp"
#include "solvers/plan/sweep_planner.hpp"
#include "solvers/solve/sweep_job.hpp"

namespace ladle::solvers {
namespace {

// Chooses each strategy's grid, what it stores of the matrix, and its checkpoints.
class SweepStrategies {
 public:
  SweepStrategies(const Problem& problem, const Resources& resources)
      : problem_(problem),
        resources_(resources),
        speeds_(resources, problem),
        stagings_(staging_choices(
            problem, resources,
            checked_multiply(ceil_div(problem.order(), resources.ranks),
                             checked_multiply(problem.height(), problem.scalar_bytes())))) {}

  // With the fastest plan that fits, or else the smallest.
  Strategy on(Tier tier, bool by_library = false) const {
    Fastest<SweepPlan> fastest;
    std::optional<SweepPlan> smallest;
    for (const Extent extent : extents(tier, by_library)) {
      for (const Grid grid : grids()) {
        const SweepPlan least = plan_sweep(problem_, resources_, speeds_, stagings_,
                                           {tier, grid, extent, by_library}, fastest);
        if (!smallest || memory_of(least) < memory_of(*smallest)) smallest = least;
      }
      if (fastest.plan) break;
    }
    return describe(with_checkpoints(fastest.plan ? *fastest.plan : smallest.value()), tier);
  }

 private:
  // In order of preference. A matrix that is not known to be Hermitian must be read whole to check
  // it, which costs least if it is stored whole.
  std::vector<Extent> extents(Tier tier, bool by_library) const {
    if (by_library || !traits_of(problem_.planned_method()).hermitian) return {Extent::square};
    if (tier != Tier::device || problem_.declared_hermitian() || problem_.declared_symmetric()) {
      return {Extent::lower_half};
    }
    return {Extent::square, Extent::lower_half};
  }

  // A rank receives about n^2 (1/P + 1/Q) / 2 numbers, so any grid but 1 x Q is nearly square.
  std::vector<Grid> grids() const {
    const int ranks = resources_.ranks;
    if (!traits_of(problem_.planned_method()).splits) return {{1, ranks}};
    if (resources_.grid) return {*resources_.grid};
    std::vector<Grid> all{{1, ranks}};
    for (int p = 2; p * p <= 2 * ranks; ++p) {
      if (ranks % p == 0 && ranks / p <= 16 * p) all.push_back({p, ranks / p});
    }
    return all;
  }

  Bytes memory_of(const SweepPlan& plan) const {
    const Footprint memory = sweep_footprint(problem_, plan);
    return memory.device + memory.host;
  }
  double seconds(const SweepPlan& plan) const {
    return predict_seconds(problem_, plan, resources_, speeds_);
  }

  // A checkpoint holds finished panels, and not what they have done to the rest of their slab. So
  // the slabs must be short too: as the user asks, or else as costs next to nothing.
  SweepPlan with_checkpoints(SweepPlan plan) const {
    constexpr Index most_slabs = 16;  // each further one makes the finished panels travel again
    const std::optional<double> every = resources_.checkpoint_every;
    const double plain = seconds(plan);
    StoreShape& store = plan.layout.store;
    plan.scratch_rate = resources_.profile.machine.scratch_write;
    // Unless a whole save is cheap, none is ever due: the bytes grow faster than the work at first.
    const bool affordable = store.tier() == Tier::disk ||
                            (store.size <= resources_.budget.scratch &&
                             static_cast<double>(store.size) / plan.scratch_rate <= plain / 10);
    if (problem_.saved || plan.library || !CheckpointPolicy::plans_to_save(every, plain) ||
        !(every || affordable)) {
      return plan;
    }
    store.saves = store.tier() != Tier::disk;
    const auto in_slabs = [&](Index slabs) {
      SweepPlan cut = plan;
      const Index own_panels = plan.layout.columns.owned_before(plan.layout.panels(), 0);
      cut.layout.slab_panels = std::min(plan.layout.slab_panels, ceil_div(own_panels, slabs));
      return cut;
    };
    // The longest slab takes up to twice the mean.
    if (every) {
      return in_slabs(2 * plain >= most_slabs * *every
                          ? most_slabs
                          : 1 + static_cast<Index>(2 * plain / *every));
    }
    for (Index slabs = most_slabs; slabs > 1; slabs /= 2) {
      if (seconds(in_slabs(slabs)) <= 1.02 * plain) return in_slabs(slabs);
    }
    return plan;
  }

  std::string detail(const SweepPlan& plan) const {
    const SweepLayout& layout = plan.layout;
    std::string text = fmt::format("panels of {} columns", layout.width());
    if (plan.mixed) text = "single " + text;
    if (plan.library) return "factored in one call, and kept as " + text;
    if (layout.half()) text += ", of the lower half";
    if (problem_.saved) return text + ", from saved factors";
    return fmt::format("{}, {} slab{} of {} columns on each rank{}", text, layout.slabs(),
                       layout.slabs() == 1 ? "" : "s",
                       std::min(layout.slab_columns(), layout.most_local_columns()),
                       layout.store.saves ? ", with checkpoints" : "");
  }

  Strategy describe(const SweepPlan& plan, Tier tier) const {
    return {.name = plan.library           ? library_name(resources_.backend)
                    : tier == Tier::device ? "in core"
                                           : fmt::format("panels on {}", name_of(tier)),
            .method = name_of(problem_.planned_method()),
            .tier = tier,
            .chunks = problem_.saved ? 1 : plan.layout.slabs(),
            .memory = sweep_footprint(problem_, plan),
            .seconds = seconds(plan),
            .detail = detail(plan),
            .run =
                [&problem = problem_, plan](JobContext& job) {
                  if (std::optional<Problem> rest = run_sweep(problem, plan, job)) {
                    job.sequel = make_solve_job(std::move(*rest));
                  }
                },
            .grid = plan.layout.grid()};
  }

  const Problem& problem_;
  const Resources& resources_;
  Speeds speeds_;
  std::vector<StagingSizes> stagings_;
};

}  // namespace

std::vector<Strategy> sweep_strategies(const Problem& problem, const Resources& resources) {
  const SweepStrategies strategies(problem, resources);
  std::vector<Strategy> all{strategies.on(Tier::device)};
  if (resources.ranks == 1 && !problem.saved && traits_of(problem.planned_method()).routine) {
    // One call to the library leaves no place for a checkpoint, which is worth 5% of the time.
    Strategy library = strategies.on(Tier::device, true);
    const Strategy& sweep = all.front();
    library.ruled_out = sweep.memory.scratch > 0 && sweep.memory.fits(resources.budget) &&
                        sweep.seconds <= 1.05 * library.seconds && !resources.checkpoint_every;
    if (library.seconds <= resources.checkpoint_every.value_or(HUGE_VAL)) {
      all.push_back(std::move(library));
    }
  }
  all.push_back(strategies.on(Tier::host));
  all.push_back(strategies.on(Tier::disk));
  return all;
}

}  // namespace ladle::solvers
