#include <sys/resource.h>

#include "tests/io/helpers.hpp"

namespace ladle::test {
namespace {

using Names = std::vector<std::string>;

const ElementType int64 = element_type_of<std::int64_t>();

Names file_names(const std::vector<Path>& files) {
  Names names;
  for (const Path& file : files) names.push_back(file.filename());
  return names;
}

// All that a job's plan can see of an entry.
std::string outline(const Entry& entry) {
  const auto of = [](const ArrayPtr& array) {
    return array ? array->info().where + array->type().name() + format_shape(array->shape()) : "-";
  };
  std::string text =
      fmt::format("{} {} {}", static_cast<int>(entry.kind), entry.where, of(entry.array));
  for (const Entry::Member& member : entry.members) {
    text += fmt::format(" {} {} {}", member.name, member.is_group, of(member.array));
  }
  return text;
}

TEST(Catalog, GlobsAreInNaturalOrderAndSeeGaps) {
  const Folder folder;
  const Path run = folder / "run [2]";
  create_directory(run);
  for (const char* name : {"s.10.h5", "s.9.h5", "s.7.h5", ".s.1.h5"}) {
    write_dataset(run / name, "k", counting(1));
  }
  Catalog catalog;
  Source source{run / "*s.*.h5"};
  EXPECT_EQ(file_names(catalog.files(source)), (Names{"s.7.h5", "s.9.h5", "s.10.h5"}));
  EXPECT_TRUE(contains(catalog.list(source).warnings.at(0), "s.8.h5 is missing"));
  EXPECT_TRUE(contains(refusal_of(source), "matches 3 files, where one is needed"));
  source.count = 3;
  EXPECT_EQ(catalog.list(source).warnings, Names{});
  source.count = 4;
  EXPECT_TRUE(contains(refusal_of(source), "matches 3 files, but `count` is 4"));
  catalog.promise(run / "s.8.h5", {{"/k", int64, {1}}});
  catalog.promise(run / "s.9.h5", {{"/k", int64, {1}}});
  EXPECT_EQ(catalog.list(source).entries.size(), 4);
  EXPECT_TRUE(contains(refusal_of({run / "t.*.h5"}), "no file matches"));
  EXPECT_TRUE(contains(refusal_of({run / "t.h5"}), "t.h5"));
}

TEST(Catalog, APromiseLooksLikeTheFileWill) {
  const Folder folder;
  const std::vector<std::vector<DatasetSpec>> files{{{"/g/only", int64, {2}}},
                                                    {{"/g/b", int64, {2, 3}},
                                                     {"/g/a", int64, {2}},
                                                     {"/g/sub/c", int64, {}},
                                                     {"/top", int64, {1}}}};
  for (const auto& datasets : files) {
    const Path file = folder / fmt::format("{}.h5", datasets.size());
    Catalog promised;
    promised.promise(file, datasets);
    for (const DatasetSpec& dataset : datasets) {
      write_dataset(file, dataset.path, counting(element_count(dataset.shape)), dataset.shape);
    }
    for (const char* path : {"", "/", "/g", "/g/b", "/g/none", "/g/a/below", "/none/none"}) {
      EXPECT_EQ(outline(promised.list({file, path}).entries.at(0)),
                outline(Catalog().list({file, path}).entries.at(0)));
    }
  }
}

TEST(Catalog, SaysWhatAFileDoesHold) {
  const Folder folder;
  write_dataset(folder / "a.h5", "/gas/mass", counting(2));
  write_dataset(folder / "a.h5", "/gas/id", counting(2));
  EXPECT_TRUE(contains(refusal_of({folder / "a.h5", "/gas/Mass/x"}), "/gas holds: id, mass."));
  EXPECT_TRUE(contains(refusal_of({folder / "a.h5", "/gas"}), "is a group"));
  EXPECT_TRUE(contains(refusal_of({.file = folder / "a.h5", .path = "/gas/id", .select = 2}),
                       "no index 2"));
}

TEST(Catalog, ReadsMoreFilesThanMayBeOpen) {
  const Folder folder;
  for (std::int64_t part = 0; part < 200; ++part) {
    write_dataset<std::int64_t>(folder / fmt::format("{}.h5", part), "k", {part}, {}, {{1}, true});
  }
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit low{100, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &low);
  const Listing listing = Catalog().list({folder / "*.h5"});
  std::vector<std::int64_t> values(200);
  Reading reading(4 * KiB);
  threads().for_each(200, [&](Index part) {
    const HostBytes value = bytes_of(values[part]);
    listing.entries[part].array->read_rows({0, 1}, value, reading.context);
  });
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_EQ(values, counting(200));
}

TEST(Catalog, NoticesAFileThatChangedAfterItWasListed) {
  const Folder folder;
  const ArrayPtr array = open(write_dataset(folder / "a.h5", "k", counting(2)));
  write_dataset(folder / "a.h5", "more", counting(2000));
  EXPECT_TRUE(contains(error_of([&] { bytes_in(*array); }), "a.h5 changed while the job ran"));
}

}  // namespace
}  // namespace ladle::test
