// Jobs that could cost far more than their bytes: many runs, a large `limit`, and narrow columns
// beside a wide one. Effort is counted in calls and bytes, not timed.

#include <map>
#include <numeric>

#include "framework/core/fault.hpp"
#include "tests/sort/sort_fixture.hpp"

namespace ladle::test {
namespace {

class EffortOnRanks : public SortFixture {
 protected:
  void SetUp() override { spec.permutation = true; }

  // Makes a new input of keys in each order, and gives `check` their stable order.
  template <class Check>
  void for_each_order(Index rows, Check check) {
    std::map<std::string, std::vector<Index>> inputs{{"random", random_keys(rows)},
                                                     {"few", random_keys(rows, 5)},
                                                     {"rising", sorted(random_keys(rows))}};
    inputs["falling"].assign(inputs["rising"].rbegin(), inputs["rising"].rend());
    for (const auto& [name, keys] : inputs) {
      SCOPED_TRACE(name);
      put(name, keys);
      spec.by = {{name}};
      spec.columns = {name};
      check(stable_order_of(keys));
    }
  }

  // Fails if this rank reads, writes and allocates more than `most` times in all.
  JobRun run_within_calls(Index most, const Footprint& budget) {
    const InjectedFault fault(most);
    return run(budget);
  }

  static std::vector<Index> stable_order_of(const std::vector<Index>& keys) {
    std::vector<Index> order(keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [at = keys.data()](Index a, Index b) { return at[a] < at[b]; });
    return order;
  }
};

TEST_F(EffortOnRanks, ACutTakesFewReadsOfEachRun) {
  for_each_order(150'000, [&](const std::vector<Index>& order) {
    const Footprint budget{192 * KiB, 384 * KiB, GiB};
    const Strategy strategy = run(budget).strategy;
    ASSERT_EQ(strategy.tier, Tier::disk);
    ASSERT_GT(strategy.chunks, 30);
    // Each piece of a run takes a read of each column. Searches by single rows would take 20 more.
    const Index pieces = strategy.chunks * strategy.chunks / world().size();
    run_within_calls(7 * pieces, budget);
    EXPECT_TRUE(get<Index>("/ladle/permutation") == order);
  });
}

TEST_F(EffortOnRanks, TopRowsStoreAtMostFourTimesTheLimit) {
  for_each_order(50'000, [&](const std::vector<Index>& order) {
    for (const Index limit : {0, 1, 700, 3000}) {
      spec.limit = limit;
      const JobRun done = run(on_disk);
      EXPECT_TRUE(contains(done.strategy.name, "top rows")) << limit;
      EXPECT_LE(done.peak.scratch, 4 * limit * 16);
      EXPECT_TRUE(get<Index>("/ladle/permutation") ==
                  std::vector(order.begin(), order.begin() + limit))
          << limit;
    }
  });
}

TEST_F(EffortOnRanks, NarrowColumnsMoveTogetherBesideAWideOne) {
  constexpr Index rows = 600;
  constexpr Index wide = 128;
  constexpr int narrow_columns = 200;  // more than one bundle holds
  const std::vector<Index> keys = random_keys(rows, 100);
  const std::vector<Index> order = stable_order_of(keys);
  const auto values = [](const std::vector<Index>& of_rows, Index width, Index column) {
    std::vector<std::int16_t> made;
    for (const Index row : of_rows) {
      for (Index i = 0; i < width; ++i)
        made.push_back(static_cast<std::int16_t>(row * 7 + i + column));
    }
    return made;
  };
  const auto width_of = [](int column) { return column == 5 ? 4 * wide : 1 + column % 5; };
  put("key", keys);
  for (int column = 0; column < narrow_columns; ++column) {
    put(std::to_string(column), values(sorted(order), width_of(column), column),
        Shape{rows, width_of(column)});
  }
  spec.groups = {.min = {"90"}};

  for (const bool gzip : {false, true}) {
    spec.gzip = gzip;
    const JobRun done = run({128 * KiB, gzip ? MiB : 128 * KiB, GiB});
    EXPECT_TRUE(contains(done.strategy.detail, "in bundles"));
    for (int column = 0; column < narrow_columns; ++column) {
      EXPECT_TRUE(get<std::int16_t>(std::to_string(column)) ==
                  values(order, width_of(column), column))
          << column;
    }
    EXPECT_EQ(get<Index>("/ladle/groups/min/90").at(0), order[0] * 7 + 90);
    EXPECT_TRUE(get<Index>("/ladle/permutation") == order);
    world().barrier();
  }
}

}  // namespace
}  // namespace ladle::test
