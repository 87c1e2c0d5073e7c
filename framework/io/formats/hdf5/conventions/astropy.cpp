// Astropy's tables: a field NAME.mask beside each masked one, and a header in YAML beside the
// table.

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "framework/core/checksum.hpp"
#include "framework/io/formats/hdf5/conventions/conventions.hpp"
#include "framework/io/formats/hdf5/library/contents.hpp"

namespace ladle::hdf5 {
namespace {

using Lines = std::vector<std::string>;

std::string joined(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

std::string text_at(const YAML::Node& map, const char* key) {
  return map.IsMap() && map[key] && map[key].IsScalar() ? map[key].Scalar() : "";
}

// The entry of `meta` that describes the columns which are objects, each made of some fields.
struct Objects {
  int line = -1;
  YAML::Node by_name;
};

Objects objects_in(const YAML::Node& header) {
  const YAML::Node meta = header["meta"];
  std::vector<YAML::Node> maps;  // an ordered map is a list of small ones
  if (meta && meta.IsMap()) maps.push_back(meta);
  if (meta && meta.IsSequence()) {
    for (const YAML::Node& map : meta) maps.push_back(map);
  }
  for (const YAML::Node& map : maps) {
    for (const auto& entry : map) {
      if (entry.first.Scalar() == "__serialized_columns__") {
        return {entry.first.Mark().line, entry.second};
      }
    }
  }
  return {};
}

bool has_its_fields(const YAML::Node& object, const ElementType& record, int depth = 0) {
  constexpr int deepest = 16;  // aliases can make a loop
  if (!object.IsMap() || depth == deepest) return true;
  const std::string name = text_at(object, "name");
  if (object.Tag().ends_with("SerializedColumn") && object.size() == 1 && !name.empty()) {
    return find_field(record, name) != nullptr;
  }
  return std::all_of(object.begin(), object.end(), [&](const auto& entry) {
    return has_its_fields(entry.second, record, depth + 1);
  });
}

void read_header(Described& dataset, const YAML::Node& header) {
  for (const YAML::Node& column : header["datatype"]) {
    const std::string name = text_at(column, "name");
    const std::string unit = text_at(column, "unit");
    for (Field& field : dataset.type.fields) {
      if (field.name == name && !unit.empty()) edit_meaning(field.type).terms["unit"] = unit;
    }
  }
  // A time has a scale, and a position a frame.
  for (const auto& object : objects_in(header).by_name) {
    for (Field& field : dataset.type.fields) {
      if (!field.name.starts_with(object.first.Scalar() + ".")) continue;
      for (const char* key : {"scale", "frame"}) {
        const std::string value = text_at(object.second, key);
        if (!value.empty()) edit_meaning(field.type).terms[key] = value;
      }
    }
  }
}

// An item of `datatype`, in which Astropy looks up every field by its name.
std::string entry_of(const Field& field) {
  const Meaning& meaning = meaning_of(field.type);
  const bool is_text = field.type.kind == ElementType::Kind::string;
  YAML::Emitter out;
  out << YAML::Flow << YAML::BeginMap << "name" << YAML::DoubleQuoted << field.name;
  if (meaning.terms.contains("unit"))
    out << "unit" << YAML::DoubleQuoted << meaning.terms.at("unit");
  out << "datatype" << (meaning.boolean ? "bool" : is_text ? "string" : field.type.name());
  out << YAML::EndMap;
  return fmt::format("- {}", out.c_str());
}

}  // namespace

void read_astropy(Described& dataset) {
  if (dataset.name().ends_with(astropy_suffix)) dataset.relations.role = Relations::Role::label;
  if (dataset.type.fields.empty()) return;
  for (const Field& mask : dataset.type.fields) {
    if (!mask.name.ends_with(".mask") || !meaning_of(mask.type).boolean || mask.type.size != 1) {
      continue;
    }
    for (Field& field : dataset.type.fields) {
      if (field.name + ".mask" != mask.name || field.shape != mask.shape) continue;
      edit_meaning(field.type).mask = mask.name;
    }
  }
  const Id header = open_object(dataset.file.id(), dataset.path.string().append(astropy_suffix));
  if (header.empty() || H5Iget_type(header) != H5I_DATASET) return;
  const std::string text = joined(read_lines(header));
  dataset.relations.attributes[std::string(astropy_suffix.substr(1))] = stable_hash(text);
  try {
    read_header(dataset, YAML::Load(text));
  } catch (const YAML::Exception& error) {
    dataset.warnings.push_back(
        fmt::format("has a header from Astropy that cannot be read ({}), so its units are unknown.",
                    error.msg));
  }
}

// Whole entries go and come, line by line, so that the rest stays just as Astropy wrote it.
Lines astropy_header_for(const Lines& lines, const ElementType& record) try {
  const YAML::Node header = YAML::Load(joined(lines));
  std::vector<bool> dropped(lines.size());
  const auto drop_entry = [&](int first) {
    if (first < 0 || first >= std::ssize(lines)) throw YAML::Exception({}, "a line holds several");
    const auto indent = [&](std::size_t line) { return lines[line].find_first_not_of(' '); };
    dropped[first] = true;
    for (std::size_t line = first + 1; line < lines.size() && indent(line) > indent(first);
         ++line) {
      dropped[line] = true;
    }
  };
  std::vector<Field> added = record.fields;
  for (const YAML::Node& column : header["datatype"]) {
    const std::string name = text_at(column, "name");
    const auto is_it = [&](const Field& field) { return field.name == name; };
    if (std::erase_if(added, is_it) == 0) drop_entry(column.Mark().line);
  }
  const Objects objects = objects_in(header);
  bool keeps_object = false;
  for (const auto& object : objects.by_name) {
    const bool whole = has_its_fields(object.second, record);
    keeps_object |= whole;
    if (!whole) drop_entry(object.first.Mark().line);
  }
  if (objects.line >= 0 && !keeps_object) {
    drop_entry(objects.line);
    if (header["meta"].size() == 1) drop_entry(header["meta"].Mark().line);
  }
  Lines kept;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    if (!dropped[line]) kept.push_back(lines[line]);
    if (lines[line] != "datatype:") continue;
    for (const Field& field : added) kept.push_back(entry_of(field));
  }
  // An alias may have lost its anchor.
  return YAML::Load(joined(kept))["datatype"].size() == record.fields.size() ? kept : Lines();
} catch (const YAML::Exception&) {
  return {};
}

}  // namespace ladle::hdf5
