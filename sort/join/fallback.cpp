#include "sort/join/fallback.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "framework/core/text.hpp"
#include "framework/io/elements/values.hpp"
#include "framework/job/value.hpp"
#include "sort/layers/dates.hpp"
#include "sort/layers/layer.hpp"

namespace ladle::sort {
namespace {

using Kind = ElementType::Kind;
using Number = Meaning::Number;

// As YAML or Python spells it.
std::optional<Number> number_in(const std::string& typed) {
  static const std::map<std::string, Number> words{
      {"nan", NAN},        {".nan", NAN},        {"inf", INFINITY}, {".inf", INFINITY},
      {"-inf", -INFINITY}, {"-.inf", -INFINITY}, {"true", 1},       {"false", 0}};
  if (const auto word = words.find(lower_case(typed)); word != words.end()) return word->second;
  std::uint64_t large = 0;
  const char* const end = typed.data() + typed.size();
  const auto read = std::from_chars(typed.data(), end, large);
  if (read.ec == std::errc{} && read.ptr == end) return large;
  if (const auto integer = parse_integer(typed)) return *integer;
  return parse_number(typed);
}

std::optional<Number> value_in(const std::string& typed, const Meaning& meaning) {
  if (!meaning.time.empty() && lower_case(typed) == "nat") return NAN;
  if (const auto date = count_of_date(typed, meaning)) return static_cast<Number>(*date);
  return number_in(typed);
}

Half nearest_half(Number value) {
  if (std::isnan(value)) return {0x7e00};
  const auto at = [](Index bits) { return Half{static_cast<std::uint16_t>(bits)}.value(); };
  const Number size = std::abs(value);
  constexpr Index infinity = 0x7c00;
  Index bits = largest_that(0, infinity, [&](Index other) { return at(other) <= size; });
  if (bits < infinity && at(bits + 1) - size < size - at(bits)) ++bits;
  return {static_cast<std::uint16_t>(bits | (value < 0 ? 0x8000 : 0))};
}

// False if no stored number means it. NaN becomes an integer's missing value.
bool store_number(const ElementType& type, Number value, HostBytes to) {
  const Meaning& meaning = meaning_of(type);
  value = (value - meaning.offset) / meaning.scale;
  if (type.is_integer()) {
    if (std::isnan(value) && !meaning.missing.empty()) value = meaning.missing.front();
    if (meaning.is_packed() && std::abs(value - std::round(value)) < 1e-3)
      value = std::round(value);
    if (!holds_value(type, value) || (meaning.boolean && value != 0 && value != 1)) return false;
  }
  bool fits = true;
  visit_real(type, [&]<class T>(T stored) {
    if constexpr (std::is_same_v<T, Half>) {
      fits = !std::isfinite(value) || std::abs(value) <= 65504;
      stored = nearest_half(value);
    } else {
      fits = !std::isfinite(value) || std::abs(value) <= std::numeric_limits<T>::max() ||
             type.is_integer();
      if (fits) stored = static_cast<T>(value);
    }
    std::memcpy(to.data(), &stored, sizeof stored);
  });
  return fits;
}

bool store(const ElementType& type, const std::string& typed, HostBytes to) {
  if (type.kind == Kind::string) {
    if (std::ssize(typed) > type.size) return false;
    std::fill(to.begin(), to.end(), std::byte{0});
    std::memcpy(to.data(), typed.data(), typed.size());
    return true;
  }
  const std::optional<Number> value = value_in(typed, meaning_of(type));
  if (!value || !type.is_number()) return false;
  if (type.kind != Kind::complex) return store_number(type, *value, to);
  std::fill(to.begin(), to.end(), std::byte{0});
  return store_number({Kind::floating, type.size / 2}, *value, to);
}

// `to` starts zeroed. 0 would pass for a real date or category, so those get their missing value.
void store_default(const ElementType& type, bool is_category, HostBytes to) {
  const Meaning& meaning = meaning_of(type);
  if (type.kind == Kind::floating || type.kind == Kind::complex || meaning.is_packed() ||
      !meaning.time.empty() || is_category) {
    if (!store(type, "nan", to)) store(type, "0", to);
  }
  for (const Field& field : type.fields) {
    for (Index i = 0; i < element_count(field.shape); ++i) {
      store_default(field.type, false,
                    to.subspan(field.offset + i * field.type.size, field.type.size));
    }
  }
}

}  // namespace

bool write_fallback(const Variable& variable, const std::optional<std::string>& typed,
                    const std::string& origin, HostBytes to) {
  const Bytes size = variable.type.size;
  std::vector<std::byte> element(size);
  const Meaning& meaning = meaning_of(variable.type);
  const bool is_category = !variable.categories.empty();
  const bool is_missing =
      typed ? variable.type.is_real() && std::isnan(value_in(*typed, meaning).value_or(0))
            : variable.type.kind == Kind::floating || !meaning.time.empty() || is_category;
  if (!typed) store_default(variable.type, is_category, element);
  if (typed && !store(variable.type, *typed, element) && !(is_missing && variable.mask)) {
    fail("{}: `missing` gives `{}` the value {}, which its type, {}{}, cannot hold.{}", origin,
         variable.name, excerpt(*typed), meaning.is_packed() ? "packed " : "",
         meaning.boolean ? "bool" : variable.type.name(),
         are_dates(meaning) ? " " + advice_on_date(meaning) : "");
  }
  copy_strided(to.data(), size, element.data(), 0, size, element_count(variable.row_shape));
  return is_missing;
}

}  // namespace ladle::sort
