#include "framework/io/formats/delimited/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <ctime>

#include "framework/core/text.hpp"

namespace ladle::delimited {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t longest_spelling = 64;  // of a date, or a number that is not plain
constexpr std::int64_t day_seconds = 86'400;

constexpr std::array usual_dates{"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",  "%d.%m.%Y",
                                 "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y",  "%m-%d-%Y",
                                 "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%b %d %Y"};
constexpr std::array usual_times{" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p"};

constexpr auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
constexpr auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };

bool take(std::string_view& cell, std::string_view start) {
  if (!cell.starts_with(start)) return false;
  cell.remove_prefix(start.size());
  return true;
}

template <class Integer>
std::optional<Integer> plain_integer(std::string_view cell) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
  return error == std::errc() && end == cell.end() ? std::optional(value) : std::nullopt;
}

std::optional<double> plain_real(std::string_view cell) {
  double value = 0;
  const auto [end, error] = fast_float::from_chars(cell.begin(), cell.end(), value);
  const bool is_number = error != std::errc::invalid_argument && end == cell.end();
  return is_number ? std::optional(value) : std::nullopt;
}

// The number as from_chars takes it, given its decimal mark: with a plain sign and exponent, and
// without the marks between its thousands, where it may have them. Empty if it cannot be one.
std::string respelled(std::string_view cell, char mark, bool grouped) {
  if (cell.size() > longest_spelling) return "";
  std::string plain;
  if (take(cell, "-") || take(cell, "\u2212")) {
    plain = "-";
  } else if (take(cell, "+") && cell.starts_with('-')) {
    return "";
  }
  const char other = mark == '.' ? ',' : '.';
  const std::array separators{
      std::string_view(&other, 1), " "sv, "'"sv, "\u00a0"sv, "\u202f"sv, "\u2019"sv};
  for (bool first = true;; first = false) {
    const std::string_view group(cell.begin(),
                                 std::find_if_not(cell.begin(), cell.end(), is_digit));
    if (!first && group.size() != 3) return "";
    plain += group;
    cell.remove_prefix(group.size());
    const bool may_go_on =
        grouped && !group.empty() && group.size() <= 3 && (!first || group[0] != '0');
    const auto is_next = [&](std::string_view separator) { return take(cell, separator); };
    if (!may_go_on || std::none_of(separators.begin(), separators.end(), is_next)) break;
  }
  for (const char c : cell) {
    if (c == other) return "";
    plain += c == mark ? '.' : c == 'D' ? 'e' : c;  // Fortran's exponent
  }
  return plain;
}

std::string respelled(std::string_view cell, int reading) {
  return respelled(cell, (only(reading) & with_comma) != 0 ? ',' : '.', reading > real);
}

// As `integer`, `natural` and `real`.
Readings plain_readings(std::string_view cell, Traits& traits) {
  const std::string_view digits = cell.substr(cell.starts_with('-') ? 1 : 0);
  if (digits.empty()) return 0;
  if (!std::all_of(digits.begin(), digits.end(), is_digit)) {
    if (!plain_real(cell)) return 0;
    traits.fraction = true;
    return only(real);
  }
  traits.leading_zero |= digits.size() > 1 && digits[0] == '0';
  const bool is_negative = digits.size() < cell.size();
  // Digits compare as their numbers do, which is faster than to parse them.
  const std::string_view size =
      digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
  const auto is_at_most = [&](std::string_view most) {
    return size.size() != most.size() ? size.size() < most.size() : size <= most;
  };
  traits.long_integer |= !is_at_most("9007199254740991");  // 2^53 - 1
  if (!is_at_most("18446744073709551615")) return only(real);
  const bool is_integer = is_at_most(is_negative ? "9223372036854775808" : "9223372036854775807");
  return only(real) | (is_integer ? only(integer) : 0) | (is_negative ? 0 : only(natural));
}

