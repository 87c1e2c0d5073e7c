#include "solvers/plan/sweep_planner.hpp"

#include "solvers/plan/library_model.hpp"
#include "solvers/plan/sweep_cost.hpp"

namespace ladle::solvers {
namespace {

constexpr Index widest_block = 8192;    // wider ones are no faster
constexpr Index narrowest_in_core = 8;  // narrower panels are slower than spilling

// The steps in a cycle of GMRES: the fewest that make headway, what most systems need in all, and
// what those near the limit of single precision do.
constexpr Index least_depth = 6;
constexpr Index usual_depth = 10;
constexpr Index most_depth = 32;

// What a plan spends on the device to save time, from most to least.
enum class Spending { second_copy, two_buffers, one_buffer };

// Sizes a plan. Panels, staging and spending compete with the other sizes for memory,
// so it tries each choice of them, lets the other sizes grow while they fit, and takes the fastest.
// A larger budget has all the choices of a smaller one, and so is never much slower.
class SweepPlanner {
 public:
  SweepPlanner(const Problem& problem, const Resources& resources, const Speeds& speeds,
               const std::vector<StagingSizes>& stagings, const SweepChoice& choice,
               Fastest<SweepPlan>& fastest)
      : problem_(problem),
        resources_(resources),
        speeds_(speeds),
        stagings_(stagings),
        choice_(choice),
        fastest_(fastest) {}

  SweepPlan search() {
    const Index n = problem_.order();
    const int longer_side = std::max(choice_.grid.rows, choice_.grid.columns);
    const Index widest =
        std::min(problem_.block_size.value_or(speeds_.panel_width(n, longer_side)), n);
    const Index narrowest =
        problem_.block_size ? widest : std::min(in_core() ? narrowest_in_core : 1, widest);
    if (problem_.wants_one_block) {
      try_width(n);
      if (fastest_.plan) return smallest(narrowest, stagings_.back(), Spending::one_buffer);
    }
    // The calibrated width is the best, unless it leaves something short of memory.
    Index width = widest;
    while (!try_width(width) && width > narrowest) width = std::max(width / 2, narrowest);
    // Panels that are narrow to spread evenly over the ranks may cost more in messages.
    if (resources_.ranks > 1 && !problem_.block_size &&
        2 * widest <= std::min(speeds_.best_width, n / longer_side)) {
      try_width(2 * widest);
    }
    // On a large grid the panels' chain may set the pace, and narrower ones shorten it.
    for (const Index narrower : {widest / 2, widest / 4}) {
      if (choice_.grid.rows > 1 && width == widest && narrower >= std::max<Index>(narrowest, 128)) {
        try_width(narrower);
      }
    }
    return smallest(narrowest, stagings_.back(), Spending::one_buffer);
  }

 private:
  bool in_core() const { return choice_.tier == Tier::device; }

  // Whether enough of A comes over the link for that to count.
  bool is_read() const { return problem_.a && problem_.a->stored_share >= 0.1; }

  // A copy of half would not spare the check from reading the other half. Nor does one pay for
  // entries that the device has, or makes for a single check.
  bool may_keep_input() const {
    if (!problem_.a) return false;
    const bool costly = is_read() || (problem_.mixed && problem_.a->entry_flops > 0);
    return in_core() && costly &&
           (choice_.extent == Extent::square || problem_.declared_hermitian());
  }

  // Returns whether the budgets denied the plan nothing.
  bool try_width(Index width) {
    // Split products need room of their own.
    const bool splits = speeds_.splits(width) && !problem_.saved && !choice_.by_library;
    if (splits && try_spending(width, true)) return true;
    return try_spending(width, false) && !splits;
  }

  bool try_spending(Index width, bool tensor_cores) {
    const Spending most =
        may_keep_input() && speeds_.copies_overlap && !problem_.saved && !problem_.mixed
            ? Spending::second_copy
            : Spending::two_buffers;
    bool had_all = true;
    for (const StagingSizes& staging : stagings_) {
      short_of_host_ = false;
      for (const Spending spending :
           {Spending::second_copy, Spending::two_buffers, Spending::one_buffer}) {
        if (spending < most) continue;
        short_of_device_ = false;
        SweepPlan plan = smallest(width, staging, spending);
        plan.layout.tensor_cores = tensor_cores;
        const bool feasible = fits(plan);
        if (feasible) grow_and_offer(plan);
        had_all &= feasible && !short_of_device_ && !short_of_host_;
        if (!short_of_device_) break;
      }
      if (!short_of_host_) break;
    }
    return had_all;
  }

