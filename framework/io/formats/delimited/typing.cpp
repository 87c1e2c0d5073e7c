#include "framework/io/formats/delimited/typing.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "framework/io/elements/enums.hpp"
#include "framework/io/elements/meaning.hpp"

namespace ladle::delimited {
namespace {

constexpr Readings whole = only(integer) | only(natural);
constexpr Readings plain = whole | only(real);
constexpr Readings times = only(local_time) | only(zoned_time);

ElementType type_of(int reading, int time_digits, Bytes longest) {
  if (reading == text) return hdf5::utf8_type(std::max<Bytes>(longest, 1));
  if (reading == boolean) return hdf5::boolean_type();
  if (reading == natural) return element_type_of<std::uint64_t>();
  if (reading == real || reading == grouped_real || reading == comma_real)
    return element_type_of<double>();
  ElementType type = element_type_of<std::int64_t>();
  constexpr std::array units{"M8[s]", "M8[ms]", "M8[us]", "M8[ns]"};
  if (reading > boolean) read_as_time(type, time_digits < 0 ? "M8[D]" : units.at(time_digits / 3));
  if (reading == zoned_time) set_zone(type, "UTC");
  share_meanings(type);
  return type;
}

// As with `dates: "%Y%m%d"`.
bool is_numeric_date(Readings readings) {
  return (readings & numbers) != 0 && (readings & dates) != 0;
}

class Judge {
 public:
  // A column that only one decimal mark suits speaks for the whole table.
  Judge(const std::map<std::string, Evidence>& columns, const TextFile& first) : file_(first) {
    for (const auto& [name, evidence] : columns) {
      if (evidence.values == 0 || is_told_text(name)) continue;
      const bool point = (evidence.readings & with_point) != 0;
      const bool comma = (evidence.readings & with_comma) != 0;
      has_points_ |= point && !comma;
      has_commas_ |= comma && !point;
      numeric_dates_ += is_numeric_date(evidence.readings) ? 1 : 0;
    }
  }

  Verdict verdict(const std::string& name, const Evidence& evidence) const {
    Verdict verdict{.time_digits = evidence.traits.time_digits};
    if (!is_told_text(name)) choose(name, evidence, verdict);
    // A format gives whole seconds, whatever fraction ISO 8601 would find in the same cells.
    if (verdict.reading >= first_date) verdict.time_digits = std::min(verdict.time_digits, 0);
    TableColumn& column = verdict.column;
    column.type = type_of(verdict.reading, verdict.time_digits, evidence.longest);
    column.has_nulls = evidence.has_empty || (evidence.has_named_null && verdict.reading != text);
    if (verdict.reading == text && evidence.not_utf8.file != nullptr) {
      column.problem =
          fmt::format("{} is not UTF-8. Convert the file, as with iconv -f cp1252 -t utf-8.",
                      evidence.not_utf8.shown());
    }
    return verdict;
  }

 private:
  bool is_told_text(const std::string& name) const {
    return std::count(file_.source.text.begin(), file_.source.text.end(), name) > 0;
  }

  Readings allowed(const Evidence& evidence) const {
    Readings readings = evidence.readings;
    const std::string& decimal = file_.source.decimal;
    if (decimal == ".") readings &= ~with_comma;
    if (decimal == ",") readings &= ~(only(real) | with_point);
    if (!file_.source.dates.empty() && (readings & dates) != 0) readings &= dates;
    if ((readings & times) != 0) readings &= times;
    if (evidence.traits.far_year && evidence.traits.time_digits == 9) readings &= ~times;
    return readings;
  }

