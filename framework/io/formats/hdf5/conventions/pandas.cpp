// pandas' two formats, and the attributes by which Ladle's outputs name dates much as they do.

#include <algorithm>

#include "framework/io/formats/hdf5/conventions/conventions.hpp"
#include "framework/io/formats/hdf5/conventions/pickled_list.hpp"
#include "framework/io/formats/hdf5/library/contents.hpp"

namespace ladle::hdf5 {
namespace {

using Kind = ElementType::Kind;

// For comparing blocks. Labels of other types, such as dates, are compared as they are pickled.
std::string spelled(const std::string& pickle, const Names& labels) {
  std::string text;
  for (const std::string& label : labels) text += (text.empty() ? "" : ", ") + label;
  return labels.empty() ? pickle : text;
}

// A table's index is its field `index`, or with several levels the fields that `levels` lists.
void read_table_index(const Attributes& group, Field& field) {
  const Names levels = texts_of(unpickled(group.text("levels")));
  if (std::count(levels.begin(), levels.end(), field.name) > 0) {
    edit_meaning(field.type).is_index = true;
  }
  if (field.name != "index") return;
  edit_meaning(field.type).is_index = true;
  const Names info = texts_of(unpickled(group.text("info")));
  const auto key = std::find(info.begin(), info.end(), "index_name");
  if (info.end() - key > 1 && !key[1].starts_with("values_block_")) {
    edit_meaning(field.type).labels = {key[1]};
  }
}

void read_table_field(Described& dataset, const std::string& path, Field& field) {
  for (Field& inner : field.type.fields) read_table_field(dataset, path + "/" + inner.name, inner);
  const auto attribute = [&](const char* end) { return dataset.attributes.text(path + end); };
  const std::string dtype = attribute("_dtype");
  const std::string kind = attribute("_kind");  // of the index its type; of a block, its columns
  if (!read_as_time(field.type, dtype)) read_as_time(field.type, kind);
  set_zone(field.type, attribute("_timezone"));
  if (!dtype.empty() && !kind.empty()) {
    Meaning& meaning = edit_meaning(field.type);
    meaning.labels = texts_of(unpickled(kind));
    if (std::ssize(meaning.labels) != element_count(field.shape)) meaning.labels.clear();
    meaning.terms["its columns or their order"] = spelled(kind, meaning.labels);
  }
  if (dataset.group.has("pandas_type")) read_table_index(dataset.group, field);
  if (attribute("_meta") == "category") {
    edit_meaning(field.type).add_missing(-1);
    dataset.relations.labels.push_back(
        {dataset.neighbour("meta/" + field.name + "/meta/table"), "categories", field.name, true});
  }
  if (field.type.kind == Kind::string) {
    const std::string own = attribute("_missing_value");
    edit_meaning(field.type).missing_text =
        own.empty() && !dtype.empty() ? dataset.group.text("nan_rep") : own;
  }
}

// A frame has axis0 (its columns), axis1 (its index), and blockN_values with blockN_items. An index
// of several levels is axis1_labelN, which holds codes, with axis1_levelN.
void read_fixed(Described& dataset) {
  const std::string name = dataset.name();
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  if (name.starts_with("axis0") || has("_items") || has("_level")) {
    dataset.relations.role = Relations::Role::label;
    return;
  }
  if (name.starts_with("axis1") || name.starts_with("index")) {
    edit_meaning(dataset.type).is_index = true;
  }
  // A name that is not text is pickled, as None is.
  const std::string own = (name == "values" ? dataset.group : dataset.attributes).text("name");
  if (!own.empty() && !own.ends_with('.')) edit_meaning(dataset.type).labels = {own};
  auto& labels = dataset.relations.labels;
  if (const auto at = name.find("_label"); at != std::string::npos) {
    const std::string levels = std::string(name).replace(at, 6, "_level");
    labels.push_back({dataset.neighbour(levels), "categories", {}, true});
    if (dataset.type.kind == Kind::signed_integer) edit_meaning(dataset.type).add_missing(-1);
  }
  if (!name.ends_with("_values")) return;
  const std::string items = name.substr(0, name.rfind('_')) + "_items";
  const Id group = open_object(dataset.file.id(), dataset.path.parent_path());
  const Shape shape = shape_of(Id(H5Dget_space(dataset.id)));
  if (Names columns = block_labels(group, name);
      shape.size() == 2 && shape[1] == std::ssize(columns)) {
    edit_meaning(dataset.type).labels = std::move(columns);
  }
  for (const std::string& other : link_names(group, false)) {
    if (!other.starts_with(items) && !other.starts_with("axis0")) continue;
    labels.push_back({dataset.neighbour(other), "columns or their order", {}, true});
  }
}

}  // namespace

Names block_labels(hid_t group, const std::string& name) {
  if (!name.starts_with("block") || !name.ends_with("_values")) return {};
  const Id items = open_object(group, name.substr(0, name.rfind('_')) + "_items");
  return items.empty() || H5Iget_type(items) != H5I_DATASET ? Names() : read_labels(items);
}

void read_pandas(Described& dataset) {
  if (dataset.attributes.names().empty()) return;
  for (const char* name : {"dtype", "value_type", "kind"}) {
    read_as_time(dataset.type, dataset.attributes.text(name));
  }
  set_zone(dataset.type, dataset.attributes.text(zone_term));
  for (Field& field : dataset.type.fields) read_table_field(dataset, field.name, field);
  const std::string format = dataset.group.text("pandas_type");
  if (format == "frame" || format == "series") read_fixed(dataset);
}

}  // namespace ladle::hdf5
