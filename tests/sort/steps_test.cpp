// Joins, computed columns and filters on the device under test, against plain loops.

#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "sort/join/lookup.hpp"
#include "sort/join/resident.hpp"
#include "sort/steps/steps.hpp"
#include "tests/sort/sort_fixture.hpp"
#include "tests/support/memory_sink.hpp"

namespace ladle::test {
namespace {

using Action = sort::MissingSpec::Action;

class StepsOnRanks : public SortFixture {
 protected:
  template <class T>
  void put_theirs(const std::string& name, const std::vector<T>& values,
                  const std::optional<Shape>& shape = {}) {
    if (world().is_root()) write_dataset(folder / "in.h5", "/other/" + name, values, shape);
    world().barrier();
  }

  sort::JoinSpec join_by_key() const {
    return {.input = {{.file = folder / "in.h5", .path = "/other"}}, .by = {"key"}};
  }

  static std::vector<Index> numbers(Index count) {
    std::vector<Index> all(count);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
};

// Most rows of both tables hold one key.
TEST_F(StepsOnRanks, AJoinTakesEachKeysFirstRowWithinAnyBudget) {
  constexpr Index rows = 6000;
  std::mt19937_64 random(1);
  const auto draw = [&] {
    return static_cast<Index>(random() % 3 == 0 ? random() % 4000 : 77) - 100;
  };
  std::vector<std::int32_t> ours(rows);
  std::vector<Index> theirs(2 * rows);
  for (std::int32_t& key : ours) key = static_cast<std::int32_t>(draw());
  for (Index& key : theirs) key = draw();
  const std::vector<Index> load = random_keys(3 * std::ssize(theirs));
  put("key", ours);
  put_theirs("key", theirs);
  put_theirs("load", load, Shape{2 * rows, 3});

  std::map<Index, Index> first;
  for (Index row = 0; row < 2 * rows; ++row) first.emplace(theirs[row], row);
  std::vector<Index> matches;
  std::vector<Index> brought;
  for (const Index key : ours) {
    matches.push_back(first.contains(key) ? first[key] : -1);
    for (Index i = 0; i < 3; ++i)
      brought.push_back(matches.back() < 0 ? -5 : load[3 * matches.back() + i]);
  }

  spec.by.clear();
  spec.keeps_order = true;
  spec.join = {join_by_key()};
  spec.join[0].row = "match";
  spec.join[0].missing = {Action::fill, {{"load", "-5"}}};
  spec.join[0].takes_first = true;
  Profile of_a_gpu;
  of_a_gpu.machine.device_copy = 2e12;
  for (const Footprint& budget : {roomy, on_host, on_disk}) {
    const JobRun job = run(budget, of_a_gpu);
    EXPECT_EQ(job.strategy.memory.scratch > 0, budget == on_disk);
    const bool is_whole = budget == roomy && world().size() <= 2;
    EXPECT_TRUE(contains(job.strategy.detail, is_whole ? "where it stays" : "partitions"));
    EXPECT_EQ(get<Index>("/match"), matches);
    EXPECT_EQ(get<Index>("/load"), brought);
  }
  spec.where = {"where", "match > -2"};  // which needs the answers on the host
  EXPECT_FALSE(contains(run(roomy, of_a_gpu).strategy.detail, "where it stays"));
  EXPECT_EQ(get<Index>("/load"), brought);
  spec.join[0].takes_first = false;
  const std::string error = error_of([&] { run(on_disk); });
  const Index again = std::stol(error.substr(error.find("its row ") + 8));
  EXPECT_LT(first.at(theirs.at(again)), again);
  EXPECT_TRUE(contains(error, fmt::format("key = {} twice", theirs[again])));
}

// Each column of a resident join is made by a visit to the whole of every record.
TEST_F(StepsOnRanks, AJoinThatBringsManyColumnsDoesNotStayOnTheDevice) {
  constexpr Index rows = 6000;
  put("key", numbers(rows));
  put_theirs("key", numbers(rows));
  for (int i = 0; i < 40; ++i) put_theirs(fmt::format("load{}", i), random_keys(rows));
  spec.join = {join_by_key()};
  EXPECT_FALSE(contains(run().strategy.detail, "where it stays"));
  EXPECT_EQ(get<Index>("/load39"), random_keys(rows));
}

TEST_F(StepsOnRanks, FiltersKeepAnyShareOfTheRows) {
  constexpr Index rows = 20'000;
  const std::vector<Index> keys = random_keys(rows, 1000);
  put("key", keys);
  spec.permutation = true;
  spec.compute = {{"half", "key / 2"}, {"code", "int(half) * 100000 + row()"}};
  for (const Range kept : {Range{0, 0}, Range{0, 10}, Range{0, 990}, Range{rows - 50, rows}}) {
    const bool by_row = kept.begin > 0;
    spec.where = {
        "where", fmt::format("{} <= {} < {}", kept.begin, by_row ? "row()" : "2 * half", kept.end)};
    std::vector<Index> order = numbers(rows);
    std::erase_if(order, [&](Index row) {
      const Index value = by_row ? row : keys[row];
      return value < kept.begin || value >= kept.end;
    });
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return keys[a] < keys[b]; });
    std::vector<Index> codes = order;
    for (Index& row : codes) row += keys[row] / 2 * 100'000;
    for (const Footprint& budget : {roomy, on_disk}) {
      const JobRun job = run(budget);
      EXPECT_EQ(get<Index>("/ladle/permutation"), order);
      EXPECT_EQ(get<Index>("/code"), codes);
      EXPECT_EQ(job.record.figures.rows_in, rows);
      EXPECT_EQ(job.record.figures.rows_out, std::ssize(order));
    }
  }
}

// Such expressions take several rows at a time, which `and` and `or` lead different ways.
TEST_F(StepsOnRanks, ExpressionsOfFloatsAgreeWithPlainLoops) {
  constexpr Index rows = 1001;
  constexpr std::array values{0.0, -0.0, 1.0, 2.5, -3.0, 7.0, double{NAN}};
  std::vector<double> xs(rows);
  std::vector<float> ys(rows);
  for (Index row = 0; row < rows; ++row) {
    xs[row] = values[sort::scramble(row) % values.size()];
    ys[row] = static_cast<float>(values[sort::scramble(~row) % values.size()]);
  }
  put("x", xs);
  put("y", ys);
  using Formula = double (*)(double, double);
  const std::vector<std::pair<std::string, Formula>> formulas{
      {"x - (y - 1) / (x ** 2 + abs(y))",
       [](double x, double y) { return x - (y - 1) / (x * x + std::abs(y)); }},
      {"floor(sqrt(x)) * -y", [](double x, double y) { return std::floor(std::sqrt(x)) * -y; }},
      {"1 - (x and y or 4.0)", [](double x, double y) { return 1 - (x != 0 && y != 0 ? y : 4); }},
      {"x - (y or (x and 2.0))", [](double x, double y) {
         return x - (y != 0 ? y : x != 0 ? 2 : 0);
       }}};
  spec.by.clear();
  spec.keeps_order = true;
  spec.compute = {{"not_two", "x != 2.5"}};
  for (const auto& [text, formula] : formulas) {
    spec.compute.push_back({fmt::format("f{}", spec.compute.size()), text});
  }
  for (const char* middle : {"not_two", "x != 2.5"}) {
    spec.where = {"where", fmt::format("x < 1 or (y != 1 and {}) or 2 < y <= 2.5", middle)};
    run();
    for (std::size_t i = 0; i < formulas.size(); ++i) {
      std::vector<double> wanted;
      for (Index row = 0; row < rows; ++row) {
        if (xs[row] < 1 || (ys[row] != 1 && xs[row] != 2.5) || ys[row] == 2.5)
          wanted.push_back(formulas[i].second(xs[row], ys[row]));
      }
      const auto same = [](double a, double b) {
        return a == b || (std::isnan(a) && std::isnan(b));
      };
      EXPECT_TRUE(std::ranges::equal(get<double>(fmt::format("/f{}", i + 1)), wanted, same))
          << formulas[i].first;
    }
    world().barrier();
  }
}

TEST_F(StepsOnRanks, AllLogarithmsAreMadeInOnePlace) {
  put("key", numbers(5000));
  spec.compute = {{"digits", "floor(log10(key))"}, {"twice", "2 * key"}};
  spec.where = {"where", "log10(key) >= 3"};
  EXPECT_FALSE(sort::Steps(spec, {}).condition.value().is_on_host());
  spec.compute.push_back({"is_long", "digits == 3"});  // truth values are made on the host
  const sort::Steps steps(spec, {});
  EXPECT_TRUE(steps.condition.value().is_on_host() && steps.recipes[0].is_on_host());
  EXPECT_FALSE(steps.recipes[1].is_on_host());
  run(on_disk);
  EXPECT_EQ(get<double>("/digits"), std::vector<double>(4000, 3));
}

TEST_F(StepsOnRanks, AFewKeptRowsAreReadOnceAndStayOffTheDisk) {
  // Too many for memory, but few enough that a bit for each fits.
  const Index rows = std::max(200'000, 75'000 * world().size());
  put("key", random_keys(rows, 1000));
  spec.where = {"where", "key < 3"};
  const JobRun job = run({512 * KiB, 256 * KiB, GiB});
  EXPECT_GT(job.strategy.memory.scratch, 0);
  EXPECT_EQ(job.peak.scratch, 0);
  EXPECT_EQ(world().all_reduce_value(job.record.bytes_read, Reduction::sum), 8 * rows);
}

// Calls `meddle` before each read of the table.
class Meddling : public sort::TableSource {
 public:
  Meddling(sort::SourcePtr table, std::function<void()> meddle)
      : table_(std::move(table)), meddle_(std::move(meddle)) {}

