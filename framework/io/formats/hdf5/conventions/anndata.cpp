// AnnData's data frames. A categorical or nullable column is a group of two datasets.

#include <algorithm>

#include "framework/io/formats/hdf5/conventions/conventions.hpp"

namespace ladle::hdf5 {
namespace {

Names names_in(const std::optional<AttributeValue>& value) {
  const auto* names = value ? std::get_if<Names>(&*value) : nullptr;
  return names != nullptr ? *names : Names();
}

// Since 0.8, AnnData warns of a dataset that does not say what it is.
void name_encoding(hid_t dataset, const ElementType& type) {
  if (Attributes(dataset).has("encoding-type")) return;
  const bool is_text = type.kind == ElementType::Kind::string;
  set_attribute(dataset, "encoding-type", is_text ? "string-array" : "array");
  set_attribute(dataset, "encoding-version", "0.2.0");
}

// A file's parts lie along its observations, its variables, both or neither.
void read_axes(Described& dataset) {
  std::string part = dataset.path.relative_path();
  if (part.starts_with("raw/")) part.erase(0, 4);
  part = part.substr(0, part.find('/'));
  const std::string axis = part == "X" || part == "layers" ? "obs" : part.substr(0, 3);
  if (axis != "obs" && axis != "var" && axis != "uns") return;
  dataset.relations.row_axes.push_back("/" + axis);
  if (part == axis + "p") dataset.relations.other_axes.push_back("/" + axis);
}

}  // namespace

void read_anndata(Described& dataset) {
  if (dataset.file.is_anndata()) read_axes(dataset);
  const std::string name = dataset.name();
  const std::string encoding = dataset.group.text("encoding-type");
  if (encoding == "dataframe" && name == dataset.group.text("_index")) {
    edit_meaning(dataset.type).is_index = true;
  }
  if (encoding.starts_with("nullable-") && name == "values") {
    edit_meaning(dataset.type).mask = "mask";
    edit_meaning(dataset.type).names_group = true;
  }
  const bool in_group = encoding == "categorical";
  if (in_group && name == "categories") dataset.relations.role = Relations::Role::label;
  if (dataset.type.kind != ElementType::Kind::signed_integer) return;
  // Before 0.8, the codes referred to their categories.
  const std::string categories = in_group && name == "codes" ? dataset.neighbour("categories")
                                                             : dataset.referred_path("categories");
  if (categories.empty()) return;
  edit_meaning(dataset.type).add_missing(-1);
  edit_meaning(dataset.type).names_group = in_group;
  dataset.relations.labels.push_back({categories, "categories", {}, true});
}

bool is_sparse_matrix(const Attributes& group) {
  const std::string encoding = group.text("encoding-type");
  return encoding == "csr_matrix" || encoding == "csc_matrix";
}

void move_into_anndata(hid_t file, const std::string& group, const std::string& to) {
  if (Attributes(file).text("encoding-type") != "anndata") return;
  const auto name_dictionary = [](hid_t object) {
    set_attribute(object, "encoding-type", "dict");
    set_attribute(object, "encoding-version", "0.1.0");
  };
  const std::string parent = Path(to).parent_path();
  if (open_object(file, parent).empty()) {
    name_dictionary(Id(H5Gcreate2(file, parent.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
  }
  // One that is there came with the input.
  if (!open_object(file, to).empty()) check(H5Ldelete(file, to.c_str(), H5P_DEFAULT));
  check(H5Lmove(file, group.c_str(), file, to.c_str(), H5P_DEFAULT, H5P_DEFAULT));
  const Id moved = open_object(file, to);
  name_dictionary(moved);
  for (const std::string& name : link_names(moved, false)) {
    const Id text = open_object(moved, name);
    set_attribute(text, "encoding-type", "string");
    set_attribute(text, "encoding-version", "0.2.0");
  }
}

// AnnData reads the columns that `column-order` lists, and fails on one that is absent.
void complete_anndata(hid_t group, const Datasets& datasets) {
  const Attributes attributes(group);
  if (attributes.text("encoding-type") != "dataframe") return;
  const Names old_order = names_in(get_attribute(group, "column-order"));
  Names order = old_order;
  std::erase_if(order, [&](const std::string& name) { return open_object(group, name).empty(); });
  for (const auto& [name, type] : datasets) {
    if (name == attributes.text("_index") || std::count(order.begin(), order.end(), name) > 0) {
      continue;
    }
    const Id dataset = open_object(group, name);
    if (!type.fields.empty() || shape_of(Id(H5Dget_space(dataset))).size() != 1) continue;
    name_encoding(dataset, type);
    order.push_back(name);
  }
  if (order != old_order) set_attribute(group, "column-order", order);
}

}  // namespace ladle::hdf5
