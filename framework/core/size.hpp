#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "framework/core/host_device.hpp"

namespace ladle {

using Index = std::int64_t;  // a count or position of rows, columns or elements
using Bytes = std::int64_t;

inline constexpr Bytes KiB = Bytes{1} << 10;
inline constexpr Bytes MiB = Bytes{1} << 20;
inline constexpr Bytes GiB = Bytes{1} << 30;

template <class T>
inline constexpr Bytes size_of = sizeof(T);

LADLE_HOST_DEVICE constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
LADLE_HOST_DEVICE constexpr Index round_up(Index a, Index step) { return ceil_div(a, step) * step; }
LADLE_HOST_DEVICE constexpr Index round_down(Index a, Index step) { return a / step * step; }

// These fail the job where the plain operation would wrap around.
Index checked_add(Index a, Index b);
Index checked_multiply(Index a, Index b);
int checked_int(Index value);

// The half-open range [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  LADLE_HOST_DEVICE constexpr Index size() const { return end - begin; }
  LADLE_HOST_DEVICE constexpr bool empty() const { return end <= begin; }
  bool operator==(const Range&) const = default;
};

constexpr Range shifted(Range range, Index by) { return {range.begin + by, range.end + by}; }

// The part that `a` and `b` share; of size 0 if there is none.
LADLE_HOST_DEVICE constexpr Range intersect(Range a, Range b) {
  const Index begin = a.begin > b.begin ? a.begin : b.begin;
  const Index end = a.end < b.end ? a.end : b.end;
  return {begin, end > begin ? end : begin};
}

// Part `part` of [0, total), cut into `parts` ranges whose sizes differ by at most 1.
LADLE_HOST_DEVICE constexpr Range even_share(Index total, Index parts, Index part) {
  const Index size = total / parts;
  const Index longer = total % parts;
  const Index begin = part * size + (part < longer ? part : longer);
  return {begin, begin + size + (part < longer ? 1 : 0)};
}

// Chunk `chunk` of [0, total), cut every `step`; empty past the end.
LADLE_HOST_DEVICE constexpr Range chunk_of(Index total, Index step, Index chunk) {
  return intersect({0, total}, {chunk * step, (chunk + 1) * step});
}

// The largest value in [low, high] that `fits`, which must hold up to some point and fail beyond.
// Gives `low` if none does.
template <class Predicate>
Index largest_that(Index low, Index high, Predicate fits) {
  while (low < high) {
    const Index middle = high - (high - low) / 2;
    if (fits(middle)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

// "1.5 GiB". Rounds up, so that a printed need is enough when typed back as a budget.
std::string format_size(Bytes bytes);

// Reads "64KiB", "1.5 GiB", "2GB" (decimal), "512M" (binary) or a count of bytes, in any case.
std::optional<Bytes> parse_size(std::string_view text);

}  // namespace ladle
