#include <rapidcheck.h>

#include "scheduler/jobfile/version_1.hpp"
#include "scheduler/jobfile/yaml.hpp"
#include "solvers/job/fields.hpp"
#include "sort/job/fields.hpp"
#include "tests/scheduler/support.hpp"

namespace ladle::scheduler {
namespace {

template <class Spec>
Spec spec_of(const form::Form<Spec>& fields, const std::string& keys,
             const Environment& environment = {}) {
  const Document document{"jobs.yaml", "/data", keys, environment};
  return fields.read(Value(document, *parse_yaml(keys, document.name), "", 1));
}

sort::Spec sort_of(const std::string& keys, const Environment& environment = {}) {
  return spec_of(sort::fields(), "    " + keys, environment);
}

Source source_of(const std::string& text, const Environment& environment = {}) {
  return sort_of("output: o.h5\n    input: " + text, environment).input.at(0);
}

std::string refusal(const std::string& text) {
  try {
    parse(text);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::usage) << error.what();
    return error.what();
  }
  return "accepted";
}

std::string sort_with(const std::string& line) {
  return "jobs:\n- sort:\n    input: a.h5\n    output: b.h5\n    " + line + "\n";
}

TEST(JobFile, ReadsEverySortKey) {
  const sort::Spec spec =
      sort_of(R"(input: [a.h5:/t, {file: b.bin, dtype: '>i4', shape: [3, 2], offset: 16}]
    by: [id, {column: xyz, index: 2, order: descending}]
    order: descending
    columns: []
    copy: Header/
    attributes: {/Header: {files: 1, time: 1.0, code: '7', box: [1, 2.5], on: true}}
    segments: offsets.npy
    limit: 10
    permutation: true
    groups: {by: id, sum: [m, n], max: m}
    compression: gzip
    output: out/sorted.h5:/a//b/)");
  EXPECT_EQ(spec.input[0], (Source{"/data/a.h5", "/t"}));
  EXPECT_EQ(spec.input[1], (Source{"/data/b.bin", "", {}, ">i4", Shape{3, 2}, 16}));
  EXPECT_EQ(spec.by[0].descending, std::nullopt);
  EXPECT_EQ(std::tie(spec.by[1].column, spec.by[1].index, spec.by[1].descending),
            std::tuple("xyz", 2, true));
  EXPECT_TRUE(spec.descending && spec.permutation && spec.gzip && spec.columns.value().empty());
  EXPECT_EQ(spec.copy, std::vector<std::string>{"/Header"});
  const std::vector<AttributeValue> values{std::int64_t{1}, 1.0, "7", std::vector{1.0, 2.5},
                                           std::int64_t{1}};
  for (std::size_t i = 0; i < values.size(); ++i) EXPECT_EQ(spec.attributes.at(i).value, values[i]);
  EXPECT_EQ(spec.segments->file, "/data/offsets.npy");
  EXPECT_EQ(spec.limit, 10);
  EXPECT_EQ(spec.groups->sum, (std::vector<std::string>{"m", "n"}));
  EXPECT_EQ(spec.output.file, "/data/out/sorted.h5");
  EXPECT_EQ(spec.output.group, "/a/b");
}

TEST(JobFile, ReadsEverySolveKey) {
  const std::string keys =
      R"({a: {file: a.bin, dtype: F4, packed: lower}, b: {file: b.h5, path: y, select: 7},
          method: QR, triangle: upper, symmetry: hermitian, shift: 1e-6, precision: single,
          want: [inverse, quadratic_form], factors: f.h5, block_size: 3, output: fit.v2.h5})";
  const Task task = parse("jobs: [{ranks: 4, solve: " + keys + "}]").tasks.at(0);
  const solvers::Spec spec = spec_of(solvers::fields(), keys);
  EXPECT_EQ(std::tie(task.name, task.ranks), std::tuple("fit.v2", 4));
  EXPECT_TRUE(spec.a->source.packed_lower);
  EXPECT_EQ(std::tie(spec.b->source.path, spec.b->source.select), std::tuple("/y", 7));
  EXPECT_EQ(spec.method, solvers::Method::qr);
  EXPECT_EQ(spec.triangle, solvers::Triangle::upper);
  EXPECT_EQ(spec.symmetry, solvers::Symmetry::hermitian);
  EXPECT_EQ(spec.precision, solvers::Precision::single_precision);
  EXPECT_EQ(std::tie(spec.shift->number, spec.block_size), std::tuple(1e-6, 3));
  EXPECT_TRUE(spec.want.inverse && spec.want.quadratic_form && !spec.want.factors);
  EXPECT_EQ(task.sources.size(), 3);
}