  SweepPlan smallest(Index width, const StagingSizes& staging, Spending spending) const {
    const Method method =
        choice_.extent == Extent::square ? problem_.laid_out_method() : problem_.planned_method();
    SweepLayout layout =
        SweepLayout::of(problem_.height(), problem_.order(), width, footer_rows(method, width),
                        element_type(problem_.factor_type()).size, choice_.grid, choice_.extent);
    layout.store.on_device = in_core() ? layout.store.size : 0;
    layout.store.on_host = choice_.tier == Tier::host ? layout.store.size : 0;
    // One buffer is enough, and another lets the next panel travel meanwhile. Out of core, a rank
    // also holds a panel of its own while it receives the others'.
    layout.buffers = (spending == Spending::one_buffer ? 1 : 2) +
                     (!in_core() && choice_.grid.columns > 1 ? 1 : 0);
    layout.tournament = layout.split() && !traits_of(method).hermitian && !problem_.saved;
    layout.scratch_columns = traits_of(method).scratch_columns(width);
    layout.reflected_columns = traits_of(method).reflects ? width : 0;
    return {
        .layout = layout,
        .staging = staging,
        .mixed = problem_.mixed,
        .block_columns = probe_count,
        .inverse_columns =
            problem_.want.inverse || problem_.want.inverse_diagonal || problem_.want.covariance ? 1
                                                                                                : 0,
        .krylov_depth = problem_.mixed || traits_of(method).perturbs ? least_depth : 0,
        .kept_input = spending == Spending::second_copy ? layout.store.size : 0,
        .library = choice_.by_library ? std::optional(library_workspace(layout)) : std::nullopt};
  }

  Footprint library_workspace(const SweepLayout& layout) const {
    if (problem_.library_workspace) return *problem_.library_workspace;
    Footprint most;
    for (const LibraryCall& call : library_calls(problem_, layout)) {
      most = larger_of(most, modelled_workspace(resources_.profile, resources_.backend, call));
    }
    return most;
  }

  Footprint footprint(const SweepPlan& plan) const { return sweep_footprint(problem_, plan); }

  // Notes which budget it is short of.
  bool fits(const SweepPlan& plan) {
    Footprint memory = footprint(plan);
    memory.device += plan.layout.page_tables();
    short_of_device_ |= memory.device > resources_.budget.device;
    short_of_host_ |= memory.host > resources_.budget.host;
    return memory.fits(resources_.budget);
  }

  // Raises one of the plan's sizes towards `most`.
  void grow(SweepPlan& plan, Index& size, Index most) {
    const Index least = size;
    if (most <= least) return;
    size = most;
    if (fits(plan)) return;
    size = largest_that(least, most, [&](Index tried) {
      size = tried;
      return fits(plan);
    });
  }

  // The sizes take their turns at the budgets, in order of their worth.
  void grow_and_offer(SweepPlan plan) {
    SweepLayout& layout = plan.layout;
    const Index ranks = resources_.ranks;
    const Index width = layout.width();
    const Index own_panels = layout.columns.owned_before(layout.panels(), 0);
    const Index nrhs = problem_.nrhs <= few_rhs ? problem_.nrhs : ceil_div(problem_.nrhs, ranks);
    // What the predictions make little of gets only a share, so that it cannot starve the rest.
    const Bytes spare = resources_.budget.device - footprint(plan).device;

    if (plan.krylov_depth > 0) grow(plan, plan.krylov_depth, usual_depth);
    grow(plan, plan.block_columns, std::min(nrhs, few_rhs) + probe_count);
    if (layout.reflected_columns > 0) {
      const Bytes share = std::min(resources_.budget.device / 32, spare / 4);
      grow(plan, layout.reflected_columns,
           std::min({std::max(layout.most_local_columns(), nrhs),
                     share / (width * layout.scalar_bytes), most_reflected_columns}));
    }
    if (layout.split()) {
      // Wide enough for a slab, and for the right-hand sides of a process column.
      const Bytes column = exchange_buffers * width * layout.scalar_bytes;
      const Index pooled =
          layout.rows.ranks * std::min(std::max(nrhs, plan.inverse_columns * width), widest_block);
      const Index slab =
          std::min(layout.most_local_columns(), spare / (layout.column_bytes() + column));
      grow(plan, layout.exchanged_columns,
           std::min(std::max(in_core() ? layout.most_local_columns() : slab, pooled),
                    spare / 4 / column));
    }
    if (in_core()) {
      layout.slab_panels = own_panels;
    } else if (!problem_.saved) {
      layout.pinned = choice_.tier == Tier::host && speeds_.copies_overlap;
      layout.pinned &= layout.page_tables() <= spare / 8 && fits(plan);
      grow(plan, layout.slab_panels, own_panels);
    }
    grow(plan, plan.block_columns, std::min(nrhs + probe_count, widest_block));
    if (plan.krylov_depth > 0) deepen(plan);
    if (plan.inverse_columns > 0) {
      // Later blocks of the identity have more leading zeros to skip, so several beat one.
      grow(plan, plan.inverse_columns,
           std::min(std::max(width, ceil_div(problem_.order(), 4 * ranks)), widest_block));
    }
    if (!in_core() && !problem_.saved && !plan.mixed && ranks == 1) {
      plan.starts_early = true;
      plan.starts_early = fits(plan);
    }
    offer(plan);
    // A block that travels to the owners of many narrow panels may cost more than the panels would.
    if (ranks > 1 && plan.leading_rhs(problem_) > 0) {
      plan.block_columns = problem_.nrhs + probe_count - 1;
      offer(plan);
    }
  }

