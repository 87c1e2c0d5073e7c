// netCDF's and CF's attributes, as netCDF4 for Python applies them, and HDF5's dimension scales.

#include <cmath>

#include "framework/core/text.hpp"
#include "framework/io/formats/hdf5/conventions/conventions.hpp"

namespace ladle::hdf5 {
namespace {

using Kind = ElementType::Kind;
using Number = Meaning::Number;

bool says_unsigned(const Described& dataset) {
  return dataset.type.is_integer() && lower_case(dataset.attributes.text("_Unsigned")) == "true";
}

// An attribute's numbers in the dataset's type. It is ignored, with a warning, if it has others.
Numbers stored_values(Described& dataset, const std::string& name) {
  if (!dataset.attributes.has(name)) return {};
  const ElementType& type = dataset.type;
  Numbers values = dataset.attributes.numbers(name);
  bool fit = !values.empty();
  for (Number& value : values) {
    if (says_unsigned(dataset) && value < 0) value += std::ldexp(1.0L, int(8 * type.size));
    if (type.is_integer()) fit &= std::isnan(value) || holds_value(type, value);
    if (type.kind == Kind::floating && type.size < 8) value = static_cast<float>(value);
  }
  if (fit) return values;
  dataset.warnings.push_back(
      fmt::format("has a {} that is no value of {}, so it is not applied.", name, type.name()));
  return {};
}

std::optional<Number> default_fill_of(const ElementType& type) {
  if (!type.hdf5_type.empty()) return std::nullopt;
  if (type.kind == Kind::floating) {
    return type.size > 2 ? std::optional<Number>(0x1.ep122) : std::nullopt;
  }
  const Number count = std::ldexp(1.0L, int(8 * type.size));
  const int inset = type.size == 8 ? 2 : 1;
  return type.kind == Kind::signed_integer ? inset - count / 2 : count - inset;
}

bool is_filled_with(hid_t dataset, Number value) {
  const Id creation(H5Dget_create_plist(dataset));
  H5D_fill_value_t status{};
  check(H5Pfill_value_defined(creation, &status));
  Number fill = 0;
  if (status == H5D_FILL_VALUE_USER_DEFINED) {
    check(H5Pget_fill_value(creation, H5T_NATIVE_LDOUBLE, &fill));
  }
  return fill == value;
}

// Bytes have one only if they were filled. Old files show that they are netCDF only by their fill.
std::optional<Number> default_fill(const Described& dataset) {
  const Attributes& attributes = dataset.attributes;
  const auto fill = default_fill_of(dataset.type);
  if (!fill || attributes.has("_FillValue") || says_unsigned(dataset)) return std::nullopt;
  const bool is_netcdf = (dataset.file.is_netcdf() && !dataset.file.is_output()) ||
                         attributes.has("_Netcdf4Coordinates") || attributes.has("_Netcdf4Dimid");
  if (is_netcdf && dataset.type.size > 1) return fill;
  const bool may_be = is_netcdf || attributes.has("DIMENSION_LIST") || dataset.file.is_output();
  return may_be && is_filled_with(dataset.id, *fill) ? fill : std::nullopt;
}

void read_missing(Described& dataset, Meaning& meaning) {
  if (const auto fill = default_fill(dataset)) {
    meaning.add_missing(*fill);
    meaning.default_fill = true;
  }
  for (const char* name : {"_FillValue", "missing_value"}) {
    for (const Number value : stored_values(dataset, name)) {
      if (!std::isnan(value)) meaning.add_missing(value);
    }
  }
  const auto set = [](Number& limit, const Numbers& values, std::size_t index) {
    if (index < values.size() && !std::isnan(values[index])) limit = values[index];
  };
  const Numbers range = stored_values(dataset, "valid_range");
  const bool has_range = range.size() == 2;
  set(meaning.valid_min, has_range ? range : stored_values(dataset, "valid_min"), 0);
  set(meaning.valid_max, has_range ? range : stored_values(dataset, "valid_max"), has_range);
}

void read_packing(Described& dataset, Meaning& meaning) {
  bool all_floats = true;
  for (const auto& [name, number] :
       {std::pair("scale_factor", &meaning.scale), std::pair("add_offset", &meaning.offset)}) {
    if (!dataset.attributes.has(name)) continue;
    const Numbers values = dataset.attributes.numbers(name);
    if (values.size() != 1 || !std::isfinite(values[0])) {
      dataset.warnings.push_back(
          fmt::format("has a {} that is not one finite number, so it is not unpacked.", name));
      meaning.scale = 1;
      meaning.offset = 0;
      return;
    }
    *number = static_cast<double>(values[0]);
    all_floats &= dataset.attributes.has_type(name, H5T_FLOAT, sizeof(float));
  }
  const Bytes most_in_float = dataset.type.is_integer() ? 2 : 4;
  meaning.unpacks_to_float =
      meaning.is_packed() && all_floats && dataset.type.size <= most_in_float;
}

void read_terms(const Attributes& attributes, Meaning& meaning) {
  for (const char* name :
       {"units", "unit", "Units", "Unit", "UNITS", "unitSI", "calendar", "standard_name",
        "positive", "flag_values", "flag_masks", "flag_meanings"}) {
    if (std::string value = attributes.spelled(name); !value.empty()) {
      meaning.terms[name] = std::move(value);
    }
  }
  if (!epoch_of(meaning).empty()) {
    std::string& calendar = meaning.terms["calendar"];
    calendar = lower_case(calendar);
    if (calendar.empty() || calendar == "gregorian") calendar = "standard";
    if (calendar == "365_day") calendar = "noleap";
    if (calendar == "366_day") calendar = "all_leap";
  }
}

bool is_scale(const Attributes& attributes) {
  return attributes.text("CLASS") == "DIMENSION_SCALE";
}

}  // namespace

void read_netcdf(Described& dataset) {
  ElementType& type = dataset.type;
  if (says_unsigned(dataset)) type = {Kind::unsigned_integer, type.size};
  Meaning& meaning = edit_meaning(type);
  read_terms(dataset.attributes, meaning);
  if (type.is_real()) {
    read_missing(dataset, meaning);
    read_packing(dataset, meaning);
    return;
  }
  std::vector<std::string> unapplied;
  for (const char* name : {"scale_factor", "add_offset", "missing_value", "_FillValue"}) {
    if (!dataset.attributes.has(name)) continue;
    if (type.kind != Kind::string) unapplied.emplace_back(name);
    if (type.kind == Kind::string) meaning.missing_text = dataset.attributes.text(name);
  }
  if (unapplied.empty()) return;
  dataset.warnings.push_back(
      fmt::format("is {}, to which its {} cannot be applied.", type.name(), list_some(unapplied)));
}

void read_dimensions(Described& dataset) {
  const Attributes& attributes = dataset.attributes;
  Relations& relations = dataset.relations;
  if (is_scale(attributes)) {
    hobj_ref_t own{};  // a link may give it another name than references to it have
    check(H5Rcreate(&own, dataset.id, ".", H5R_OBJECT, -1));
    relations.row_axes.push_back(dataset.file.path_of(dataset.id, own));
    if (is_bare_dimension(attributes)) relations.role = Relations::Role::dimension;
  }
  const auto axes = attributes.references("DIMENSION_LIST");
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (const hobj_ref_t reference : axes[axis]) {
      const std::string scale = dataset.file.path_of(dataset.id, reference);
      if (scale.empty()) continue;
      (axis == 0 ? relations.row_axes : relations.other_axes).push_back(scale);
      if (axis > 0) relations.labels.push_back({scale, "coordinates"});
    }
  }
  if (attributes.has("sample_dimension")) {
    relations.role = Relations::Role::counts;
    relations.ragged = attributes.text("sample_dimension");
  }
}

bool is_bare_dimension(const Attributes& attributes) {
  return is_scale(attributes) &&
         attributes.text("NAME").starts_with("This is a netCDF dimension but not");
}

bool ties_to_dimensions(const Attributes& attributes, const std::string& name) {
  if (name == "CLASS" || name == "NAME") return is_scale(attributes);
  return name == "DIMENSION_LIST" || name == "REFERENCE_LIST" || name == "_Netcdf4Coordinates" ||
         name == "_Netcdf4Dimid";
}

}  // namespace ladle::hdf5