TEST(JobFile, TakesWhatPeopleType) {
  const Batch batch = parse(
      "\xef\xbb\xbf---\r\nresources: {host_memory: 1.5 gib, force: Yes}\r\njobs:\r\n"
      "- sort: &common\r\n    input: a.h5\r\n    limit: 1e3\r\n    order: Descending\r\n"
      "    output: one.h5\r\n"
      "- sort:\r\n    output: two.h5\r\n    <<: [{limit: 2_000}, *common]\r\n"
      "- sort: {<<: *common, limit: null, output: three.h5}\r\n---\r\n");
  EXPECT_EQ(batch.options.host_memory, 1536 * MiB);
  EXPECT_TRUE(batch.options.force);
  const auto meant = [](const std::string& limit) {
    return parse(sort_with("order: descending\n    " + limit)).tasks[0].settings;
  };
  EXPECT_EQ(batch.tasks.at(0).settings, meant("limit: 1000"));
  EXPECT_EQ(batch.tasks.at(1).settings, meant("limit: 2000"));
  EXPECT_EQ(batch.tasks.at(2).settings, meant(""));
  EXPECT_EQ(batch.tasks[1].name, "two");
  EXPECT_EQ(parse("# old\rjobs:\r- sort: {input: a, output: b}\r").tasks.size(), 1);
}

TEST(JobFile, TellsFilesFromThePathsInsideThem) {
  EXPECT_EQ(source_of("run 1:a.h5:/k"), (Source{"/data/run 1:a.h5", "/k"}));
  EXPECT_EQ(source_of("run 1:a.h5"), (Source{"/data/run 1:a.h5", ""}));
  EXPECT_EQ(source_of("a.h5:group/k"), (Source{"/data/a.h5", "/group/k"}));
  EXPECT_EQ(source_of("a.h5:/12:30/k"), (Source{"/data/a.h5", "/12:30/k"}));
  EXPECT_EQ(source_of("../x/./snap.*.h5:/"), (Source{"/x/snap.*.h5", "/"}));
  EXPECT_EQ(source_of("~/${RUN}_a.npy", {{"HOME", "/nowhere"}, {"RUN", "été"}}).file,
            "/nowhere/été_a.npy");
}

TEST(JobFile, AFlagWinsOverResources) {
  const Batch batch =
      parse("resources:\n  scratch: ${UNSET}\n  host_memory: 1G\n  device_memory: 2G\njobs: []", {},
            {.host_memory = MiB, .scratch = "/fast"});
  EXPECT_EQ(batch.options.host_memory, MiB);
  EXPECT_EQ(batch.options.device_memory, 2 * GiB);
  EXPECT_EQ(batch.options.scratch, "/fast");
}

TEST(JobFile, SeveralFormOneBatch) {
  const Document local{"site.yaml", "/etc", "resources: {host_memory: 1G}"};
  const Document first{"a.yaml", "/data/a", "jobs: [sort: {input: ../b/k.h5, output: s.h5}]"};
  const Document second{"b.yaml", "/data/b", "jobs: [generate: {keys: 5, output: k.h5}]"};
  EXPECT_EQ(parse_batch({local, first, second}, {}).waves,
            (std::vector<std::vector<Index>>{{1}, {0}}));
  const Document other{"other.yaml", "/etc", "resources: {host_memory: 2G}"};
  EXPECT_TRUE(contains(error_of([&] {
                         parse_batch({local, other}, {});
                       }),
                       "other.yaml:1: an earlier"));
}

