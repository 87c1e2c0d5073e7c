#include "framework/io/elements/meaning.hpp"

#include <algorithm>
#include <cmath>

#include "framework/core/error.hpp"
#include "framework/core/text.hpp"
#include "framework/io/elements/shared.hpp"

namespace ladle {
namespace {

std::string shown(const std::vector<Meaning::Number>& values) {
  std::string text;
  for (const auto value : values) text += fmt::format("{}{:.20g}", text.empty() ? "" : ", ", value);
  return values.empty() ? "none" : text;
}

// The narrow type's missing values can take the wide one's, and none of its values is one of those.
bool fills_can_widen(const ElementType& narrow, const ElementType& wide) {
  const auto& fills = meaning_of(wide).missing;
  return narrow.is_integer() && wide.is_integer() && narrow.size < wide.size && !fills.empty() &&
         std::none_of(fills.begin(), fills.end(),
                      [&](Meaning::Number fill) { return holds_value(narrow, fill); });
}

std::optional<std::string> own_conflict(const ElementType& one, const ElementType& other) {
  const Meaning& a = meaning_of(one);
  const Meaning& b = meaning_of(other);
  const auto differ = [](std::string_view what, const auto& x, const auto& y) {
    return fmt::format("{}: {} and {}", what, x, y);
  };
  const auto or_none = [](const std::string& text) {
    return text.empty() ? "none" : excerpt(text);
  };
  if (a.time != b.time) {
    return differ("the unit of their dates or durations (dtype)", or_none(a.time), or_none(b.time));
  }
  for (const auto& [name, value] : a.terms) {
    const auto theirs = b.terms.find(name);
    if (theirs == b.terms.end() || theirs->second == value || name == zone_term) continue;
    return differ(name, excerpt(value), excerpt(theirs->second));
  }
  if (a.scale != b.scale) return differ("scale_factor", a.scale, b.scale);
  if (a.offset != b.offset) return differ("add_offset", a.offset, b.offset);
  constexpr auto fill = "what marks a missing value (_FillValue, missing_value)";
  if (!std::is_permutation(a.missing.begin(), a.missing.end(), b.missing.begin(),
                           b.missing.end()) &&
      !fills_can_widen(one, other) && !fills_can_widen(other, one)) {
    return differ(fill, shown(a.missing), shown(b.missing));
  }
  if (a.missing_text != b.missing_text) {
    return differ(fill, or_none(a.missing_text), or_none(b.missing_text));
  }
  if (a.valid_min != b.valid_min || a.valid_max != b.valid_max) {
    return differ("valid_range (valid_min, valid_max)", shown({a.valid_min, a.valid_max}),
                  shown({b.valid_min, b.valid_max}));
  }
  if (a.mask != b.mask) return differ("mask", or_none(a.mask), or_none(b.mask));
  if (a.boolean != b.boolean) return "type: only one is boolean";
  if (a.characters != b.characters) return "type: only one is text";
  return std::nullopt;
}

}  // namespace

void Meaning::add_missing(Number value) {
  if (std::find(missing.begin(), missing.end(), value) == missing.end()) missing.push_back(value);
}

const Meaning& meaning_of(const ElementType& type) {
  static const Meaning plain;
  return type.meaning ? *type.meaning : plain;
}

Meaning& edit_meaning(ElementType& type) {
  const auto own = std::make_shared<Meaning>(meaning_of(type));
  type.meaning = own;
  return *own;
}

void share_meanings(ElementType& type) {
  if (type.meaning) type.meaning = *type.meaning == Meaning() ? nullptr : shared(*type.meaning);
  for (Field& field : type.fields) share_meanings(field.type);
}

bool holds_value(const ElementType& integers, Meaning::Number value) {
  const Meaning::Number count = std::ldexp(1.0L, static_cast<int>(8 * integers.size));
  const Meaning::Number least = integers.kind == ElementType::Kind::signed_integer ? -count / 2 : 0;
  return value == std::trunc(value) && value >= least && value < least + count;
}

bool read_as_time(ElementType& type, std::string_view dtype) {
  if (type.kind != ElementType::Kind::signed_integer || type.size != 8) return false;
  const std::string_view family = dtype.substr(0, dtype.find('['));
  const bool dates = family == "M8" || family == "datetime64";
  if (!dates && family != "m8" && family != "timedelta64") return false;
  std::string_view unit = "ns";  // pandas named none while it had no other
  if (family != dtype) {
    unit = dtype.substr(family.size() + 1);
    unit = unit.substr(0, unit.find_first_of(",]"));
  }
  Meaning& meaning = edit_meaning(type);
  meaning.time = fmt::format("{}[{}]", dates ? "datetime64" : "timedelta64", unit);
  meaning.add_missing(std::numeric_limits<std::int64_t>::min());
  return true;
}

std::string zone_of(const Meaning& meaning) {
  const auto zone = meaning.terms.find(zone_term);
  return zone != meaning.terms.end() && !meaning.time.empty() ? zone->second : "";
}

std::string epoch_of(const Meaning& meaning) {
  const auto units = meaning.terms.find("units");
  const bool are_dates =
      units != meaning.terms.end() && units->second.find(" since ") != std::string::npos;
  return are_dates ? units->second : "";
}

void set_zone(ElementType& type, const std::string& zone) {
  if (!zone.empty() && !meaning_of(type).time.empty()) edit_meaning(type).terms[zone_term] = zone;
}

std::optional<std::string> conflict_between(const ElementType& a, const ElementType& b) {
  for (const Field& field : a.fields) {
    const Field* theirs = find_field(b, field.name);
    if (theirs == nullptr) continue;
    if (const auto conflict = conflict_between(field.type, theirs->type)) {
      return fmt::format("the field {}, in {}", field.name, *conflict);
    }
  }
  return own_conflict(a, b);
}

bool same_meaning(const ElementType& a, const ElementType& b) {
  const auto same_field = [](const Field& x, const Field& y) {
    return same_meaning(x.type, y.type);
  };
  return (a.meaning == b.meaning || meaning_of(a) == meaning_of(b)) &&
         std::equal(a.fields.begin(), a.fields.end(), b.fields.begin(), b.fields.end(), same_field);
}

const Field* find_field(const ElementType& record, const std::string& name) {
  for (const Field& field : record.fields) {
    if (field.name == name) return &field;
  }
  return nullptr;
}

}  // namespace ladle