Readings number_readings(std::string_view cell, Readings among, Traits& traits) {
  const auto as_pair = [](Readings plain, int integers) {
    return ((plain & only(integer)) != 0 ? only(integers) : 0) |
           (plain != 0 ? only(integers + 1) : 0);
  };
  Readings plain = plain_readings(cell, traits);
  if ((plain & only(integer)) != 0) return plain | with_point | with_comma;
  if (plain == 0) plain = plain_readings(respelled(cell, real), traits);
  Readings found = plain;
  for (const int integers : {grouped_integer, comma_integer}) {
    if ((among & only(integers + 1)) == 0) continue;
    const bool is_same = plain != 0 && integers == grouped_integer;
    found |= as_pair(is_same ? plain : plain_readings(respelled(cell, integers), traits), integers);
  }
  return found;
}

std::optional<bool> truth_of(std::string_view cell) {
  if (cell == "true" || cell == "True" || cell == "TRUE") return true;
  if (cell == "false" || cell == "False" || cell == "FALSE") return false;
  return std::nullopt;
}

// In full, or cut to three letters.
bool is_word_of_dates(std::string_view word) {
  constexpr std::array words{"january"sv,  "february"sv, "march"sv,    "april"sv,     "may"sv,
                             "june"sv,     "july"sv,     "august"sv,   "september"sv, "october"sv,
                             "november"sv, "december"sv, "monday"sv,   "tuesday"sv,   "wednesday"sv,
                             "thursday"sv, "friday"sv,   "saturday"sv, "sunday"sv,    "am"sv,
                             "pm"sv,       "utc"sv,      "gmt"sv};
  const std::string lower = lower_case(word);
  return std::any_of(words.begin(), words.end(), [&](std::string_view whole) {
    return lower == whole || lower == whole.substr(0, 3);
  });
}

// ISO 8601, also with its zone set off by a space, as databases and git write it.
auto iso_time_of(const columnar::Library& arrow, std::string_view cell, int digits) {
  constexpr std::size_t date_size = 10;
  const auto time = arrow.parse_time(cell, digits);
  const std::size_t space = time ? 0 : cell.rfind(' ');
  if (space <= date_size || space >= longest_spelling) return time;
  const std::string_view zone = cell.substr(space + 1);
  const bool is_utc = zone == "UTC" || zone == "GMT";
  if (!is_utc && !zone.starts_with('+') && !zone.starts_with('-')) return time;
  return arrow.parse_time(std::string(cell.substr(0, space)).append(is_utc ? "Z" : zone), digits);
}

struct Moment {
  std::int64_t seconds = 0;
  bool has_time = false;
};

// A date in `format`, which a time of day may follow.
std::optional<Moment> moment_of(std::string_view cell, const std::string& format) {
  if (cell.size() > longest_spelling) return std::nullopt;
  const std::string whole(cell);
  std::tm date{.tm_mday = 1, .tm_year = 70};
  const char* const rest = strptime(whole.c_str(), format.c_str(), &date);
  if (rest == nullptr) return std::nullopt;
  std::tm parts = date;
  const auto ends_it = [&](const char* time) {
    parts = date;
    const char* const end = strptime(rest, time, &parts);
    return end != nullptr && *end == '\0';
  };
  if (*rest != '\0' &&
      (*rest != ' ' || std::none_of(usual_times.begin(), usual_times.end(), ends_it))) {
    return std::nullopt;
  }
  using namespace std::chrono;
  const year_month_day when{year(parts.tm_year + 1900), month(parts.tm_mon + 1),
                            day(parts.tm_mday)};
  if (!when.ok() || when.year() < year(1000)) return std::nullopt;  // 1.2.3 is a version
  const std::int64_t time =
      parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec - parts.tm_gmtoff;
  return Moment{sys_days(when).time_since_epoch().count() * day_seconds + time,
                *rest != '\0' || time != 0};
}

}  // namespace

void Traits::add(const Traits& other) {
  time_digits = std::max(time_digits, other.time_digits);
  far_year |= other.far_year;
  fraction |= other.fraction;
  long_integer |= other.long_integer;
  leading_zero |= other.leading_zero;
}