TEST(JobFile, MistakesAreLocatedAndNamed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {sort_with("permutaton: true"), ":5: unknown key `permutaton`. Did you mean `permutation`?"},
      {sort_with("Limit: 1"), "Did you mean `limit`?"},
      {sort_with("input: c.h5"), ":5: the key `input` is repeated from line 3"},
      {sort_with("limit: -1"), ":5: `limit` must be a whole number from 0 up, but it is `-1`"},
      {sort_with("limit: 1.5"), "whole number"},
      {sort_with("limit: 1,000"), "whole number"},
      {sort_with("limit: 1e19"), "whole number"},
      {sort_with("permutation: maybe"), "true or false"},
      {sort_with("order: up"), "ascending or descending"},
      {sort_with("segments: ${NOT_SET}/a.h5"), "NOT_SET is not set"},
      {sort_with("segments: $HOME/a.h5"), "with the braces"},
      {sort_with("segments: x/{name}.h5"), "`{name}` in a path is reserved"},
      {sort_with("segments: s3://bucket/a.h5"), "not URLs"},
      {sort_with("segments: *.h5"), "Quote a path that starts with *"},
      {sort_with("segments: {file: a.h5, offset: 8}"), "also need `dtype`"},
      {sort_with("segments: {file: a.bin, dtype: real}"), "a NumPy type"},
      {sort_with("segments: {file: a.bin, dtype: <U8}"), "UTF-32 text"},
      {sort_with("segments: !include a.yaml"), "the tag !include"},
      {"jobs:\n- sort:\n    where: ! (x > 1)", ":3: a leading `!`"},
      {"\ufeffjobs:\n- sort:\n    where: ! x", ":3: a leading `!`"},
      {"jobs:\n- sort:\n    where: `a/b` > 1", "starts with a backtick"},
      {"jobs:\n- sort: {where: x in [1, 2]}", "quote an expression"},
      {sort_with("segments: \"a\\0b\""), "NUL"},
      {"jobs:\n- sort: {input: a.h5}", ":2: the key `output` is missing"},
      {"jobs:\n- sort: {input: a.h5, output: 'b.h5:/ladle/x'}", "Ladle's own"},
      {"jobs:\n- sort: {input: a.h5, output: results/}", "must be a file"},
      {"jobs:\n- name: a", "exactly one of"},
      {"jobs:\n- solve: {b: b.npy, output: x.h5}", "`a` is missing"},
      {"jobs:\n- solve: {a: {kernel: rbf, points: p}, output: x}", "must be gaussian, matern12"},
      {"jobs:\n- solve: {a: {blocks: [[a, b], [c]]}, output: x}", "as many as the first, 2"},
      {"jobs:\n- solve: {a: a.npy, shift: nan, output: x.h5}", "finite number"},
      {"jobs:\n- generate: {keys: 1, kind: spd, output: x.h5}", "is for a `matrix`"},
      {"jobs:\n- generate: {matrix: 2, dtype: S3, output: x.h5}", "jobs.yaml:2"},
      {"jobs:\n\t- sort: {}", "Indent with spaces"},
      {"jobs: []\n---\njobs: []", ":3: this is a second YAML document"},
      {"resources: {scratch: ~}\njobs: []", "write ~/"},
      {"```yaml\njobs: []\n```", "Remove the ```"},
      {"jobs: 3", "must be a list"},
      {"", "a job file must be a map"},
  };
  for (const auto& [text, clue] : cases) EXPECT_TRUE(contains(refusal(text), clue)) << text;
}

TEST(JobFile, SuggestsOnlyAKeyThatIsClose) {
  const auto suggested = [](const std::string& key) {
    const std::string message = refusal("jobs: [solve: {a: a, output: x, " + key + ": 1}]");
    const auto at = message.find("Did you mean `");
    return at == std::string::npos ? "" : message.substr(at + 14, message.find("`?") - at - 14);
  };
  EXPECT_EQ(suggested("traingle"), "triangle");
  EXPECT_EQ(suggested("blockSize"), "block_size");
  EXPECT_EQ(suggested("out"), "output");
  EXPECT_EQ(suggested("A"), "a");
  for (const char* other : {"transpose", "x", "rhs", "weights", "symbol", "input", "scale"}) {
    EXPECT_EQ(suggested(other), "") << other;
  }
}

