// Random combinations of joins, formulas, filters, groups and budgets, against plain loops. A fault
// in the order of the device's work may show in one alone. LADLE_SEEDS=FIRST-END tries more.

#include <cstdlib>
#include <map>
#include <random>

#include "framework/io/array/held.hpp"
#include "tests/sort/sort_fixture.hpp"

namespace ladle::test {
namespace {

class TableCase {
 public:
  explicit TableCase(Index seed) : random_(seed) {
    const Index rows = one_in(8) ? below(4) : below(6000);
    Table ours;
    for (Index row = 0; row < rows; ++row) ours.push_back({{"key", below(900)}, {"x", below(99)}});
    spec_.input = {store("ours", ours, {"key", "x"})};
    rows_ = ours;
    for (Index row = 0; row < rows; ++row) rows_[row]["row"] = row;
    for (Index joins = below(3); joins > 0; --joins) add_join(fmt::format("j{}", joins));
    for (Index formulas = below(3); formulas > 0; --formulas)
      add_formula(fmt::format("f{}", formulas));
    if (one_in(2)) add_filter();
    add_order();
  }

  void check() {
    const Footprint budget{one_in(3) ? roomy.device : (96 + below(200)) * KiB,
                           one_in(2) ? roomy.host : (96 + below(200)) * KiB, GiB};
    const auto job = sort::make_job(spec_, {});
    std::vector<std::string> fitting;
    for (const Strategy& one :
         job->strategies({world().size(), threads().size(), budget, {}, device()})) {
      if (one.memory.fits(budget)) fitting.push_back(one.name);
    }
    const JobRun run = run_job(*job, spec_.output, budget, {}, any_of(fitting));
    SCOPED_TRACE(run.strategy.name + ", " + run.strategy.detail);
    for (const std::string& name : names_) EXPECT_TRUE(got(name) == column(rows_, name)) << name;
    EXPECT_TRUE(!spec_.permutation || got("ladle/permutation") == column(rows_, "row"));
    if (!spec_.groups) return;
    const std::string& key = spec_.by[0].column;
    const std::string& summed = spec_.groups->sum[0];
    std::map<Index, Index> sums;
    for (const auto& row : rows_) sums[row.at(key)] += row.at(summed);
    std::vector<Index> wanted;
    wanted.reserve(sums.size());
    for (const auto& group : sums) wanted.push_back(group.second);
    EXPECT_TRUE(got("ladle/groups/sum/" + summed) == wanted);
  }

 private:
  using Table = std::vector<std::map<std::string, Index>>;

  Index below(Index end) { return static_cast<Index>(random_() % end); }
  bool one_in(Index count) { return below(count) == 0; }
  std::string any_of(const std::vector<std::string>& names) {
    return names.empty() ? "" : names[below(std::ssize(names))];
  }

  static std::vector<Index> column(const Table& table, const std::string& name) {
    std::vector<Index> values;
    for (const auto& row : table) values.push_back(row.at(name));
    return values;
  }
  std::vector<Index> got(const std::string& path) const {
    return read_dataset<Index>(spec_.output.file, "/" + path);
  }

  // In a file, or as a caller's arrays on the adversary.
  Source store(const std::string& name, const Table& table, const std::vector<std::string>& names) {
    const Path file = folder_ / (name + ".h5");
    const bool holds = one_in(3) && !table.empty() && device().backend() == Backend::cpu;
    HeldArrays held{.is_table = true};
    for (const std::string& each : names) {
      const std::vector<Index> values = column(table, each);
      if (world().is_root() && !holds) write_dataset(file, "/t/" + each, values);
      if (!holds) continue;
      const DeviceBytes memory =
          blocks_.emplace_back(device().allocate(std::ssize(values) * size_of<Index>)).span;
      std::memcpy(memory.data(), values.data(), memory.size());
      ArrayInfo info{.name = each, .where = each, .type = element_type_of<Index>()};
      info.shape = {std::ssize(values)};
      held.arrays.push_back(held_array(info, {info.type}, {memory.data()}, {size_of<Index>}));
    }
    world().barrier();
    if (!holds) return {.file = file, .path = "/t"};
    return {.file = name, .held = std::make_shared<HeldArrays>(held)};
  }

  void add_join(const std::string& name) {
    Table theirs;
    std::map<Index, Index> first;
    for (Index rows = 1 + below(one_in(2) ? 300 : 6000); rows > 0; --rows) {
      theirs.push_back({{"key", below(1200)}, {name, below(500)}});
      first.emplace(theirs.back()["key"], theirs.back()[name]);
    }
    const bool drops = one_in(3);
    using Action = sort::MissingSpec::Action;
    sort::JoinSpec& join = spec_.join.emplace_back();
    join.input = {store(name, theirs, {"key", name})};
    join.by = {"key"};
    join.takes_first = true;
    join.missing.action = drops ? Action::drop : Action::fill;
    if (!drops) join.missing.values = {{name, "7"}};
    if (drops)
      std::erase_if(rows_, [&](const auto& row) { return !first.contains(row.at("key")); });
    for (auto& row : rows_) row[name] = first.contains(row["key"]) ? first[row["key"]] : 7;
    names_.push_back(name);
  }

  void add_formula(const std::string& name) {
    const std::string left = any_of(names_);
    const std::string right = any_of(names_);
    spec_.compute.push_back({name, fmt::format("3 * {} + {}", left, right)});
    for (auto& row : rows_) row[name] = 3 * row[left] + row[right];
    names_.push_back(name);
  }

  void add_filter() {
    const std::string name = any_of(names_);
    const Index step = one_in(2) ? 2 : 40;
    spec_.where = {"where", fmt::format("{} % {} == 1", name, step)};
    std::erase_if(rows_, [&](const auto& row) { return row.at(name) % step != 1; });
  }

  void add_order() {
    spec_.keeps_order = one_in(5);
    if (!spec_.keeps_order) {
      const std::string key = any_of(names_);
      spec_.by = {{key}};
      std::ranges::stable_sort(rows_, {}, [&](const auto& row) { return row.at(key); });
      if (one_in(2)) spec_.groups = {.sum = {any_of(names_)}};
      spec_.permutation = one_in(2);
    }
    if (!one_in(4)) return;
    spec_.limit = below(200);
    rows_.resize(std::min(std::ssize(rows_), *spec_.limit));
  }

  std::mt19937_64 random_;
  Folder folder_;
  std::vector<Block<Space::device>> blocks_;
  sort::Spec spec_{.output = {folder_ / "out.h5"}};
  std::vector<std::string> names_{"key", "x"};
  Table rows_;  // of the output
};

TEST(TableCombinationsOnRanks, AgreeWithPlainLoops) {
  const char* const given = std::getenv("LADLE_SEEDS");
  const std::string text = given != nullptr ? given : "0-20";
  const Index end = std::stol(text.substr(text.find('-') + 1));
  for (Index seed = std::stol(text); seed < end; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    EXPECT_NO_THROW(TableCase(seed).check());
  }
}

}  // namespace
}  // namespace ladle::test
