#include "tests/sort/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace ladle::test {
namespace {

using Kind = ElementType::Kind;

template <class T>
long double as(const std::byte* at) {
  T value{};
  std::memcpy(&value, at, sizeof value);
  return value;
}

long double half(const std::byte* at) {
  const auto bits = static_cast<int>(as<std::uint16_t>(at));
  const int magnitude = bits & 0x7fff;  // which rises with the value
  if (magnitude > 0x7c00) return NAN;
  return bits == magnitude ? magnitude : -magnitude;
}

// A long double holds every 64-bit integer.
long double number(const ElementType& type, const std::byte* at) {
  if (type.kind == Kind::floating) {
    return type.size == 2 ? half(at) : type.size == 4 ? as<float>(at) : as<double>(at);
  }
  const bool is_signed = type.kind == Kind::signed_integer;
  if (type.size == 1) return is_signed ? as<std::int8_t>(at) : as<std::uint8_t>(at);
  if (type.size == 2) return is_signed ? as<std::int16_t>(at) : as<std::uint16_t>(at);
  if (type.size == 4) return is_signed ? as<std::int32_t>(at) : as<std::uint32_t>(at);
  return is_signed ? as<std::int64_t>(at) : as<std::uint64_t>(at);
}

int compare(const OracleKey& key, Index row_a, Index row_b) {
  const ElementType& type = key.column->type;
  const std::byte* const a = key.column->at(row_a, key.index);
  const std::byte* const b = key.column->at(row_b, key.index);
  const int direction = key.descending ? -1 : 1;
  if (type.kind == Kind::string) {
    return key.descending ? std::memcmp(b, a, type.size) : std::memcmp(a, b, type.size);
  }
  const long double x = number(type, a);
  const long double y = number(type, b);
  if (std::isnan(x) || std::isnan(y)) return int{std::isnan(x)} - int{std::isnan(y)};
  return direction * (int{x > y} - int{x < y});
}

}  // namespace

Blob MemoryColumn::rows(const std::vector<Index>& order) const {
  Blob picked(order.size() * row_bytes());
  for (std::size_t i = 0; i < order.size(); ++i) {
    std::memcpy(&picked[i * row_bytes()], at(order[i]), row_bytes());
  }
  return picked;
}

int compare_rows(const std::vector<OracleKey>& keys, Index a, Index b) {
  for (const OracleKey& key : keys) {
    if (const int order = compare(key, a, b)) return order;
  }
  return 0;
}

std::vector<Index> stable_order(const std::vector<OracleKey>& keys, Index rows) {
  std::vector<Index> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return compare_rows(keys, a, b) < 0; });
  return order;
}

}  // namespace ladle::test