bool names_null(std::string_view cell) {
  if (cell.size() > 4 || (!cell.empty() && is_digit(cell.back()))) return false;
  constexpr std::array names{""sv,     "NA"sv,   "N/A"sv,  "n/a"sv,  "#N/A"sv,
                             "<NA>"sv, "NULL"sv, "null"sv, "None"sv, "NaN"sv,
                             "nan"sv,  "NAN"sv,  "-nan"sv, "NaT"sv,  "\\N"sv};
  return std::find(names.begin(), names.end(), cell) != names.end();
}

bool looks_numeric(std::string_view cell) {
  const auto is_mark = [](char c) {
    return is_digit(c) || (c & 0x80) != 0 ||
           " +-.,:/'$%()<>TZeE"sv.find(c) != std::string_view::npos;
  };
  if (std::none_of(cell.begin(), cell.end(), is_digit)) return false;
  while (!cell.empty()) {
    const std::string_view word(cell.begin(),
                                std::find_if_not(cell.begin(), cell.end(), is_letter));
    const std::string_view next = word.empty() ? cell.substr(0, 1) : word;
    if (!std::all_of(next.begin(), next.end(), is_mark) && !is_word_of_dates(word)) return false;
    cell.remove_prefix(next.size());
  }
  return true;
}

CellReader::CellReader(const columnar::Library& arrow, const std::string& date_format)
    : arrow_(arrow),
      formats_(usual_dates.begin(), usual_dates.end()),
      is_told_(!date_format.empty()) {
  if (is_told_) formats_ = {date_format};
}

Readings CellReader::readings_of(std::string_view cell, Readings among, Traits& traits) const {
  Readings found = (among & numbers) != 0 ? number_readings(cell, among, traits) : 0;
  if ((among & ~numbers) == 0 || (found != 0 && !is_told_)) return found & among;
  if (truth_of(cell)) found |= only(boolean);
  return (found | time_readings(cell, among, traits)) & among;
}

Readings CellReader::time_readings(std::string_view cell, Readings among, Traits& traits) const {
  constexpr std::size_t date_size = 10, time_size = 20;  // with the point
  const std::string_view fraction = cell.substr(std::min(time_size, cell.size()));
  const bool has_point = !fraction.empty() && cell[time_size - 1] == '.';
  const auto given =
      std::find_if_not(fraction.begin(), fraction.end(), is_digit) - fraction.begin();
  const int digits = has_point ? static_cast<int>(std::min<Index>(round_up(given, 3), 9)) : 0;
  Readings found = 0;
  if (const auto time = iso_time_of(arrow_, cell, digits)) {
    found = only(time->has_zone ? zoned_time : local_time);
    if (cell.size() > date_size) traits.time_digits = std::max(traits.time_digits, digits);
    traits.far_year |= cell < "1678" || cell >= "2262";
  }
  for (int i = 0; i < std::ssize(formats_); ++i) {
    if ((among & only(first_date + i)) == 0) continue;
    if (const auto moment = moment_of(cell, formats_[i])) {
      found |= only(first_date + i);
      if (moment->has_time) traits.time_digits = std::max(traits.time_digits, 0);
    }
  }
  return found;
}

std::optional<std::int64_t> CellReader::to_integer(std::string_view cell, int reading,
                                                   int time_digits) const {
  if (reading == boolean) return truth_of(cell);
  if (reading == natural) return plain_integer<std::uint64_t>(cell.substr(cell.starts_with('+')));
  if (reading < boolean) {
    const auto value = plain_integer<std::int64_t>(cell);
    return value ? value : plain_integer<std::int64_t>(respelled(cell, reading));
  }
  const std::int64_t unit = time_digits < 0 ? day_seconds : 1;
  if (reading >= first_date) {
    const auto moment = moment_of(cell, format_of(reading));
    return moment ? std::optional(moment->seconds / unit) : std::nullopt;
  }
  const auto time = iso_time_of(arrow_, cell, std::max(time_digits, 0));
  return time ? std::optional(time->ticks / unit) : std::nullopt;
}

std::optional<double> CellReader::to_real(std::string_view cell, int reading) const {
  const auto plain = (only(reading) & with_comma) == 0 ? plain_real(cell) : std::nullopt;
  return plain ? plain : plain_real(respelled(cell, reading));
}

}  // namespace ladle::delimited
