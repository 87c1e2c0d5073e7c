// What an output takes over from its input besides the rows: `copy`, `attributes`, and those of the
// table itself.

#include "tests/io/hdf5_files.hpp"
#include "tests/sort/sort_fixture.hpp"

namespace ladle::test {
namespace {

class MetadataOnRanks : public SortFixture {
 protected:
  void SetUp() override {
    spec.input = {{.file = folder / "snap.*.h5", .path = "/t"}};
    spec.output.group = "/sorted";
    for (int part = 0; part < 2 && world().is_root(); ++part) write_part(part);
    world().barrier();
  }

  void write_part(int part) const {
    const Hdf5File file(folder / fmt::format("snap.{}.h5", part));
    for (const char* name : {"t", "Header"}) {
      const Id group(H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    }
    file.add("t/key", H5T_STD_I32LE, {4.0 - part, 2.0 - part});
    file.add("Header/masses", H5T_IEEE_F64LE, {0.5, 1.5 + part});
    const int files = 2;
    file.attribute("Header", "files", H5T_NATIVE_INT, &files);
    file.attribute("Header", "part", H5T_NATIVE_INT, &part);
    file.attribute("t", "species", string_type(3), "gas");
    file.attribute("t/key", "units", string_type(3), "kpc");
  }

  std::optional<AttributeValue> attribute(const char* object, const char* name) const {
    return read_attribute({spec.output.file, object}, name);
  }
};

TEST_F(MetadataOnRanks, TheTableKeepsItsAttributes) {
  for (const bool gzip : {false, true}) {
    spec.gzip = gzip;
    run();
    EXPECT_EQ(get<int>("/sorted/key"), (std::vector{1, 2, 3, 4}));
    EXPECT_EQ(attribute("/sorted", "species"), AttributeValue("gas"));
    EXPECT_EQ(attribute("/sorted/key", "units"), AttributeValue("kpc"));
    EXPECT_FALSE(has_object(spec.output.file, "/Header"));
    world().barrier();
  }
}

TEST_F(MetadataOnRanks, CopyTakesTheFirstFilesObjectAndNamesWhatDiffers) {
  spec.copy = {"/Header"};
  const JobRun done = run();
  EXPECT_EQ(get<double>("/Header/masses"), (std::vector{0.5, 1.5}));
  EXPECT_EQ(attribute("/Header", "part"), AttributeValue(Index{0}));
  if (world().is_root()) {
    EXPECT_TRUE(contains(done.record.warnings.at(0), "its attributes part."));
  }
}

TEST_F(MetadataOnRanks, AttributesReplaceCopiedAndKeptOnes) {
  spec.copy = {"/Header"};
  spec.attributes = {{"/Header", "files", Index{1}},
                     {"/sorted/key", "units", "Mpc"},
                     {"/", "box", std::vector{1.5, 2.5}}};
  run();
  EXPECT_EQ(attribute("/Header", "files"), AttributeValue(Index{1}));
  EXPECT_EQ(attribute("/sorted/key", "units"), AttributeValue("Mpc"));
  EXPECT_EQ(attribute("/", "box"), AttributeValue(std::vector{1.5, 2.5}));
}

TEST_F(MetadataOnRanks, CopyingWhatIsNotThereLeavesNoOutput) {
  spec.copy = {"/Config"};
  EXPECT_TRUE(contains(refusal(), "/Config"));
  EXPECT_FALSE(std::filesystem::exists(spec.output.file));
}

}  // namespace
}  // namespace ladle::test
