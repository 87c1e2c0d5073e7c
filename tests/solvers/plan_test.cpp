#include "solvers/matrix/layout.hpp"
#include "solvers/plan/calibrate.hpp"
#include "solvers/plan/speeds.hpp"
#include "tests/solvers/harness.hpp"

namespace ladle::solvers::test {
namespace {

// For inputs that exist only as shapes.
std::vector<Strategy> strategies_for(Index m, Index n, ScalarType type, int ranks,
                                     const Footprint& budget, const Profile& profile = {},
                                     Device& on = oracle_device()) {
  Catalog catalog;
  catalog.promise("/none/in.h5",
                  {{"/a", element_type(type), {m, n}}, {"/b", element_type(type), {m}}});
  const Spec spec{.a = Source{"/none/in.h5", "/a"}, .b = Source{"/none/in.h5", "/b"}};
  return make_job(spec, catalog)->strategies({ranks, 8, budget, profile, on});
}

Strategy plan_for(Index m, Index n, ScalarType type, int ranks, const Footprint& budget,
                  const Profile& profile = {}) {
  const std::vector<Strategy> all = strategies_for(m, n, type, ranks, budget, profile);
  const Strategy* chosen = choose_strategy(all, budget);
  if (chosen == nullptr) fail("nothing fits");
  return *chosen;
}

TEST(SolvePlan, DataGoesNoFurtherOutThanItMust) {
  EXPECT_EQ(plan_for(1000, 1000, {true}, 1, {17 * MiB, MiB, GiB}).tier, Tier::device);
  EXPECT_EQ(plan_for(1000, 1000, {true}, 1, {MiB, 17 * MiB, GiB}).tier, Tier::host);
  EXPECT_EQ(plan_for(1000, 1000, {true}, 3, {MiB, MiB, GiB}).tier, Tier::disk);
  EXPECT_EQ(plan_for(1'000'000'000, 20, {}, 1, {MiB, MiB, 0}).name, "rows streamed");
}

TEST(SolvePlan, HugeSystems) {
  const Footprint node{75 * GiB, 480 * GiB, 4096 * GiB};
  const Strategy few = plan_for(3'000'000, 3'000'000, {}, 64, node);
  const Strategy many = plan_for(3'000'000, 3'000'000, {}, 512, node);
  EXPECT_EQ(few.tier, Tier::disk);
  EXPECT_EQ(many.tier, Tier::host);
  EXPECT_LT(many.seconds, few.seconds);
}

TEST(SolvePlan, TheSmallestFootprintIsExact) {
  const Footprint least = strategies_for(1500, 1500, {}, 2, {}).back().memory;
  EXPECT_EQ(plan_for(1500, 1500, {}, 2, least).memory, least);
  EXPECT_THROW(plan_for(1500, 1500, {}, 2, {least.device - 1, least.host, least.scratch}), Error);
}

TEST(SolvePlan, FollowsTheProfile) {
  const Footprint budget{8 * GiB, GiB, 0};
  const Profile slow{.rates = {{flop_rate_name({}), 1e10}}, .tuning = {{panel_width_name, 96}}};
  const Profile fast{.rates = {{flop_rate_name({}), 1e11}}};
  EXPECT_TRUE(contains(plan_for(20'000, 20'000, {}, 1, budget, slow).detail, "panels of 96"));
  EXPECT_GT(plan_for(20'000, 20'000, {}, 1, budget, slow).seconds,
            5 * plan_for(20'000, 20'000, {}, 1, budget, fast).seconds);
}

TEST(SolvePlan, PinnedFactorsLeaveRoomForTheirPageTables) {
  constexpr Index n = 20'000;
  const auto on_host = [](Bytes budget, double pinned_link) {
    const Profile profile{.machine = {.pinned_link = pinned_link}};
    return named(strategies_for(n, n, {}, 1, {budget, 8 * GiB, 0}, profile, device()),
                 "panels on host");
  };
  for (Bytes budget = 200 * MiB; budget < 500 * MiB; budget += 37 * MiB) {
    EXPECT_LE(on_host(budget, 1e10).memory.device + n * n * 8 / 512, budget);
    EXPECT_LT(on_host(budget, 5e10).seconds, on_host(budget, 1e10).seconds);
  }
}

TEST(SolvePlan, CalibrationStaysWithinItsBudget) {
  Profile profile;
  calibrate(device(), threads(), Effort::quick, MiB, profile);
  EXPECT_GT(profile.rates.at(flop_rate_name({})), 0);
  EXPECT_GT(profile.rates.at(panel_rate_name), 0);
  // cuSOLVER is not loaded for a job that may not take it.
  EXPECT_EQ(profile.models.contains("solve.geqrf.float64"), device().backend() == Backend::cpu);
}

TEST(SolvePlan, TakesTheLibraryWhereItIsFaster) {
  const auto chosen = [](Index n, const Profile& profile) {
    Catalog catalog;
    catalog.promise("/none/in.h5", {{"/a", element_type({}), {n, n}}});
    const Footprint budget{64 * GiB, 64 * GiB, 0};
    const std::vector<Strategy> all =
        make_job({.a = Source{"/none/in.h5", "/a"}}, catalog)
            ->strategies({1, 8, budget, profile, oracle_device(), Backend::cuda});
    return choose_strategy(all, budget)->name;
  };
  const auto timed = [](double library) {
    return Profile{
        .machine = {.link = 5e10, .file_read = 5e10},
        .rates = {{sweep_rate_name(Method::lu), 4e13}, {library_rate_name(Method::lu), library}}};
  };
  EXPECT_EQ(chosen(32768, {}), "in core");
  EXPECT_EQ(chosen(32768, timed(3e13)), "in core");
  EXPECT_EQ(chosen(32768, timed(9e13)), "cuSOLVER");
  EXPECT_EQ(chosen(1000, timed(9e13)), "in core");  // it takes longer to load
}

TEST(SolvePlan, ALongJobKeepsItsCheckpointsUnlessTheLibraryIsMuchFaster) {
  Catalog catalog;
  catalog.promise("/none/in.h5", {{"/a", element_type({}), {60'000, 60'000}}});
  const auto job = make_job({.a = Source{"/none/in.h5", "/a"}}, catalog);
  const auto chosen = [&](double library_speed, Bytes scratch) {
    const Profile profile{.machine = {.scratch_write = 1e9},
                          .rates = {{flop_rate_name({}), 1e11},
                                    {sweep_rate_name(Method::lu), 1},
                                    {library_rate_name(Method::lu), library_speed}}};
    const Footprint budget{64 * GiB, 64 * GiB, scratch};
    return choose_strategy(job->strategies({1, 8, budget, profile, oracle_device()}), budget)->name;
  };
  EXPECT_EQ(chosen(1.02, 64 * GiB), "in core");
  EXPECT_EQ(chosen(1.02, 0), "LAPACK");
  EXPECT_EQ(chosen(1.2, 64 * GiB), "LAPACK");
}

TEST(SolvePlan, LdltDoesNotTakeTheWidePanelsThatSuitLu) {
  Catalog catalog;
  catalog.promise("/none/in.h5", {{"/a", element_type({}), {100'000, 100'000}}});
  const Profile profile{.tuning = {{panel_width_name, 2048}}};
  const auto detail = [&](Method method) {
    return make_job({.a = Source{"/none/in.h5", "/a"}, .method = method}, catalog)
        ->strategies({1, 8, {128 * GiB, 64 * GiB, 0}, profile, oracle_device(), Backend::cuda})
        .front()
        .detail;
  };
  EXPECT_NE(detail(Method::lu).find("2048"), std::string::npos) << detail(Method::lu);
  EXPECT_NE(detail(Method::ldlt).find("1024"), std::string::npos) << detail(Method::ldlt);
}

TEST(SolvePlan, AutoTakesNoMoreMemoryThanLu) {
  Catalog catalog;
  catalog.promise("/none/in.h5", {{"/a", element_type({}), {30'000, 30'000}}});
  const auto strategies = [&](Method method) {
    return make_job({.a = Source{"/none/in.h5", "/a"}, .method = method}, catalog)
        ->strategies({2, 8, {4 * GiB, 4 * GiB, 4 * GiB}, {}, oracle_device()});
  };
  const std::vector<Strategy> of_lu = strategies(Method::lu);
  for (const Strategy& strategy : strategies(Method::automatic)) {
    EXPECT_EQ(strategy.memory, named(of_lu, strategy.name).memory);
  }
}

TEST(SolvePlanOnRanks, EachStrategyRunsOnItsOwnTierWithMemoryToSpare) {
  for (const auto& [m, n] : {std::pair<Index, Index>{1, 1}, {3, 3}, {2, 1}, {1, 2}, {70, 9}}) {
    const Dense a = with_condition(m, n, false, 2, false);
    const Dense x = adjoint(a) * random_matrix(m, 1, false);
    const System system(a, a * x);
    const std::vector<Strategy> all = strategies_for(m, n, {}, world().size(), roomy, {}, device());
    for (const Strategy& listed : all) {
      EXPECT_EQ(&named(all, listed.name), &listed);
      const JobRun run = system.run({listed.name.c_str()});
      EXPECT_EQ(run.peak.scratch > 0, listed.tier == Tier::disk) << listed.name;
      EXPECT_LT(distance(system.read("x"), x), 1e-13) << listed.name;
    }
  }
}

TEST(BlockCyclic, LocalColumnsAreTheOwnedOnesInOrder) {
  for (const int ranks : {1, 2, 5}) {
    const BlockCyclic distribution{23, 3, ranks};
    std::vector<Index> next(ranks);
    for (Index k = 0; k < distribution.blocks(); ++k) {
      const Range local = distribution.local({k, k + 1}, distribution.owner(k));
      EXPECT_EQ(local, (Range{next[distribution.owner(k)],
                              next[distribution.owner(k)] + distribution.block(k).size()}));
      next[distribution.owner(k)] = local.end;
    }
    for (int rank = 0; rank < ranks; ++rank)
      EXPECT_EQ(distribution.local({0, distribution.blocks()}, rank).size(), next[rank]);
  }
}

TEST(SweepLayout, APanelTakesThePlaceOfTheOneASlabBefore) {
  for (const int ranks : {1, 2, 5}) {
    for (const Index slab_panels : {1, 2, 3, 20}) {
      const SweepLayout layout{.columns = {52, 3, ranks}, .slab_panels = slab_panels};
      const auto place = [&](Index k) {
        return layout.slab_columns_of({k, k + 1}, layout.columns.owner(k));
      };
      Index slabs = 0;
      for (Range slab = layout.slab_from(0); !slab.empty(); slab = layout.slab_from(slab.end)) {
        ++slabs;
        EXPECT_TRUE(slab.begin == 0 || slab.size() == layout.slab_step());
        for (Index k = slab.begin; k < slab.end; ++k) {
          EXPECT_LE(place(k).end, layout.slab_columns());
          if (k + ranks < slab.end) {
            EXPECT_EQ(place(k).end, place(k + ranks).begin);
          }
          if (slab.begin > 0 && k >= layout.slab_step()) {
            EXPECT_EQ(place(k).begin, place(k - layout.slab_step()).begin);
          }
        }
      }
      EXPECT_EQ(slabs, layout.slabs());
    }
  }
}

}  // namespace
}  // namespace ladle::solvers::test