  // Few systems need long cycles, so these take no more than a share of what is left.
  void deepen(SweepPlan& plan) const {
    const auto bytes = [&](Index depth) {
      return gmres_workspace(problem_.order(), plan.block_columns, depth) * problem_.scalar_bytes();
    };
    const Bytes room =
        bytes(plan.krylov_depth) + (resources_.budget.host - footprint(plan).host) / 2;
    plan.krylov_depth = largest_that(plan.krylov_depth, most_depth,
                                     [&](Index depth) { return bytes(depth) <= room; });
  }

  // Each step of refinement passes over A, so a mixed plan may keep as much of it as fits.
  void offer(const SweepPlan& plan) {
    if (plan.mixed && may_keep_input()) {
      SweepPlan keeping = plan;
      const Bytes all = plan.input_layout().store.size;
      const Bytes room = resources_.budget.device - footprint(plan).device;
      keeping.kept_input = std::min(all, round_down(room, arena_alignment));
      short_of_device_ |= keeping.kept_input < all;
      // A CPU's copy would take as much memory as the page cache has, and be no faster.
      const bool pays = speeds_.copies_overlap || !problem_.has_plain_rows();
      if (pays && keeping.kept_input > 0) offer_as_it_is(keeping);
    }
    offer_as_it_is(plan);
  }

  void offer_as_it_is(SweepPlan plan) {
    const SweepLayout& layout = plan.layout;
    // The host checks with short reads, which suit only a file that stays in the page cache.
    plan.host_may_check =
        problem_.has_plain_rows() && problem_.a->stored_share == 1 &&
        problem_.system == SystemOp::plain && plan.kept_input == 0 && !layout.split() &&
        footprint(plan).host + layout.most_local_columns() * plan.input_layout().column_bytes() <=
            resources_.budget.host;

    if (choice_.tier == Tier::disk) return offer_with_caches(plan);
    if (in_core() && speeds_.copies_overlap && is_read() && !problem_.saved && !choice_.by_library)
      choose_slabs(plan);
    fastest_.offer(plan, seconds(plan));
  }

  // The host memory that is left caches the store, which may be worth narrower blocks.
  void offer_with_caches(SweepPlan plan) {
    for (; plan.block_columns >= probe_count; plan.block_columns = plan.block_columns * 3 / 4) {
      SweepPlan cached = plan;
      const Bytes size = plan.layout.store.size;
      const Bytes room = resources_.budget.host - footprint(plan).host;
      cached.layout.store = StoreShape::within(size, 0, std::min(room, size - 1));
      fastest_.offer(cached, seconds(cached));
      short_of_host_ |= room < size;
      if (room >= size || plan.block_columns <= problem_.order() / 256) break;
    }
  }

  // More slabs hide more of the reading, but leave look-ahead less to hide the panels behind.
  void choose_slabs(SweepPlan& plan) const {
    const Index own_panels = plan.layout.slab_panels;
    double best_seconds = seconds(plan);
    for (const Index slabs : {2, 3, 4, 6, 8}) {
      SweepPlan tried = plan;
      tried.layout.slab_panels = ceil_div(own_panels, slabs);
      const double tried_seconds = seconds(tried);
      if (tried_seconds >= best_seconds) continue;
      plan = tried;
      best_seconds = tried_seconds;
    }
  }

  double seconds(const SweepPlan& plan) const {
    return predict_seconds(problem_, plan, resources_, speeds_);
  }

  const Problem& problem_;
  const Resources& resources_;
  const Speeds& speeds_;
  const std::vector<StagingSizes>& stagings_;
  SweepChoice choice_;
  Fastest<SweepPlan>& fastest_;
  bool short_of_device_ = false;
  bool short_of_host_ = false;
};

}  // namespace

SweepPlan plan_sweep(const Problem& problem, const Resources& resources, const Speeds& speeds,
                     const std::vector<StagingSizes>& stagings, const SweepChoice& choice,
                     Fastest<SweepPlan>& fastest) {
  return SweepPlanner(problem, resources, speeds, stagings, choice, fastest).search();
}

Footprint sweep_footprint(const Problem& problem, const SweepPlan& plan) {
  Footprint memory =
      footprint_of([&](Workspace& sizing) { SweepJobMemory(sizing, problem, plan); });
  memory.scratch = plan.layout.store.on_disk();
  return memory;
}

}  // namespace ladle::solvers
