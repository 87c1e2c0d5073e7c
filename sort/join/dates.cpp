#include "sort/join/dates.hpp"

#include <charconv>
#include <map>
#include <string_view>
#include <utility>

namespace ladle::sort {
namespace {

constexpr Integer one_second = 1'000'000'000'000'000'000;
constexpr Integer one_day = 86400 * one_second;

struct TimeUnit {
  Integer length = 0;  // in months, or else in attoseconds
  bool is_of_months = false;
  bool is_of_dates = false;
};

std::optional<TimeUnit> time_unit_of(std::string_view type) {
  static const std::map<std::string_view, TimeUnit> units{{"Y", {12, true}},
                                                          {"M", {1, true}},
                                                          {"W", {7 * one_day}},
                                                          {"D", {one_day}},
                                                          {"h", {3600 * one_second}},
                                                          {"m", {60 * one_second}},
                                                          {"s", {one_second}},
                                                          {"ms", {one_second / 1000}},
                                                          {"us", {1'000'000'000'000}},
                                                          {"ns", {1'000'000'000}},
                                                          {"ps", {1'000'000}},
                                                          {"fs", {1000}},
                                                          {"as", {1}}};
  if (!type.ends_with(']')) return std::nullopt;
  const char* const end = &type.back();
  std::int32_t multiple = 1;  // as in [15m]
  const char* const name = std::from_chars(type.data() + type.find('[') + 1, end, multiple).ptr;
  const auto unit = units.find({name, end});
  if (unit == units.end() || multiple < 1) return std::nullopt;
  return TimeUnit{multiple * unit->second.length, unit->second.is_of_months,
                  type.starts_with("datetime")};
}

// Both count from 1970. The sums take a year from March, so that its leap day is its last.
Integer first_day_of(Integer month) {
  const auto over = [](Integer a, Integer b) { return exact::divide(a, b, false).value; };
  const Integer since_march = month + 1970 * 12 - 2;
  const Integer years = over(since_march, 12);
  const Integer leap_days = over(years, 4) - over(years, 100) + over(years, 400);
  return 365 * years + leap_days + (153 * (since_march - 12 * years) + 2) / 5 - 719'468;
}

}  // namespace

Integer TimeScale::operator()(Integer count) const {
  if (count == missing_integer) return count;
  const Outcome scaled =
      exact::multiply(months == 0 ? count : first_day_of(count * months), factor);
  return scaled.fault == Fault::none ? scaled.value : missing_integer;
}

std::optional<std::array<TimeScale, 2>> common_time(const std::string& a, const std::string& b) {
  const auto first = time_unit_of(a);
  const auto second = time_unit_of(b);
  if (!first || !second || first->is_of_dates != second->is_of_dates) return std::nullopt;
  std::array units{*first, *second};
  std::array<TimeScale, 2> scales;
  if (first->is_of_months != second->is_of_months) {
    if (!first->is_of_dates) return std::nullopt;  // a month has no one length
    const int side = first->is_of_months ? 0 : 1;
    scales[side].months = std::exchange(units[side].length, one_day);
  }
  Integer common = units[0].length;
  for (Integer rest = units[1].length; rest != 0;) common = std::exchange(rest, common % rest);
  for (const int side : {0, 1}) scales[side].factor = units[side].length / common;
  return scales;
}

}  // namespace ladle::sort