  const sort::Schema& schema() const override { return table_->schema(); }
  Index most_rows() const override { return table_->most_rows(); }
  void read(int column, const Box& box, HostBytes to, ReadContext& context) const override {
    meddle_();
    table_->read(column, box, to, context);
  }

 private:
  sort::SourcePtr table_;
  std::function<void()> meddle_;
};

class JoinCheck : public StepsOnRanks {
 protected:
  void run_alone(const std::function<void(const sort::SourceContext&)>& work) const {
    const auto job = [&](JobContext& context) {
      const RingShape ring{16 * KiB, 2};
      Staging staging(device(), threads(), context.memory.host.take(ring.bytes()), ring);
      ReadContext reading({}, context.log);
      work({context, staging, reading});
    };
    Comm alone;
    MemorySink sink;
    JobLog log;
    Scratch scratch(folder.path(), spec.output.file, 0, "test");
    Footprint peak;
    Engine{alone, device(), threads()}.run({.memory = {MiB, MiB}, .run = job}, scratch, sink, log,
                                           peak);
  }
};

// Their records are set aside before our keys are first read, and the answers before the last time.
TEST_F(JoinCheck, FindsAFlippedBitInWhatIsSetAside) {
  constexpr Index rows = 3000;
  put("key", numbers(rows));
  put_theirs("key", numbers(rows));
  put_theirs("load", random_keys(rows));
  spec.join = {join_by_key()};
  const sort::Steps steps(spec, {});
  const sort::Join& join = steps.joins[0];
  const Profile profile;
  const Footprint room{32 * KiB, 32 * KiB};
  const sort::LookupPlan plan(join, rows, {1, 1, room, profile, device()}, room);
  ASSERT_GT(plan.ours.runs(), 1);

  // Flips a bit before that read of our keys, counted from 1; in what is kept, after the join.
  const auto join_with_flip = [&](Index read, Bytes offset) {
    std::vector<std::byte> work(plan.spill_bytes());
    std::vector<std::byte> kept(sort::answer_bytes(join, rows));
    Index reads = 0;
    const auto ours = std::make_shared<Meddling>(steps.input, [&] {
      if (++reads == read) work[offset] ^= std::byte{1};
    });
    run_alone([&](const sort::SourceContext& context) {
      const auto joined = sort::look_up(join, plan, ours, steps.schema, {kept, nullptr, 0},
                                        {work, nullptr, 0}, context);
      if (read == 0) kept[offset] ^= std::byte{1};
      std::vector<Index> load(rows);
      joined->read_rows(join.first_column, {0, rows}, HostSpan<Index>(load).bytes(), context.reads);
      EXPECT_EQ(load, random_keys(rows));
    });
  };

  join_with_flip(-1, 0);
  const Bytes our_keys = plan.theirs.bytes();
  const Bytes their_index = rows * plan.theirs.item_bytes();
  const Bytes last_answer = plan.spill_bytes() - 8;
  const std::vector<std::pair<Index, Bytes>> flips{{1, 0},
                                                   {1, 8},
                                                   {1, 15},
                                                   {1, 16},
                                                   {1, their_index + 4},
                                                   {2, our_keys},
                                                   {plan.ours.runs() + 1, last_answer},
                                                   {0, 100}};
  for (const auto& flip : flips) {
    EXPECT_TRUE(
        contains(error_of([&] { join_with_flip(flip.first, flip.second); }), "check failed"))
        << flip.second;
  }
}

TEST_F(JoinCheck, FindsAFlippedBitInAResidentTable) {
  constexpr Index rows = 500;
  put("key", numbers(rows));
  put_theirs("key", numbers(rows));
  put_theirs("load", random_keys(rows));
  spec.join = {join_by_key()};
  const sort::Steps steps(spec, {});
  const sort::Join& join = steps.joins[0];
  const Profile profile;
  const sort::LookupPlan plan(join, rows, {1, 1, {MiB, MiB}, profile, device()}, {MiB, MiB});

  enum class Flip { nothing, slot, tag, values };
  const auto load_after = [&](Flip flip) {
    run_alone([&](const sort::SourceContext& context) {
      const sort::ResidentBuffers buffers(context.job.memory, plan);
      const auto joined = sort::resident_join(join, plan, buffers, steps.input, steps.schema);
      joined->end_reading(context);
      const DeviceSpan<sort::Word> target =
          flip == Flip::values ? buffers.table.records : buffers.links;
      std::vector<sort::Word> words(target.size());
      context.staging.download(HostSpan<sort::Word>(words).bytes(), target.bytes());
      if (flip == Flip::slot || flip == Flip::tag)
        words[7] ^= sort::Word{1} << (flip == Flip::tag ? 40 : 0);
      for (std::size_t i = 2; flip == Flip::values && i < words.size(); i += 3) words[i] ^= 1;
      context.staging.upload(target.bytes(), HostSpan<sort::Word>(words).bytes());

      const DeviceBytes column = context.job.memory.device.take(rows * size_of<Index>);
      joined->load(join.first_column, {0, rows}, column, context);
      std::vector<Index> load(rows);
      context.staging.download(HostSpan<Index>(load).bytes(), column);
      EXPECT_EQ(load, random_keys(rows));
    });
  };
  load_after(Flip::nothing);
  for (const Flip flip : {Flip::slot, Flip::tag, Flip::values}) {
    EXPECT_TRUE(contains(error_of([&] { load_after(flip); }), "check failed"));
  }
}

// Some rows have no item, the last run ends in its second lane, and each answer is its key.
TEST(PartitionedRuns, KeepsTheOrderOfEachPartitionAcrossLanes) {
  using sort::Word;
  constexpr Range rows{100, 100 + 2 * 5 * 37 + 40};
  const sort::RecordFormat format{.partitions = 7};
  const sort::RunShape shape{rows.size(), 5, 37, 1, format.partitions};
  const auto keys_of = [](Range part) {
    std::vector<Word> keys;
    for (Index row = part.begin; row < part.end; ++row) {
      if (row % 3 != 0) keys.push_back(row);
    }
    return keys;
  };
  std::vector<std::byte> stored(shape.bytes());
  std::vector<Word> words(2 * shape.run_rows());
  std::vector<std::uint32_t> starts(shape.run_starts());
  ThreadPool pool(3);
  const sort::Spill spill(stored, nullptr, 0);
  const sort::PartitionedRuns runs(spill, shape, format, rows, {words, starts}, pool);
  ASSERT_EQ(runs.runs(), 3);
  for (Index run = 0; run < runs.runs(); ++run) {
    runs.write(run, [&](Range part, HostSpan<Word> to) {
      return to.first(std::ranges::copy(keys_of(part), to.data()).out - to.data());
    });
  }

  for (Index partition = 0; partition < format.partitions; ++partition) {
    std::vector<Word> wanted = keys_of(rows);
    std::erase_if(wanted,
                  [&](Word key) { return format.partition_of(format.hash(&key)) != partition; });
    std::vector<Word> found;
    for (const Range piece : sort::PartitionCursor(runs, partition).take(rows.size())) {
      found.resize(found.size() + piece.size());
      runs.read(piece, &found[found.size() - piece.size()]);
    }
    EXPECT_EQ(found, wanted);
  }

  std::atomic<std::size_t> right = 0;
  for (Index run = 0; run < runs.runs(); ++run) {
    runs.hand_out(run, spill, [&](Range part, const sort::Records::AnswerFor& answer_for) {
      for (const Word key : keys_of(part)) right += *answer_for(0, format.hash(&key)) == key;
    });
  }
  EXPECT_EQ(right, keys_of(rows).size());
}

TEST(StripedFile, HoldsExactlyItsSize) {
  const Folder folder;
  Scratch scratch(folder.path(), folder / "out.h5", world().rank(), "test");
  ThreadPool pool(3);
  std::vector<Index> written((9 * MiB + 24) / size_of<Index>);
  std::iota(written.begin(), written.end(), 0);
  const ConstHostBytes bytes = HostSpan<Index>(written).bytes();
  const sort::StripedFile file(scratch, "part", bytes.size(), pool);
  EXPECT_EQ(scratch.peak(), bytes.size());
  file.write(3 * MiB + 5, bytes.from(3 * MiB + 5));
  file.write(0, bytes.first(3 * MiB + 5));
  std::vector<Index> read(written.size());
  file.read(0, HostSpan<Index>(read).bytes());
  EXPECT_TRUE(read == written);
  std::uintmax_t on_disk = 0;
  for (const auto& entry : std::filesystem::directory_iterator(scratch.folder()))
    on_disk += entry.file_size();
  EXPECT_EQ(on_disk, bytes.size());
}

}  // namespace
}  // namespace ladle::test
