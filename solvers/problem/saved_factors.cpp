#include "solvers/problem/saved_factors.hpp"

#include <bit>

#include "framework/io/output/provenance.hpp"

namespace ladle::solvers {
namespace {

constexpr const char* group_name = "factors";

const char* name_of(std::optional<Triangle> triangle) {
  return !triangle ? "none" : triangle == Triangle::lower ? "lower" : "upper";
}

const char* name_of(std::optional<Symmetry> symmetry) {
  return !symmetry ? "none" : symmetry == Symmetry::hermitian ? "hermitian" : "symmetric";
}

[[noreturn]] void fail_damaged(const std::string& where, const std::string& part) {
  fail("the factors in {} are damaged: {} is missing or wrong. Factor the matrix again.", where,
       part);
}

class AttributeReader {
 public:
  AttributeReader(ObjectName group, std::string where)
      : group_(std::move(group)), where_(std::move(where)) {}

  template <class T>
  T get(const char* name) const {
    const std::optional<AttributeValue> value = read_attribute(group_, name);
    if (!value || !std::holds_alternative<T>(*value)) fail_damaged(where_, name);
    return std::get<T>(*value);
  }

  // For those that files of this version may lack.
  template <class T>
  std::optional<T> find(const char* name) const {
    return read_attribute(group_, name) ? std::optional(get<T>(name)) : std::nullopt;
  }

  template <class T>
  T one_of(const char* name, const std::vector<T>& choices) const {
    const auto text = get<std::string>(name);
    for (const T& choice : choices) {
      if (text == name_of(choice)) return choice;
    }
    fail_damaged(where_, name);
  }

