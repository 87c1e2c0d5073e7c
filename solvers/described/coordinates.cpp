#include "solvers/described/coordinates.hpp"

#include <algorithm>

#include "framework/core/text.hpp"
#include "framework/io/elements/meaning.hpp"

namespace ladle::solvers {
namespace {

// Points are unpacked as they are read, so nothing else of their meaning can keep two sets apart.
ElementType units_of(const Array& set) {
  ElementType units = element_type_of<double>();
  for (const auto& [spelled, value] : meaning_of(set.type()).terms) {
    const std::string name = lower_case(spelled) == "unit" ? "units" : lower_case(spelled);
    if (name.starts_with("unit") || name == "calendar") edit_meaning(units).terms[name] = value;
  }
  return units;
}

// "datetime64[s]" or "days since 2024-01-01", for each column of a table or else for all.
std::vector<std::string> times_of(const Array& set) {
  std::vector<std::string> times;
  for (const auto& heading : set.info().headings) times.push_back(heading.time);
  if (!times.empty()) return times;
  const std::string epoch = epoch_of(meaning_of(units_of(set)));
  return {epoch.empty() ? meaning_of(set.type()).time : epoch};
}

std::optional<std::string> difference_in_times(const Array& points, const Array& to) {
  const std::vector<std::string> ours = times_of(points), theirs = times_of(to);
  for (std::size_t i = 0; i < std::max(ours.size(), theirs.size()); ++i) {
    const std::string& a = ours[i % ours.size()];
    const std::string& b = theirs[i % theirs.size()];
    if (!a.empty() && !b.empty() && a != b) return fmt::format("their times: {} and {}", a, b);
  }
  return std::nullopt;
}

std::vector<std::string> headings_of(const Array& set) {
  std::vector<std::string> names;
  for (const auto& heading : set.info().headings) names.push_back(heading.name);
  return names;
}

}  // namespace

void require_same_coordinates(const Array& points, const Array& to) {
  const std::vector<std::string> ours = headings_of(points), theirs = headings_of(to);
  if (ours != theirs && std::ranges::is_permutation(ours, theirs)) {
    fail(
        "a kernel's `points` and `to` are matched by position, but {} has the columns {}, and {} "
        "has {}. Save them in one order.",
        points.info().where, list_some(ours), to.info().where, list_some(theirs));
  }
  std::optional<std::string> conflict = conflict_between(units_of(points), units_of(to));
  if (!conflict) conflict = difference_in_times(points, to);
  if (!conflict) return;
  fail("a kernel's `points` and `to` need one unit, but {} and {} differ in {}. Convert one.",
       points.info().where, to.info().where, *conflict);
}

}  // namespace ladle::solvers
