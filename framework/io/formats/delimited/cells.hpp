#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "framework/io/formats/arrow/library.hpp"

namespace ladle::delimited {

// A way to read a cell. A column's type is the first that suits all its cells.
enum Reading : int {
  integer,
  natural,  // uint64
  real,
  grouped_integer,  // 1,234
  grouped_real,     // 1,234.5
  comma_integer,    // 1.234
  comma_real,       // 1.234,5
  boolean,
  local_time,  // ISO 8601
  zoned_time,
  first_date,  // and one for each further spelling of dates
  text = 31,
};

using Readings = std::uint32_t;
constexpr Readings only(int reading) { return Readings{1} << reading; }
inline constexpr Readings numbers = only(boolean) - 1;
inline constexpr Readings with_point = only(grouped_integer) | only(grouped_real);
inline constexpr Readings with_comma = only(comma_integer) | only(comma_real);
inline constexpr Readings dates = only(text) - only(first_date);
inline constexpr Readings typed = only(text) - 1;

// What some cells show besides their readings.
struct Traits {
  int time_digits = -1;       // of the fraction of a second; -1 where there are only dates
  bool far_year = false;      // that nanoseconds cannot reach
  bool fraction = false;      // a number that is not spelled as an integer
  bool long_integer = false;  // that a double would round
  bool leading_zero = false;

  void add(const Traits& other);
};

// NA and the like, which are nulls except among text.
bool names_null(std::string_view cell);

// Whether it has digits, and otherwise only the marks and words that go with numbers and dates.
bool looks_numeric(std::string_view cell);

// Its cells are trimmed, and not null.
class CellReader {
 public:
  // `date_format` is strptime's, or empty for the usual ones.
  CellReader(const columnar::Library& arrow, const std::string& date_format);

  // Those of `among` that suit the cell.
  Readings readings_of(std::string_view cell, Readings among, Traits& traits) const;

  // An int64, a uint64, or a count of days or of ticks with `time_digits`. None if it does not
  // suit.
  std::optional<std::int64_t> to_integer(std::string_view cell, int reading, int time_digits) const;
  std::optional<double> to_real(std::string_view cell, int reading) const;

  const std::string& format_of(int reading) const { return formats_[reading - first_date]; }

 private:
  Readings time_readings(std::string_view cell, Readings among, Traits& traits) const;

  const columnar::Library& arrow_;
  std::vector<std::string> formats_;
  bool is_told_;
};

}  // namespace ladle::delimited
