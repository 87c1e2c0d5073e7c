#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/element_type.hpp"

namespace ladle {

// What the stored elements of a column, or of a record's field, stand for: what the file's usual
// reader would show. The conventions that say so are read in conventions/.
struct Meaning {
  using Number = long double;  // holds every int64, uint64 and double
  enum class Padding {
    nul,         // every byte counts
    terminated,  // the first NUL ends the text
    spaces,      // spaces at the end do not count
  };
  static constexpr Number unbounded = std::numeric_limits<Number>::infinity();

  // What stands for no value, besides NaN. Numbers are as they are stored, before unpacking.
  std::vector<Number> missing;  // the first is the one to write
  bool default_fill = false;    // the first is netCDF's own, which no attribute names
  Number valid_min = -unbounded;
  Number valid_max = unbounded;
  std::string missing_text;
  std::string mask;  // the field or dataset beside it that is true where this one is missing

  // The value is stored * scale + offset.
  double scale = 1;
  double offset = 0;
  bool unpacks_to_float = false;

  bool boolean = false;     // all but 0 is 1
  bool characters = false;  // integers that are codes of text
  Padding padding = Padding::nul;
  std::string time;  // NumPy's name for dates and durations: "datetime64[ns]"

  // Units, calendar and the like, by their attributes' names. They change no number, but numbers
  // that differ in them cannot be mixed.
  std::map<std::string, std::string> terms;

  // How the usual reader shows it among a table's columns.
  std::vector<std::string> labels;  // a name for each value in a row, as in pandas' blocks
  bool names_group = false;         // it goes by the name of its group, as AnnData's codes do
  bool is_index = false;            // it labels the rows, so the table is not whole without it

  bool operator==(const Meaning&) const = default;

  bool is_packed() const { return scale != 1 || offset != 0; }
  bool has_range() const { return valid_min != -unbounded || valid_max != unbounded; }
  bool may_be_missing() const {
    return !missing.empty() || has_range() || !missing_text.empty() || !mask.empty();
  }
  bool changes_numbers() const { return may_be_missing() || is_packed() || boolean; }

  void add_missing(Number value);
};

const Meaning& meaning_of(const ElementType& type);

// Gives `type` a meaning of its own to change.
Meaning& edit_meaning(ElementType& type);

// Makes the type and its fields share their meanings with equal ones.
void share_meanings(ElementType& type);

// Whether an integer type has that value.
bool holds_value(const ElementType& integers, Meaning::Number value);

// Makes int64 a count of dates or durations, with NaT, if `dtype` is NumPy's or pandas' name for
// them: "M8[s]", "timedelta64", "datetime64[ns, UTC]".
bool read_as_time(ElementType& type, std::string_view dtype);

// Times with a zone are counted in UTC. The zone only says how to show them, so unlike other terms
// it may differ between numbers that are mixed. Local times have none, nor has what is no time.
inline constexpr const char* zone_term = "timezone";
std::string zone_of(const Meaning& meaning);
void set_zone(ElementType& type, const std::string& zone);

// The `units` of CF's dates, such as "days since 2000-01-01". Empty for anything else.
std::string epoch_of(const Meaning& meaning);

// In what two types' values cannot be mixed, as in "units: "m" and "km"", if in anything.
std::optional<std::string> conflict_between(const ElementType& a, const ElementType& b);

// Whether they and their fields mean just the same.
bool same_meaning(const ElementType& a, const ElementType& b);

// Null if the record has none of that name.
const Field* find_field(const ElementType& record, const std::string& name);

}  // namespace ladle
