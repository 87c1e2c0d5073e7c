#pragma once

// The conventions that programs lay over HDF5, read into a Meaning and Relations. docs/values.md
// lists them. Everything here needs a Session.

#include <map>
#include <optional>

#include "framework/io/array/relations.hpp"
#include "framework/io/elements/meaning.hpp"
#include "framework/io/formats/hdf5/library/attributes.hpp"

namespace ladle::hdf5 {

using Names = std::vector<std::string>;
using Numbers = std::vector<Meaning::Number>;

// A dataset, as each convention's reader gets it, and what they have made of it so far.
struct Described {
  class Conventions& file;
  hid_t id;
  Path path;
  Attributes attributes;
  const Attributes& group;  // that holds it

  ElementType type;
  Relations relations;
  std::vector<std::string> warnings;  // each goes on from the dataset's name

  std::string name() const { return path.filename(); }
  std::string neighbour(const std::string& name) const { return path.parent_path() / name; }
  std::string referred_path(const std::string& attribute) const;  // empty unless it refers to one
};

// Of one open file.
class Conventions {
 public:
  // `is_output`: Ladle wrote it.
  Conventions(hid_t file, bool is_output);

  // `type` is what the dataset's bytes are.
  Described describe(hid_t dataset, const Path& path, const ElementType& type);

  hid_t id() const { return file_; }
  bool is_netcdf() const { return is_netcdf_; }
  bool is_anndata() const { return is_anndata_; }
  bool is_output() const { return is_output_; }

  // The path of what an attribute of `holder` refers to; empty if that is gone.
  std::string path_of(hid_t holder, hobj_ref_t reference);

 private:
  hid_t file_;
  bool is_netcdf_;
  bool is_anndata_;
  bool is_output_;
  Path group_path_;
  Id group_;
  std::optional<Attributes> group_attributes_;
  std::map<std::pair<std::string, hobj_ref_t>, std::string> paths_;  // finding one walks the file
};

// The readers, in the order in which they run.
void read_types(Described& dataset);
void read_netcdf(Described& dataset);
void read_dimensions(Described& dataset);
void read_pandas(Described& dataset);
void read_astropy(Described& dataset);
void read_r(Described& dataset);
void read_matlab(Described& dataset);
void read_anndata(Described& dataset);
void read_hdmf(Described& dataset);
void read_masks(Described& dataset);  // that an output names

// What the object is, if MATLAB wrote it and it is no array of numbers or text, nor a struct.
std::optional<std::string> matlab_object(hid_t object);

// The same, or if it holds Python's objects.
std::optional<std::string> foreign_object(hid_t object);

bool is_by_pytables(const Attributes& dataset);

// Whether the subgroup `name` only indexes or labels the columns of its `parent`.
bool is_auxiliary_group(hid_t parent, const std::string& name);
bool is_sparse_matrix(const Attributes& group);  // of AnnData

// The columns that the dataset `name` holds, if that is a block of a pandas frame.
std::vector<std::string> block_labels(hid_t group, const std::string& name);

// An output's dataset names its mask in this attribute, unless a convention does. For a field, it
// follows the field's name and an underscore.
inline constexpr const char* mask_attribute = "ladle_mask";

// Astropy's header of a table has the table's name, and then this.
inline constexpr std::string_view astropy_suffix = ".__table_column_meta__";

// The header, less what it says of fields that `record` lacks. Nothing if it cannot be cut so.
std::vector<std::string> astropy_header_for(const std::vector<std::string>& lines,
                                            const ElementType& record);

// Whether the dataset is a netCDF dimension with no variable. Its copy would be a variable of
// zeros.
bool is_bare_dimension(const Attributes& attributes);

// Whether the attribute ties its object to the file's dimensions, and so holds only in that file.
bool ties_to_dimensions(const Attributes& attributes, const std::string& name);

// A hash of each attribute that says something of the object's values.
std::map<std::string, std::uint64_t> attribute_hashes(const Attributes& attributes);

// For a new dataset of an output: its creation properties, and then, once it has the attributes
// that it inherits, those that a reader still needs to find its meaning.
void prepare_meaning(hid_t creation, const ElementType& type);
void write_meaning(hid_t file, hid_t dataset, const DatasetSpec& spec);

// Once all of a group's datasets are there: makes what it says of its columns true of them.
using Datasets = std::map<std::string, ElementType>;  // that the job wrote there, by name
void complete_pandas(hid_t group, const Datasets& datasets);
void complete_anndata(hid_t group, const Datasets& datasets);

// AnnData refuses a file whose root holds a group that it does not know. If the file is AnnData's,
// this moves a group of texts `to` where it takes them.
void move_into_anndata(hid_t file, const std::string& group, const std::string& to);

}  // namespace ladle::hdf5
