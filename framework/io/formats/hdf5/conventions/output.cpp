// Makes an output's dataset mean what its type says, to its usual reader and to Ladle.

#include <algorithm>
#include <cmath>

#include "framework/io/formats/hdf5/conventions/conventions.hpp"
#include "framework/io/formats/hdf5/library/types.hpp"

namespace ladle::hdf5 {
namespace {

bool has_meaning(const ElementType& type) {
  return type.meaning || std::any_of(type.fields.begin(), type.fields.end(),
                                     [](const Field& field) { return has_meaning(field.type); });
}

ElementType without_meaning(ElementType type) {
  type.meaning.reset();
  for (Field& field : type.fields) field.type = without_meaning(field.type);
  return type;
}

// Sorting, dropping fields and widening types outdate what the input said of its own storage.
void correct_storage_attributes(hid_t dataset, const DatasetSpec& spec) {
  const Attributes attributes(dataset);
  if (spec.type.kind == ElementType::Kind::signed_integer) remove_attribute(dataset, "_Unsigned");
  remove_attribute(dataset, mask_attribute);
  const std::string node = attributes.text("CLASS");
  // Of pandas' dates it is their spacing, but of its periods their length.
  if (node.ends_with("ARRAY") && !meaning_of(spec.type).time.empty()) {
    remove_attribute(dataset, "freq");
  }
  if (node != "TABLE" || spec.shape.empty()) return;
  if (attributes.has("NROWS")) set_attribute(dataset, "NROWS", spec.shape[0]);
  const auto& fields = spec.type.fields;
  bool same_fields = !attributes.has(fmt::format("FIELD_{}_NAME", fields.size()));
  for (std::size_t i = 0; i < fields.size(); ++i) {
    same_fields &= attributes.text(fmt::format("FIELD_{}_NAME", i)) == fields[i].name;
    const std::string dtype = attributes.text(fields[i].name + "_dtype");
    const bool is_width =
        dtype.starts_with("int") || dtype.starts_with("uint") || dtype.starts_with("float");
    if (is_width && fields[i].type.is_real() && dtype != fields[i].type.name()) {
      set_attribute(dataset, fields[i].name + "_dtype", fields[i].type.name());
    }
  }
  for (const std::string& name : attributes.names()) {
    if (!same_fields && name.starts_with("FIELD_")) remove_attribute(dataset, name);
  }
}

// A sum inherits its column's attributes, but is no truth value or date, and has no placeholder.
void drop_false_claims(hid_t dataset, const Meaning& meaning, const Meaning& said) {
  if (said.boolean && !meaning.boolean) {
    for (const char* name : {"storage.mode", "MATLAB_class"}) remove_attribute(dataset, name);
  }
  if (said.terms.contains("calendar") && !meaning.terms.contains("calendar")) {
    for (const char* name : {"units", "calendar"}) remove_attribute(dataset, name);
  }
  const auto is_a_value = [&](Meaning::Number number) {
    return std::ranges::find(meaning.missing, number) == meaning.missing.end();
  };
  if (std::ranges::any_of(said.missing, is_a_value)) {
    for (const char* name : {"rhdf5-NA.OK", "missing-value-placeholder"}) {
      remove_attribute(dataset, name);
    }
  }
}

void write_numbers(hid_t dataset, const ElementType& type, const Meaning& said) {
  const Meaning& meaning = meaning_of(type);
  const Id stored = to_hdf5({type.kind, type.size});
  // Attributes that were signed, as the values were, would no longer match them.
  const bool retyped = get_attribute(dataset, "_Unsigned").has_value();
  if (retyped || !std::is_permutation(meaning.missing.begin(), meaning.missing.end(),
                                      said.missing.begin(), said.missing.end())) {
    const auto rest = meaning.missing.begin() + (meaning.missing.empty() ? 0 : 1);
    const Numbers fill(meaning.missing.begin(), rest);
    set_numbers(dataset, "_FillValue", stored, meaning.default_fill ? Numbers() : fill);
    set_numbers(dataset, "missing_value", stored, {rest, meaning.missing.end()});
  }
  if (retyped || meaning.valid_min != said.valid_min || meaning.valid_max != said.valid_max) {
    remove_attribute(dataset, "valid_range");
    for (const auto& [name, limit] :
         {std::pair("valid_min", meaning.valid_min), std::pair("valid_max", meaning.valid_max)}) {
      set_numbers(dataset, name, stored, std::isinf(limit) ? Numbers() : Numbers{limit});
    }
  }
  if (meaning.scale != said.scale || meaning.offset != said.offset) {
    const hid_t unpacked = meaning.unpacks_to_float ? H5T_IEEE_F32LE : H5T_IEEE_F64LE;
    set_numbers(dataset, "scale_factor", unpacked, {meaning.scale});
    set_numbers(dataset, "add_offset", unpacked, {meaning.offset});
  }
}

// A field's attributes start with its name, as pandas' do.
void write_texts(hid_t dataset, const std::string& prefix, const Meaning& meaning,
                 const Meaning& said) {
  if (meaning.time != said.time) set_attribute(dataset, prefix + "dtype", meaning.time);
  if (const std::string zone = zone_of(meaning); !zone.empty() && zone != zone_of(said)) {
    set_attribute(dataset, prefix + zone_term, zone);
  }
  if (meaning.missing_text != said.missing_text) {
    set_attribute(dataset, prefix + "missing_value", meaning.missing_text);
  }
  for (const char* name : {"units", "unit", "Units", "Unit", "UNITS", "calendar"}) {
    if (!prefix.empty() || !meaning.terms.contains(name) || said.terms.contains(name)) continue;
    set_attribute(dataset, name, meaning.terms.at(name));
  }
}

void write_fields(hid_t dataset, const std::string& path, const ElementType& record,
                  const ElementType& said) {
  for (std::size_t i = 0; i < record.fields.size(); ++i) {
    const Field& field = record.fields[i];
    const ElementType& theirs = said.fields[i].type;
    write_texts(dataset, path + field.name + "_", meaning_of(field.type), meaning_of(theirs));
    if (const std::string& mask = meaning_of(field.type).mask; mask != meaning_of(theirs).mask) {
      const std::string name = path + field.name + "_" + mask_attribute;
      if (mask.empty()) remove_attribute(dataset, name);
      if (!mask.empty()) set_attribute(dataset, name, mask);
    }
    write_fields(dataset, path + field.name + "/", field.type, theirs);
  }
}

}  // namespace

void read_masks(Described& dataset) {
  const Attributes& attributes = dataset.attributes;
  if (attributes.has(mask_attribute))
    edit_meaning(dataset.type).mask = attributes.text(mask_attribute);
  for (Field& field : dataset.type.fields) {
    const std::string name = field.name + "_" + mask_attribute;
    const Field* const mask =
        attributes.has(name) ? find_field(dataset.type, attributes.text(name)) : nullptr;
    if (mask != nullptr && mask->type.size == 1 && mask->shape == field.shape)
      edit_meaning(field.type).mask = mask->name;
  }
}

void prepare_meaning(hid_t creation, const ElementType& type) {
  const Meaning& meaning = meaning_of(type);
  if (!meaning.default_fill) return;
  check(H5Pset_fill_value(creation, H5T_NATIVE_LDOUBLE, &meaning.missing.at(0)));
}

void write_meaning(hid_t file, hid_t dataset, const DatasetSpec& spec) {
  const ElementType& type = spec.type;
  if (!spec.attributes_from.empty()) correct_storage_attributes(dataset, spec);
  if (!has_meaning(type) && !spec.is_derived) return;
  const auto read_back = [&] {
    return Conventions(file, true).describe(dataset, spec.path, without_meaning(type)).type;
  };
  const ElementType said = read_back();
  const bool agrees = same_meaning(type, said);
  drop_false_claims(dataset, meaning_of(type), meaning_of(said));
  write_texts(dataset, "", meaning_of(type), meaning_of(said));
  write_fields(dataset, "", type, said);
  if (const std::string& mask = meaning_of(type).mask;
      mask != meaning_of(said).mask && !mask.empty()) {
    set_attribute(dataset, mask_attribute, mask);
  }
  if (type.is_real()) write_numbers(dataset, type, meaning_of(agrees ? said : read_back()));
}

}  // namespace ladle::hdf5
