#include "framework/io/formats/hdf5/conventions/conventions.hpp"

namespace ladle::hdf5 {

std::string Described::referred_path(const std::string& attribute) const {
  const auto references = attributes.references(attribute);
  if (references.size() != 1 || references[0].size() != 1) return {};
  return file.path_of(id, references[0][0]);
}

Conventions::Conventions(hid_t file, bool is_output)
    : file_(file),
      is_netcdf_(check(H5Aexists_by_name(file, "/", "_NCProperties", H5P_DEFAULT)) != 0),
      is_anndata_(H5Lexists(file, "var", H5P_DEFAULT) > 0 &&
                  H5Aexists_by_name(file, "obs", "encoding-type", H5P_DEFAULT) > 0),
      is_output_(is_output) {}

Described Conventions::describe(hid_t dataset, const Path& path, const ElementType& type) {
  if (!group_attributes_ || path.parent_path() != group_path_) {
    group_attributes_.reset();
    group_path_ = path.parent_path();
    group_ = Id(H5Oopen(file_, group_path_.empty() ? "/" : group_path_.c_str(), H5P_DEFAULT));
    group_attributes_.emplace(group_);
  }
  Described described{*this, dataset, path, Attributes(dataset), *group_attributes_, type};
  described.relations.attributes = attribute_hashes(described.attributes);
  for (const auto read : {read_types, read_netcdf, read_dimensions, read_pandas, read_astropy,
                          read_r, read_matlab, read_anndata, read_hdmf, read_masks}) {
    read(described);
  }
  share_meanings(described.type);
  return described;
}

std::string Conventions::path_of(hid_t holder, hobj_ref_t reference) {
  const auto [known, is_new] = paths_.try_emplace({file_name(holder), reference});
  const auto get = [&](char* to, size_t size) {
    return H5Rget_name(holder, H5R_OBJECT, &reference, to, size);
  };
  if (is_new && reference != 0 && get(nullptr, 0) > 0) known->second = text_from(get);
  return known->second;
}

std::optional<std::string> foreign_object(hid_t object) {
  if (get_attribute(object, "PSEUDOATOM") != AttributeValue("object")) return matlab_object(object);
  return "pickled Python objects, as pandas' fixed format keeps text. Save it with "
         "format=\"table\".";
}

// PyTables' indices, pandas' categories, and AnnData's before 0.8.
bool is_auxiliary_group(hid_t parent, const std::string& name) {
  if (name != "meta") return name.starts_with("_i_") || name == "__categories";
  return H5Aexists_by_name(parent, "table", "index_kind", H5P_DEFAULT) > 0;
}

std::map<std::string, std::uint64_t> attribute_hashes(const Attributes& attributes) {
  std::map<std::string, std::uint64_t> hashes;
  for (const std::string& name : attributes.names()) {
    const bool of_storage = ties_to_dimensions(attributes, name) || name == "_NCProperties" ||
                            name == "NROWS" || name.starts_with("FIELD_") || name == "object_id";
    if (!of_storage) hashes[name] = attributes.hash(name);
  }
  return hashes;
}

}  // namespace ladle::hdf5