TEST(JobFile, LimitsAreKept) {
  EXPECT_TRUE(contains(refusal("jobs: " + std::string(40, '[') + std::string(40, ']')), "nested"));
  EXPECT_TRUE(contains(refusal("jobs: " + std::string(MiB, '[')), "nested"));
  EXPECT_TRUE(contains(refusal("jobs: &a [*a]"), "inside its own anchor"));
  EXPECT_TRUE(contains(refusal(std::string(largest_job_file + 1, '#')), "up to 8.0 MiB"));
  std::string wide = "- &a0 [x]\n", deep = wide;
  for (int i = 1; i < 40; ++i) {
    wide += fmt::format("- &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
    deep += fmt::format("- &a{} [*a{}]\n", i, i - 1);
  }
  EXPECT_TRUE(contains(refusal(wide), "aliases written out"));
  EXPECT_TRUE(contains(refusal(deep), "nested"));
}

TEST(JobFile, DamageGivesAUsageErrorOrAJob) {
  const std::string sound = sort_with("by: [a, {column: b, index: 1}]\n    groups: &g {sum: c}");
  EXPECT_TRUE(rc::check([&] {
    std::string text = sound;
    for (int edits = *rc::gen::inRange(1, 4); edits > 0; --edits) {
      text[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()))] =
          *rc::gen::elementOf(std::string("[]{}:,-*&!|>'\"%?$ \t\n\xff"));
    }
    const std::string outcome = refusal(text);
    RC_ASSERT(outcome == "accepted" || outcome.starts_with("jobs.yaml:"));
  }));
}

TEST(JobOrder, ReadersComeAfterWriters) {
  const Batch batch = parse(R"(jobs:
  - sort: {input: 'part.*.h5', output: all.h5}
  - solve: {factors: ./all.h5, b: x/../part.1.h5, output: last.h5}
  - generate: {keys: 1, output: part.1.h5}
  - generate: {keys: 1, output: part.2.h5}
  - generate: {keys: 1, output: part.x/3.h5})");
  EXPECT_EQ(batch.waves, (std::vector<std::vector<Index>>{{2, 3, 4}, {0}, {1}}));
  EXPECT_EQ(batch.tasks[0].needs, (std::vector<Index>{2, 3}));
}

TEST(JobOrder, ClashesAreRefused) {
  const auto jobs = [](const char* a, const char* b) {
    return refusal(fmt::format("jobs:\n- sort: {{{}}}\n- sort: {{{}}}", a, b));
  };
  EXPECT_TRUE(
      contains(jobs("input: i, output: a.h5", "input: i, output: './a.h5:/b'"), "both write"));
  EXPECT_TRUE(contains(jobs("input: i, output: a.h5", "input: i, output: a.hdf5"), "both called"));
  EXPECT_TRUE(
      contains(jobs("input: b.h5, output: a.h5", "input: a.h5, output: b.h5"), "a -> b -> a"));
  EXPECT_TRUE(
      contains(jobs("input: '*.h5', output: a.h5", "input: i, output: b.h5"), "job's inputs"));
}

// Outputs store a hash of this text: a change would make every one of them stale.
TEST(JobSettings, AreSpeltAsInEveryRelease) {
  EXPECT_EQ(parse(sort_with("limit: 5")).tasks[0].settings,
            "{job=4:sort;group=1:/;input=[{file=10:/data/a.h5;},];limit=5;}");
  EXPECT_EQ(
      parse("jobs: [solve: {a: a, method: qr, precision: double, output: b}]").tasks[0].settings,
      "{job=5:solve;group=1:/;a={file=7:/data/a;};method=qr;precision=double;}");
}