  void choose(const std::string& name, const Evidence& evidence, Verdict& verdict) const {
    verdict.reading = real;
    if (evidence.values == 0) return;
    const std::string subject =
        name.empty() ? file_.name : fmt::format("the column {} of {}", name, file_.name);
    const std::string or_text =
        name.empty() ? "" : fmt::format(" To keep it as text, say `text: [{}]`.", name);
    const auto warn = [&](const std::string& what) {
      verdict.column.warnings.push_back(subject + what + or_text);
    };
    const auto doubt = [&](const std::string& what) {
      verdict.column.problem = subject + what + or_text;
    };

    Readings readings = allowed(evidence);
    const Traits& traits = evidence.traits;
    if ((readings & whole) == 0 && (readings & with_point) != 0 && (readings & with_comma) != 0 &&
        traits.fraction) {
      if (has_commas_ != has_points_) readings &= has_commas_ ? with_comma : ~with_comma;
      constexpr auto both =
          " may have decimals or thousands, in numbers such as {}. Say `decimal: \".\"` or "
          "`decimal: \",\"`.";
      const bool is_plain = (readings & plain) != 0;
      const bool has_groups = (readings & only(comma_integer)) != 0;
      if (has_commas_ == has_points_ && !is_plain) doubt(fmt::format(both, evidence.first.shown()));
      if (has_commas_ == has_points_ && is_plain && has_groups && file_.dialect.delimiter == ';') {
        warn(fmt::format(both, evidence.first.shown()) +
             " The point is taken for the decimal mark.");
      }
    }
    if (std::popcount(readings & dates) > 1) {
      const int one = std::countr_zero(readings);
      doubt(
          fmt::format(" has dates such as {}, which may start with the day or the month. Say "
                      "`dates: \"{}\"` or `dates: \"{}\"`.",
                      evidence.first.shown(), file_.reader.format_of(one),
                      file_.reader.format_of(std::countr_zero(readings ^ only(one)))));
    }
    verdict.reading = std::countr_zero(readings | only(text));

    if (numeric_dates_ > 1 && is_numeric_date(evidence.readings)) {
      warn(" is read as dates, since `dates` suits it and other columns, but may be numbers.");
    }
    if ((readings & dates) != 0 && file_.source.dates.find("%Z") != std::string::npos) {
      warn(" is read without its zones, since `%Z` skips their names. Only `%z` applies one.");
    }

    const bool is_real = type_of(verdict.reading, 0, 0).kind == ElementType::Kind::floating;
    if (is_real && traits.long_integer && !traits.fraction && !name.empty()) {
      verdict.reading = text;
      warn(" has integers of over 64 bits, so it is read, and sorts, as text.");
    } else if (verdict.reading == text && name.empty()) {
      doubt(
          fmt::format(" starts as an array of numbers, but has {}. If it is a table, say `header: "
                      "true` or `header: false`.",
                      oddity(evidence)));
    } else if (verdict.reading == text && 2 * evidence.numeric >= evidence.values) {
      warn(
          fmt::format(" looks like numbers or dates, but has {}. So it is read, and sorts, as "
                      "text, unless `decimal` or `dates` says how to read it.",
                      oddity(evidence)));
    } else if (verdict.reading < boolean && !name.empty()) {
      if (is_real && traits.long_integer)
        warn(" has fractions, so its integers beyond 2^53 are rounded.");
      if (!traits.fraction && traits.leading_zero)
        warn(" is read as numbers, which drops its leading zeros.");
    }
    if (verdict.reading > real && verdict.reading < boolean && file_.source.decimal.empty()) {
      const char mark = (only(verdict.reading) & with_comma) != 0 ? ',' : '.';
      warn(
          fmt::format(" is read as numbers that are spelled like 1{0}234{1}5. If that is right, "
                      "say `decimal: \"{1}\"`.",
                      mark == ',' ? '.' : ',', mark));
    }
  }

  static std::string oddity(const Evidence& evidence) {
    return evidence.untyped.file != nullptr ? evidence.untyped.shown()
                                            : "no one spelling that suits all";
  }

  const TextFile& file_;
  bool has_points_ = false;
  bool has_commas_ = false;
  int numeric_dates_ = 0;  // such columns
};

}  // namespace

std::map<std::string, Verdict> decide_types(const std::map<std::string, Evidence>& columns,
                                            const TextFile& first) {
  const Judge judge(columns, first);
  std::map<std::string, Verdict> verdicts;
  for (const auto& [name, evidence] : columns) verdicts[name] = judge.verdict(name, evidence);
  return verdicts;
}

}  // namespace ladle::delimited
