#include "framework/core/size.hpp"

#include <fast_float/fast_float.h>

#include <array>
#include <cctype>
#include <cmath>
#include <utility>

#include "framework/core/error.hpp"

namespace ladle {

Index checked_add(Index a, Index b) {
  Index sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("a size of {} + {} is beyond 64 bits", a, b);
  return sum;
}

Index checked_multiply(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("a size of {} x {} is beyond 64 bits", a, b);
  return product;
}

int checked_int(Index value) {
  if (!std::in_range<int>(value)) fail("a size of {} is beyond a library's 32-bit limit", value);
  return static_cast<int>(value);
}

std::string format_size(Bytes bytes) {
  if (bytes < KiB) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB"};
  std::size_t unit = 0;
  double value = static_cast<double>(bytes) / KiB;
  for (; value >= KiB && unit + 1 < units.size(); ++unit) value /= KiB;
  return fmt::format("{:.1f} {}", std::ceil(value * 10) / 10, units[unit]);
}

std::optional<Bytes> parse_size(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  const char* const end = text.data() + text.size();
  double value = 0;
  const auto number = fast_float::from_chars(text.data(), end, value);
  if (number.ec != std::errc{}) return std::nullopt;

  std::string unit;
  for (const unsigned char letter : std::string_view(number.ptr, end)) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  if (!unit.empty() && unit != "b") {
    const auto prefix = std::string_view("kmgtp").find(unit[0]);
    const std::string rest = unit.substr(1);
    const bool binary = rest.empty() || rest == "i" || rest == "ib";
    if (prefix == std::string_view::npos || (!binary && rest != "b")) return std::nullopt;
    value *= std::pow(binary ? 1024.0 : 1000.0, static_cast<double>(prefix + 1));
  }
  if (!(value >= 0 && value < 0x1p62)) return std::nullopt;
  return std::llround(value);
}

}  // namespace ladle