 private:
  ObjectName group_;
  std::string where_;
};

Summary read_summary(const AttributeReader& read) {
  Summary summary;
  summary.norm.given = read.get<double>("norm");
  summary.norm.scaled = read.get<double>("scaled_norm");
  summary.norm.infinity = read.find<double>("scaled_infinity_norm").value_or(0);
  summary.rcond = read.get<double>("rcond");
  summary.determinant.logarithm = read.get<double>("logdet");
  summary.determinant.sign = {read.get<double>("sign_real"), read.get<double>("sign_imag")};
  summary.probe_error = read.find<double>("probe_error");
  if (const auto dependent = read.find<Index>("dependent")) {
    summary.flags = RankFlags{*dependent != 0, read.get<Index>("weighted") != 0};
  }
  if (const auto diagonal = read.find<double>("sample_diagonal")) {
    summary.sample = DiagonalSample{*diagonal, read.get<double>("sample_beside")};
  }
  summary.inertia = {read.find<Index>("positive").value_or(-1),
                     read.find<Index>("negative").value_or(-1),
                     read.find<Index>("zero").value_or(-1)};
  return summary;
}

FactorRecord read_record(const ObjectName& group, const std::string& where) {
  const AttributeReader read(group, where);
  if (const auto version = read.get<Index>("format_version");
      version < 1 || version > factors_format_version) {
    fail(
        "the factors in {} have format version {}, but this release reads up to version {}. Use a "
        "newer "
        "Ladle, or factor the matrix again.",
        where, version, factors_format_version);
  }
  return {.method = read.one_of("method", factorizations()),
          .width = read.get<Index>("panel_width"),
          .adjoint = read.get<Index>("adjoint") != 0,
          .complex_matrix = read.get<Index>("complex_matrix") != 0,
          .mixed = read.find<Index>("mixed").value_or(0) != 0,
          .shift = read.get<double>("shift"),
          .imaginary_shift = read.find<double>("shift_imag").value_or(0),
          .has_shifts = read.find<Index>("has_shifts").value_or(0) != 0,
          .triangle = read.one_of<std::optional<Triangle>>(
              "triangle", {std::nullopt, Triangle::lower, Triangle::upper}),
          .symmetry = read.one_of<std::optional<Symmetry>>(
              "symmetry", {std::nullopt, Symmetry::symmetric, Symmetry::hermitian}),
          .summary = read_summary(read),
          .checksum = static_cast<std::uint64_t>(read.get<Index>("checksum"))};
}

// The group that the job which wrote `source` was told to write to.
std::string output_group(const Source& source) {
  if (!source.path.empty()) return source.path;
  const std::optional<Provenance> provenance = read_provenance(source.file);
  return provenance ? provenance->group : "/";
}

}  // namespace

void FactorRecord::write(Sink& output) const {
  const auto set = [&](const char* name, AttributeValue value) {
    output.set_attribute({output.name().path_of(group_name), name, std::move(value)});
  };
  const auto narrow = [](long double norm) {
    return static_cast<double>(std::min<long double>(norm, std::numeric_limits<double>::max()));
  };
  set("format_version", Index{imaginary_shift != 0 || has_shifts ? 2 : 1});
  set("method", name_of(method));
  set("panel_width", width);
  set("adjoint", Index{adjoint});
  set("complex_matrix", Index{complex_matrix});
  if (mixed) set("mixed", Index{1});
  set("shift", shift);
  if (imaginary_shift != 0) set("shift_imag", imaginary_shift);
  if (has_shifts) set("has_shifts", Index{1});
  set("triangle", name_of(triangle));
  set("symmetry", name_of(symmetry));
  set("norm", narrow(summary.norm.given));
  set("scaled_norm", narrow(summary.norm.scaled));
  set("scaled_infinity_norm", narrow(summary.norm.infinity));
  set("rcond", summary.rcond);
  set("logdet", summary.determinant.logarithm);
  set("sign_real", summary.determinant.sign.real());
  set("sign_imag", summary.determinant.sign.imag());
  if (summary.probe_error) set("probe_error", *summary.probe_error);
  if (summary.flags) {
    set("dependent", Index{summary.flags->dependent});
    set("weighted", Index{summary.flags->weighted});
  }
  if (summary.sample) {
    set("sample_diagonal", summary.sample->diagonal);
    set("sample_beside", summary.sample->beside);
  }
  set("checksum", static_cast<Index>(checksum));
}

void save_inertia(const Inertia& inertia, Sink& output) {
  const std::string group = output.name().path_of(group_name);
  output.set_attribute({group, "positive", inertia.positive});
  output.set_attribute({group, "negative", inertia.negative});
  output.set_attribute({group, "zero", inertia.zero});
}

std::vector<DatasetSpec> factor_datasets(const OutputName& output, ScalarType type, Index rows,
                                         Index columns, Index footer) {
  const std::string group = output.path_of(group_name);
  const Shape panels{std::min(rows, columns), std::max(rows, columns) + footer};
  return {{group + "/panels", element_type(type), panels},
          {group + "/row_exponents", element_type_of<std::int16_t>(), {rows}},
          {group + "/column_exponents", element_type_of<std::int16_t>(), {columns}}};
}

DatasetSpec shifts_dataset(const OutputName& output, const Array& shifts) {
  const bool complex = shifts.type().kind == ElementType::Kind::complex;
  return {
      output.path_of(group_name) + "/shifts", element_type({.complex = complex}), {shifts.rows()}};
}

SavedFactors::SavedFactors(const Source& source, const Catalog& catalog)
    : where(source.file.string() + (source.path.empty() ? "" : ":" + source.path)) {
  const std::string group = OutputName{source.file, output_group(source)}.path_of(group_name);
  const auto open = [&](const char* name, std::size_t axes) {
    const Listing listing = catalog.list({.file = source.file, .path = group + "/" + name});
    if (listing.entries.size() != 1 || listing.entries[0].kind != Entry::Kind::array) {
      fail(
          "{} holds no factors under {}. Add `want: [factors]` to the job that writes it, and name "
          "that job's output here, with its group.",
          source.file.string(), group);
    }
    const ArrayPtr& array = listing.entries[0].array;
    if (array->shape().size() != axes || array->rows() == 0) fail_damaged(where, name);
    return array;
  };
  panels = open("panels", 2);
  row_exponents = open("row_exponents", 1);
  column_exponents = open("column_exponents", 1);
  if (panels->info().origin.empty()) return;

  record = read_record({source.file, group}, where);
  if (record->has_shifts) {
    shifts = open("shifts", 1);
    if (shifts->rows() != rows() || !shifts->type().is_number()) fail_damaged(where, "shifts");
  }
  const Index order = std::min(rows(), columns());
  if (record->width < 1 || record->width > order) fail_damaged(where, "panel_width");
  if (rows() != columns() && record->adjoint != (rows() < columns()))
    fail_damaged(where, "adjoint");
  const auto expected =
      factor_datasets({}, type(), rows(), columns(), footer_rows(record->method, record->width));
  const std::vector<ArrayPtr> found{panels, row_exponents, column_exponents};
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i]->shape() != expected[i].shape ||
        !same_layout(found[i]->type(), expected[i].type)) {
      fail_damaged(where, found[i]->info().name);
    }
  }
}

ScalarType SavedFactors::type() const {
  const bool complex = panels->type().kind == ElementType::Kind::complex;
  return {complex, panels->type().size == (complex ? 2 : 1) * size_of<float>};
}

std::uint64_t checksum_term(double value, Index position) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t product =
      (bits ^ bits >> 32) * (2 * static_cast<std::uint64_t>(position) + 1);
  return (product ^ product >> 29) * 0x9e3779b97f4a7c15;
}

}  // namespace ladle::solvers
