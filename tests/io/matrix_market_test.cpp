#include <zlib.h>

#include "tests/io/helpers.hpp"

namespace ladle::test {
namespace {

using Values = std::vector<std::complex<double>>;

Values matrix_in(const std::string& text) {
  const Folder folder;
  return numbers_in<std::complex<double>>(write_file(folder / "a.mtx", text));
}

void append_gzip_member(const Path& file, const std::string& text) {
  gzFile zipped = gzopen(file.c_str(), "ab");
  ASSERT_EQ(gzwrite(zipped, text.data(), text.size()), text.size());
  ASSERT_EQ(gzclose(zipped), Z_OK);
}

TEST(MatrixMarket, EveryFieldAndSymmetry) {
  const std::vector<std::pair<std::string, Values>> cases{
      {"array real general\n2 3\n1\n2\n3\n4\n5\n6\n", {1, 3, 5, 2, 4, 6}},
      {"array real symmetric\n2 2\n1\n2\n3\n", {1, 2, 2, 3}},
      {"array integer skew-symmetric\n3 3\n1\n2\n3\n", {0, -1, -2, 1, 0, -3, 2, 3, 0}},
      {"array complex hermitian\n2 2\n1 0\n2 3\n4 0\n", {1, {2, -3}, {2, 3}, 4}},
      {"coordinate complex symmetric\n2 2 1\n2 1 2 3\n", {0, {2, 3}, {2, 3}, 0}},
      {"coordinate complex skew-symmetric\n2 2 1\n2 1 2 3\n", {0, {-2, -3}, {2, 3}, 0}},
      {"coordinate pattern symmetric\n2 2 2\n1 1\n1 2\n", {1, 1, 1, 0}},
      {"coordinate real general\n1 2 3\n1 2 1.5\n1 1 4\n1 2 1\n", {4, 2.5}},
      {"coordinate real general\n1 1 0\n", {0}}};
  for (const auto& [text, values] : cases) {
    EXPECT_EQ(matrix_in("%%MatrixMarket matrix " + text), values) << text;
  }
}

TEST(MatrixMarket, AsPeopleSaveIt) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const std::string text = fmt::format(
        "\xef\xbb\xbf%%MATRIXMARKET  Matrix\tCoordinate DOUBLE General {0}% café{0}{0} 1 4 4 {0}"
        "1\t1 +1.5D+01{0}{0}% between{0}  1 2 -.5d0 % after{0}1.0 3 1.0-100{0}1 +4 2.E1",
        end);
    EXPECT_EQ(matrix_in(text), (Values{15, -0.5, 1e-100, 20}));
  }
}

TEST(MatrixMarket, IntegersKeepAllTheirBits) {
  const Folder folder;
  const Source source = write_file(
      folder / "a.mtx", "%%MatrixMarket matrix array integer general\n1 1\n9007199254740993\n");
  EXPECT_EQ(numbers_in<std::int64_t>(source), std::vector<std::int64_t>{9007199254740993});
}

TEST(MatrixMarket, GzippedInSeveralMembers) {
  const Folder folder;
  const Path file = folder / "a.mtx.gz";
  append_gzip_member(file, "%%MatrixMarket matrix array real general\n40000 1\n");
  std::string body;
  for (int i = 0; i < 40'000; ++i) body += fmt::format("{}\n", i);
  append_gzip_member(file, body);
  const ArrayPtr array = open({file});
  Reading reading(0);
  for (const Index row : {5, 39'999, 20'000}) {
    std::vector<double> value(1);
    read_as<double>(*array, {{row, row + 1}, {0, 1}}, Layout::row_major, value, reading.context);
    EXPECT_EQ(value[0], row);
  }
  resize_file(file, file_size(file) - 3);
  EXPECT_TRUE(contains(refusal_of({file}), "a.mtx.gz is truncated or corrupt"));
}

TEST(MatrixMarket, ErrorsGiveTheLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"coordinate real diagonal\n", ":1: the banner has \"diagonal\""},
      {"array pattern general\n1 1\n", ":1: a pattern needs"},
      {"array real general\n% only\n", ":2: the file ends before"},
      {"array real general\n2 2 4\n", ":2: \"2 2 4\" has more on it"},
      {"array real symmetric\n2 3\n", ":2: a matrix that is not square"},
      {"array real general\n4000000000 4000000000\n", "not a possible size"},
      {"array real general\n1 1\n1,5\n", ":3: expected a number in \"1,5\""},
      {"array real general\n1 1\n1\n2\n", ":4: the file has more than the 1 entries"},
      {"array integer general\n1 1\n1.5\n", ":3: expected a whole number"},
      {"array complex general\n1 1\n1\n", ":3: expected an imaginary part"},
      {"coordinate real general\n2 2 2\n1 1 1\n", ":3: the file ends after 1 of its 2"},
      {"coordinate real general\n2 2 1\n\n0 1 1\n", ":4: (0, 1) lies outside"},
      {"coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", ":4: the matrix has a symmetry"},
      {"coordinate real skew-symmetric\n2 2 1\n1 1 1\n", ":3: a skew-symmetric"},
      {"array real general\n%" + std::string(40'000, 'x'), ":2: the line is longer"}};
  for (const auto& each : cases) {
    const auto message = error_of([&] { matrix_in("%%MatrixMarket matrix " + each.first); });
    EXPECT_TRUE(contains(message, each.second));
  }
}

}  // namespace
}  // namespace ladle::test