TEST(JobSettings, SeeAllOfADescription) {
  const auto task = [](const std::string& keys) {
    return parse("jobs: [solve: {output: o, a: " + keys + "}]").tasks.at(0);
  };
  const Task nested = task(
      "{sum: [{blocks: [[{kernel: cubic, points: p, to: t}, 0], [c, {file: f, scale: 2}]]}, "
      "{diagonal: d}]}, shift: s.npy, weights: w");
  std::string files;
  for (const Source& source : nested.sources) files += source.file.stem().string();
  EXPECT_EQ(files, "ptcfdsw");
  EXPECT_EQ(task("{file: a, scale: 1, transpose: no}, want: logdet").settings, task("a").settings);
  const std::vector<std::string> others{"a",
                                        "{file: a, scale: 2}",
                                        "{file: a, transpose: true}",
                                        "{file: a, conjugate: true}",
                                        "{diagonal: a}",
                                        "{sum: [a, a]}",
                                        "{blocks: [[a, a]]}",
                                        "{blocks: [[a], [a]]}",
                                        "{blocks: [[a, 0]]}",
                                        "{kernel: gaussian, points: a}",
                                        "{kernel: linear, points: a}",
                                        "{kernel: linear, points: a, to: b}",
                                        "{kernel: linear, points: a, length: 2}",
                                        "a, shift: 1",
                                        "a, shift: {imag: 1}",
                                        "a, shift: ./a"};
  std::set<std::string> distinct;
  for (const std::string& keys : others) distinct.insert(task(keys).settings);
  EXPECT_EQ(distinct.size(), others.size());
}

// The texts are those of release 1.0.
TEST(JobSettings, CanBeSpeltAsInVersion1) {
  const auto spelt = [](const std::string& job) {
    return version_1_settings(parse("jobs: [" + job + "]").tasks[0].settings);
  };
  EXPECT_EQ(
      spelt("solve: {a: {file: a, layout: row_major, packed: lower}, method: qr, triangle: lower, "
            "precision: double, want: [factors, inverse], output: b}"),
      "{job=5:solve;group=1:/;a={file=7:/data/a;layout=0;packed=true;};method=3;triangle=0;"
      "precision=1;want_inverse=true;want_factors=true;}");
  EXPECT_EQ(spelt("sort: {input: a, by: {column: k, order: ascending}, order: descending, "
                  "attributes: {/: {n: 1, t: [0.5]}}, compression: gzip, output: b}"),
            "{job=4:sort;group=1:/;input=[{file=7:/data/a;},];by=[{column=1:k;descending=false;},];"
            "descending=true;attributes=[{object=1:/;name=1:n;value=1:1;},"
            "{object=1:/;name=1:t;type=4;value=6:[0.5,];},];gzip=true;}");
  EXPECT_EQ(spelt("generate: {keys: 5, dtype: f4, distribution: zipf, seed: 7, output: b}"),
            "{job=8:generate;group=1:/;keys=5;dtype=float32;distribution=2;seed=7;}");
}

TEST(JobSettings, FollowMeaningAndNotSpelling) {
  const auto settings = [](const std::string& line) {
    return parse(sort_with(line)).tasks[0].settings;
  };
  EXPECT_EQ(settings("order: Ascending\n  name: other\n  ranks: 3\n  strategy: any"), settings(""));
  EXPECT_EQ(settings("limit: 1e3"), settings("limit: 1000"));
  std::set<std::string> distinct;
  const std::vector<std::string> lines{"",
                                       "by: a",
                                       "by: {column: a, index: 0}",
                                       "by: {column: a, order: ascending}",
                                       "by: [a, b]",
                                       "by: 'a,b'",
                                       "order: descending",
                                       "columns: []",
                                       "columns: a",
                                       "copy: a",
                                       "limit: 0",
                                       "attributes: {/: {a: 1}}",
                                       "attributes: {/: {a: 1.0}}",
                                       "attributes: {/: {a: 0}}",
                                       "attributes: {/: {a: '/t'}}",
                                       "attributes: {/: {a: {rows: /t}}}",
                                       "segments: a",
                                       "segments: {file: a, select: 0}",
                                       "permutation: true",
                                       "groups: true",
                                       "groups: {min: a}",
                                       "groups: {max: a}",
                                       "compression: gzip"};
  for (const std::string& line : lines) distinct.insert(settings(line));
  EXPECT_EQ(distinct.size(), lines.size());
}

}  // namespace
}  // namespace ladle::scheduler
