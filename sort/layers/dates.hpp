#pragma once

#include <array>
#include <optional>
#include <string>

#include "framework/io/elements/meaning.hpp"
#include "sort/kernels/rowwise/arithmetic.hpp"

namespace ladle::sort {

// Turns counts of one unit of time into counts of a finer one, exactly.
struct TimeScale {
  Integer months = 0;  // in one count, where dates go by the calendar to days first
  Integer factor = 1;

  bool changes_counts() const { return months != 0 || factor != 1; }
  // Missing if the count is, or if the result is too large to be any date's.
  Integer operator()(Integer count) const;
};

// From two of NumPy's types, such as "datetime64[s]", to a unit that holds the values of both.
// Nothing unless both are dates, or durations that can be compared.
std::optional<std::array<TimeScale, 2>> common_time(const std::string& a, const std::string& b);

// The date that ISO 8601 text such as "2024-03-01 12:30" names, as a count of the unit of `dates`.
// Nothing if it is no date, lies between two counts, or lacks the offset that dates of a zone need.
std::optional<Integer> count_of_date(const std::string& text, const Meaning& dates);

// A sentence on what count_of_date() takes.
std::string advice_on_date(const Meaning& dates);

inline bool are_dates(const Meaning& meaning) { return meaning.time.starts_with("datetime"); }

}  // namespace ladle::sort
