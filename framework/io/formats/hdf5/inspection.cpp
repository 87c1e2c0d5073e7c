// Questions about all that lies below a path of an HDF5 file.

#include <map>
#include <set>

#include "framework/io/formats/hdf5/conventions/conventions.hpp"
#include "framework/io/formats/hdf5/library/driver.hpp"
#include "framework/io/formats/hdf5/library/types.hpp"

namespace ladle {
namespace {

using namespace hdf5;

// A hash of each attribute of `path` and of all below it, by name.
std::map<std::string, std::uint64_t> attributes_below(const Path& file, const std::string& path) {
  const Session session(fmt::format("read the attributes of {}:{}", file.string(), path));
  std::map<std::string, std::uint64_t> found;
  const Id top = open_object(open_file(file), path);
  if (top.empty()) return found;
  std::vector<std::string> members;
  if (H5Iget_type(top) == H5I_GROUP) members = link_names(top, true);
  members.emplace_back(".");
  for (const std::string& member : members) {
    const Id object = Id::unless_failed(H5Oopen(top, member.c_str(), H5P_DEFAULT));
    if (object.empty()) continue;  // a link that dangles
    for (const auto& [name, hash] : attribute_hashes(Attributes(object))) {
      found[member == "." ? name : fmt::format("{}/{}", member, name)] = hash;
    }
  }
  return found;
}

}  // namespace

std::vector<std::string> differing_attributes(const std::vector<Path>& files,
                                              const std::string& path) {
  if (files.size() < 2) return {};
  const auto first = attributes_below(files[0], path);
  std::set<std::string> differing;
  const auto note_changes = [&](const auto& from, const auto& to) {
    for (const auto& [name, value] : from) {
      const auto other = to.find(name);
      if (other == to.end() || other->second != value) differing.insert(name);
    }
  };
  for (std::size_t i = 1; i < files.size(); ++i) {
    const auto next = attributes_below(files[i], path);
    note_changes(first, next);
    note_changes(next, first);
  }
  return {differing.begin(), differing.end()};
}

std::map<std::string, Index> rows_below(const ObjectName& top) {
  const Session session(fmt::format("read {}:{}", top.file.string(), top.path));
  const Id file = open_file(top.file);
  std::vector<std::string> paths{top.path};
  if (const Id group = open_object(file, top.path);
      !group.empty() && H5Iget_type(group) == H5I_GROUP) {
    for (const std::string& name : link_names(group, true)) paths.push_back(Path(top.path) / name);
  }
  std::map<std::string, Index> rows;
  for (const std::string& path : paths) {
    const Id object = Id::unless_failed(H5Oopen(file, path.c_str(), H5P_DEFAULT));
    if (object.empty()) continue;
    if (H5Iget_type(object) == H5I_GROUP) {
      const Attributes attributes(object);
      const Numbers shape = is_sparse_matrix(attributes) ? attributes.numbers("shape") : Numbers();
      if (!shape.empty()) rows[path] = static_cast<Index>(shape[0]);
    }
    if (H5Iget_type(object) != H5I_DATASET || is_bare_dimension(Attributes(object))) continue;
    const Shape shape = shape_of(Id(H5Dget_space(object)));
    if (!shape.empty()) rows[path] = shape[0];
  }
  return rows;
}

}  // namespace ladle
