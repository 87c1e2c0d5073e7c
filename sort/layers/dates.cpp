#include "sort/layers/dates.hpp"

#include <fmt/format.h>

#include <charconv>
#include <chrono>
#include <ctime>
#include <map>
#include <string_view>
#include <tuple>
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

struct Instant {
  Integer nanoseconds = 0;
  Integer month = 0;  // that it lies in, from 1970
  bool has_offset = false;
};

std::optional<Instant> instant_in(const std::string& text) {
  std::tm parts{};
  const char* rest = text.c_str();
  const auto takes = [&](const char* format) {
    std::tm more = parts;
    const char* const end = strptime(rest, format, &more);
    if (end != nullptr) std::tie(parts, rest) = std::pair(more, end);
    return end != nullptr;
  };
  constexpr Integer billion = 1'000'000'000;
  if (text.find('-') != 4 || !takes("%Y-%m-%d")) return std::nullopt;
  Instant instant;
  if ((takes("T%H:%M") || takes(" %H:%M")) && takes(":%S") && takes(".")) {
    for (Integer worth = billion / 10; worth > 0 && *rest >= '0' && *rest <= '9'; worth /= 10) {
      instant.nanoseconds += worth * (*rest++ - '0');
    }
  }
  instant.has_offset = takes("%z");
  using namespace std::chrono;
  const year_month_day date{year(parts.tm_year + 1900), month(parts.tm_mon + 1),
                            day(parts.tm_mday)};
  if (*rest != '\0' || !date.ok()) return std::nullopt;
  const seconds time = sys_days(date).time_since_epoch() + hours(parts.tm_hour) +
                       minutes(parts.tm_min) + seconds(parts.tm_sec - parts.tm_gmtoff);
  instant.nanoseconds += billion * time.count();
  instant.month = (parts.tm_year - 70) * 12 + parts.tm_mon;
  return instant;
}

// A time with no offset could mean UTC, in which they count, or their zone, in which they show.
bool need_offset(const Meaning& dates) {
  const std::string zone = zone_of(dates);
  return !zone.empty() && zone != "UTC";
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

std::optional<Integer> count_of_date(const std::string& text, const Meaning& dates) {
  const auto instant = instant_in(text);
  const auto scales = common_time(dates.time, "datetime64[ns]");
  if (!instant || !scales || (need_offset(dates) && !instant->has_offset)) return std::nullopt;
  const auto& [own, of_text] = *scales;
  const Integer wanted = of_text(instant->nanoseconds);
  const Integer count = own.months != 0 ? instant->month / own.months : wanted / own.factor;
  if (wanted == missing_integer || own(count) != wanted) return std::nullopt;
  return count;
}

std::string advice_on_date(const Meaning& dates) {
  if (need_offset(dates)) {
    return fmt::format(
        "A date in {} needs its offset, as in '2024-03-01 12:30+01:00', and must be no finer than "
        "{}.",
        zone_of(dates), dates.time);
  }
  return fmt::format(
      "A date is written as '2024-03-01' or '2024-03-01 12:30:00', and must be no finer than {}.",
      dates.time);
}

}  // namespace ladle::sort
