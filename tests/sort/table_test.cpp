// Columns, groups and segments, and what is said of those that do not suit.

#include <cmath>
#include <map>

#include "tests/sort/sort_fixture.hpp"

namespace ladle::test {
namespace {

class GroupsOnRanks : public SortFixture {};
class TableOnRanks : public SortFixture {};

TEST_F(GroupsOnRanks, AggregateAcrossWindowsAndRanks) {
  constexpr Index rows = 9000;
  std::vector<Index> keys = random_keys(rows, 400);
  std::fill_n(keys.begin(), rows / 2, 77);  // one group that spans several windows
  std::vector<std::int16_t> values(2 * rows);
  std::map<Index, std::array<Index, 6>> groups;  // sums, minima and maxima
  for (Index i = 0; i < 2 * rows; ++i) {
    values[i] = static_cast<std::int16_t>(sort::scramble(i));
    auto& group =
        groups.insert({keys[i / 2], {0, 0, 99'999, 99'999, -99'999, -99'999}}).first->second;
    group[i % 2] += values[i];
    group[2 + i % 2] = std::min<Index>(group[2 + i % 2], values[i]);
    group[4 + i % 2] = std::max<Index>(group[4 + i % 2], values[i]);
  }
  put("key", keys);
  put("value", values, Shape{rows, 2});
  spec.groups = {.sum = {"value"}, .min = {"value"}, .max = {"value"}};
  run(on_disk);

  std::map<std::string, std::vector<Index>> expected;
  for (const auto& [key, group] : groups) {
    expected["keys/key"].push_back(key);
    for (int i = 0; i < 6; ++i) {
      expected[std::array{"sum/value", "min/value", "max/value"}[i / 2]].push_back(group[i]);
    }
  }
  for (const auto& [path, want] : expected)
    EXPECT_EQ(get<Index>("/ladle/groups/" + path), want) << path;
}

TEST_F(GroupsOnRanks, SumsOfFloatsHaveTheSameBitsUnderAnyBudget) {
  constexpr Index rows = 9000;
  const std::vector<Index> keys = random_keys(rows, 3);
  std::vector<double> values(rows);
  std::vector<long double> exact(3);
  for (Index i = 0; i < rows; ++i) exact[keys[i]] += values[i] = std::exp(std::sin(i) * 9);
  put("key", keys);
  put("value", values);
  spec.groups = {.sum = {"value"}};
  run();
  const auto sums = get<double>("/ladle/groups/sum/value");
  for (int key = 0; key < 3; ++key) EXPECT_NEAR(sums.at(key) / exact[key], 1, 1e-14);
  world().barrier();
  run(on_disk);
  EXPECT_EQ(get<double>("/ladle/groups/sum/value"), sums);
}

TEST_F(GroupsOnRanks, ANanWinsAndAnOverflowIsToldOf) {
  put<Index>("key", {1, 0, 1, 0});
  put<float>("real", {2, NAN, -3, 1});
  put<Index>("huge", {Index{1} << 62, 0, Index{1} << 62, 0});
  spec.groups = {.sum = {"huge"}, .min = {"real"}};
  const JobRun done = run();
  const auto least = get<float>("/ladle/groups/min/real");
  EXPECT_TRUE(std::isnan(least.at(0)));
  EXPECT_EQ(least.at(1), -3);
  if (world().is_root()) {
    EXPECT_TRUE(contains(done.record.warnings.at(0), "beyond 64 bits"));
  }
}

TEST_F(TableOnRanks, MembersOfAnotherLengthAreLeftOutWithAWarning) {
  put<int>("key", {2, 1});
  put<int>("index", {1, 2, 3});
  put<int>("nothing", {}, Shape{2, 0});
  EXPECT_TRUE(contains(sort::make_job(spec, {})->warnings().at(0), ": index"));
  run();
  EXPECT_FALSE(has_object(spec.output.file, "index"));
  EXPECT_EQ(read_shape(spec.output.file, "nothing"), (Shape{2, 0}));
  spec.columns = {"index"};
  EXPECT_TRUE(contains(refusal(), "has 3 rows"));
}

TEST_F(TableOnRanks, AResultWithNoRowsCanBeCompressed) {
  put<int>("key", {2, 1});
  spec.limit = 0;
  spec.gzip = true;
  run();
  EXPECT_EQ(read_shape(spec.output.file, "key"), Shape{0});
}

TEST_F(TableOnRanks, ColumnsPickTheFieldsOfRecords) {
  const ElementType number = element_type_of<int>();
  const ElementType record{
      ElementType::Kind::record, 12, {{"a", 0, number}, {"b", 4, number}, {"key", 8, number}}};
  const std::vector<int> records{10, 11, 2, 20, 21, 1};
  if (world().is_root())
    write_dataset(folder / "in.h5", "/t", record, {2}, HostSpan<const int>(records).bytes());
  world().barrier();
  spec.columns = {"b"};
  run();
  const std::vector<int> expected{21, 1, 11, 2};
  const ConstHostBytes bytes = HostSpan<const int>(expected).bytes();
  EXPECT_EQ(read_bytes(spec.output.file, "t"), std::vector(bytes.begin(), bytes.end()));
}

TEST_F(TableOnRanks, KeysThatCannotServeAreExplained) {
  put<int>("key", {2, 1, 4, 3}, Shape{2, 2});
  put<std::complex<float>>("wave", {1, 2});
  EXPECT_TRUE(contains(refusal(), "index: 0"));
  spec.by = {{"key", 2}};
  EXPECT_TRUE(contains(refusal(), "no index 2"));
  spec.by = {{"wave"}};
  EXPECT_TRUE(contains(refusal(), "complex64"));
  spec.by = {{"Key"}};
  EXPECT_TRUE(contains(refusal(), "It has: key, wave"));
  spec.by = {{"key", 0}, {"key", 1}};
  spec.groups = {.by = {{"key", 1}}};
  EXPECT_TRUE(contains(refusal(), "first keys"));
}

TEST_F(TableOnRanks, SegmentsMustRiseFromZeroToTheEnd) {
  put<int>("key", {4, 3, 2, 1});
  const std::map<std::string, std::vector<int>> cases{
      {"offset 0 (counted from 0) is 1", {1, 4}},
      {"offset 2 (counted from 0) is 2", {0, 3, 2, 4}},
      {"is 3, but must be 4", {0, 1, 3}}};
  for (const auto& [clue, offsets] : cases) {
    put(clue, offsets);
    spec.segments = Source{.file = folder / "in.h5", .path = "/t/" + clue};
    EXPECT_TRUE(contains(refusal(), clue));
  }
}

}  // namespace
}  // namespace ladle::test
