// The model of a sweep on a grid, against bounds that hold for any such sweep.

#include "solvers/plan/grid_cost.hpp"

#include "tests/support/environment.hpp"

namespace ladle::solvers {
namespace {

struct GridTrial {
  Method method = Method::lu;
  Grid grid{8, 8};
  double link = 25e9;
  Index n = 500'000;
  Index slabs = 1;
  int ranks_per_host = 1;
  bool tensor_cores = false;

  static constexpr double flop_rate = 5e13;

  double seconds() const {
    Profile profile;
    profile.rates[flop_rate_name({})] = flop_rate;
    profile.machine.network = link;
    profile.machine.network_within_host = 1e12;
    const Resources resources{.ranks = grid.ranks(),
                              .profile = profile,
                              .device = test::oracle_device(),
                              .backend = Backend::cuda,
                              .transport = Transport::nccl,
                              .ranks_per_host = ranks_per_host};
    Speeds speeds(profile, resources.device, {});
    speeds.copies_overlap = true;
    speeds.split_flops = 3 * flop_rate / Speeds::split_efficiency(1024);
    SweepLayout layout = SweepLayout::of(n, n, 1024, 1, size_of<double>, grid);
    layout.store.on_device = layout.store.size;
    layout.slab_panels = ceil_div(layout.columns.owned_before(layout.panels(), 0), slabs);
    layout.exchanged_columns = layout.most_local_columns();
    layout.buffers = 2;
    layout.tensor_cores = tensor_cores;
    const GridCost::Seconds parts = GridCost(layout, method, false, resources, speeds).factor();
    return parts.left_looking + parts.right_looking;
  }

  double arithmetic() const { return factor_flops(method, false, n, n) / flop_rate / grid.ranks(); }

  // A rank must receive the parts of L and U that lie in its rows and columns, but for its own.
  double receiving() const {
    const double half = 4 * static_cast<double>(n * n);
    return half * (grid.rows + grid.columns - 2) / grid.ranks() / link;
  }
};

TEST(GridCost, LiesBetweenTheLongerOfArithmeticAndMessagesAndAFewTimesTheirSum) {
  for (const Method method : {Method::lu, Method::cholesky}) {
    for (const Grid grid : {Grid{1, 2}, Grid{2, 1}, Grid{1, 64}, Grid{4, 16}, Grid{8, 8}}) {
      for (const double link : {1e8, 25e9, 1e13}) {
        const GridTrial trial{method, grid, link};
        SCOPED_TRACE(fmt::format("{} {} x {} {}", name_of(method), grid.rows, grid.columns, link));
        EXPECT_GE(trial.seconds(), 0.99 * std::max(trial.arithmetic(), trial.receiving()));
        EXPECT_LE(trial.seconds(), 3.1 * (trial.arithmetic() + trial.receiving()));
      }
    }
  }
}

TEST(GridCost, NearsTheArithmeticAsTheMatrixGrowsInAnyNumberOfSlabs) {
  for (const Method method : {Method::lu, Method::cholesky}) {
    for (const Index slabs : {1, 2, 5, 40}) {
      const GridTrial trial{.method = method, .n = 100'000'000, .slabs = slabs};
      EXPECT_NEAR(trial.seconds() / trial.arithmetic(), 1.02, 0.05) << slabs;
    }
  }
}

TEST(GridCost, CountsSplitProductsAtTheirOwnRate) {
  const GridTrial trial{.n = 100'000'000, .tensor_cores = true};
  EXPECT_NEAR(trial.seconds() / trial.arithmetic(), 1.0 / 3, 0.03);
}

TEST(GridCost, PrefersASquareGridAndProcessColumnsThatShareAHost) {
  EXPECT_LT(GridTrial{}.seconds(), 0.7 * (GridTrial{.grid = {1, 64}}.seconds()));
  EXPECT_LT(GridTrial{.ranks_per_host = 8}.seconds(), 0.95 * GridTrial{}.seconds());
  EXPECT_GE(GridTrial{.ranks_per_host = 4}.seconds(), GridTrial{}.seconds());
}

}  // namespace
}  // namespace ladle::solvers
