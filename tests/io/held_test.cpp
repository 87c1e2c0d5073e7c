// Arrays in the caller's memory, against plain index arithmetic.
#include "framework/io/array/held.hpp"

#include <array>
#include <cstring>
#include <numeric>

#include "tests/io/helpers.hpp"

namespace ladle::test {
namespace {

// What reads an array on a GPU, here with memcpy for the GPU's copies.
TEST(HeldArray, AnyWindowComesThroughLines) {
  const Shape shape{5, 300, 70};
  std::vector<Index> array(element_count(shape));
  std::iota(array.begin(), array.end(), 0);
  const auto fetch = [&](std::byte* to, Bytes offset, Pitch pitch) {
    const HostBytes all = HostSpan<Index>(array).bytes();
    for (Index line = 0; line < pitch.lines; ++line) {
      std::memcpy(to + line * pitch.to_stride,
                  all.subspan(offset + line * pitch.from_stride, pitch.line_bytes).data(),
                  pitch.line_bytes);
    }
  };
  using Ranges = std::array<Range, 3>;
  for (const auto& [a, b, c] :
       {Ranges{{{0, 5}, {0, 300}, {0, 70}}}, Ranges{{{1, 5}, {3, 299}, {2, 69}}},
        Ranges{{{4, 5}, {0, 300}, {7, 8}}}, Ranges{{{2, 3}, {9, 10}, {1, 2}}}}) {
    std::vector<Index> got(a.size() * b.size() * c.size()), expected;
    const Window transposed{{{a, 8}, {b, 8 * a.size()}, {c, 8 * a.size() * b.size()}},
                            HostSpan<Index>(got).bytes().data(),
                            8};
    fill_by_lines(transposed, {8 * 300 * 70, 8 * 70, 8}, fetch);
    for (Index k = c.begin; k < c.end; ++k) {
      for (Index j = b.begin; j < b.end; ++j) {
        for (Index i = a.begin; i < a.end; ++i) expected.push_back((i * 300 + j) * 70 + k);
      }
    }
    EXPECT_TRUE(got == expected);
  }
}

TEST(HeldArray, OnlyDenseRowsAreReadInPlace) {
  std::vector<double> values(12);
  std::byte* const data = HostSpan<double>(values).bytes().data();
  const auto cpu = make_cpu_device({});
  const auto in_place = [&](const Shape& shape, const std::vector<Bytes>& strides) {
    const FoundArray found =
        held_array({.shape = shape}, {element_type_of<double>()}, {data}, strides);
    return rows_on_device(*make_array(found, {}), {1, 3}, Layout::row_major, *cpu).data();
  };
  EXPECT_EQ(in_place({4, 3}, {24, 8}), data + 24);
  EXPECT_EQ(in_place({4, 3}, {8, 32}), nullptr);
  EXPECT_EQ(in_place({4, 2}, {24, 8}), nullptr);
}

}  // namespace
}  // namespace ladle::test
