#include "framework/io/hdf5/virtual_sources.hpp"

#include <cstdlib>
#include <sstream>

#include "framework/io/hdf5/driver.hpp"
#include "framework/io/hdf5/filters.hpp"

namespace ladle::hdf5 {
namespace {

constexpr int deepest_nesting = 8;

// Nothing for a pattern of names, whose sources are by definition those that exist.
std::optional<std::string> literal_name(const std::string& stored) {
  std::string name;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    if (stored[i] == '%' && stored[++i] != '%') return std::nullopt;
    name += stored[i];
  }
  return name;
}

// Looks where the library does, and in its order.
Path find_source(Path name, const Path& holder) {
  if (name == ".") return holder;
  std::vector<Path> places;
  if (name.is_absolute()) places.push_back(std::exchange(name, name.filename()));
  const char* const prefixes = std::getenv("HDF5_VDS_PREFIX");
  std::istringstream list(prefixes != nullptr ? prefixes : "");
  for (std::string prefix; std::getline(list, prefix, ':');) {
    const std::string origin = "${ORIGIN}";
    if (prefix.starts_with(origin)) prefix.replace(0, origin.size(), holder.parent_path());
    places.push_back(prefix / name);
  }
  places.push_back(holder.parent_path() / name);
  places.push_back(name);
  for (const Path& place : places) {
    if (std::error_code ignored; std::filesystem::exists(place, ignored)) return place;
  }
  fail("it is virtual, and its source {} is missing. Put that file in place.", places[0].string());
}

bool covers(const Shape& shape, hid_t selection) {
  if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS) return true;  // reading checks those
  std::vector<hsize_t> first(H5S_MAX_RANK);
  std::vector<hsize_t> last(H5S_MAX_RANK);
  check(H5Sget_select_bounds(selection, first.data(), last.data()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (last[axis] != H5S_UNLIMITED && last[axis] >= static_cast<hsize_t>(shape[axis]))
      return false;
  }
  return true;
}

void check_sources(hid_t dataset, int depth, std::set<Path>& files) {
  const Id creation(H5Dget_create_plist(dataset));
  [[maybe_unused]] const Pipeline with_every_filter(creation);
  if (check(H5Pget_layout(creation)) != H5D_VIRTUAL) return;
  if (depth == deepest_nesting) fail("its virtual sources loop, or nest over {} deep.", depth);
  const Path holder = file_name(dataset);
  size_t mappings = 0;
  check(H5Pget_virtual_count(creation, &mappings));
  for (size_t i = 0; i < mappings; ++i) {
    const auto name = literal_name(text_from(
        [&](char* to, size_t size) { return H5Pget_virtual_filename(creation, i, to, size); }));
    const auto path = literal_name(text_from(
        [&](char* to, size_t size) { return H5Pget_virtual_dsetname(creation, i, to, size); }));
    if (!name || !path) continue;
    const Path file = find_source(*name, holder);
    const Session session("read its virtual source " + file.string());
    const Id source = open_object(open_file(file), *path);
    if (source.empty() || H5Iget_type(source) != H5I_DATASET) {
      fail("it is virtual, and its source {} holds no dataset {}.", file.string(), *path);
    }
    const Shape shape = shape_of(Id(H5Dget_space(source)));
    if (!covers(shape, Id(H5Pget_virtual_srcspace(creation, i)))) {
      fail("it is virtual, and its source {}:{}, of shape {}, is smaller than it expects.",
           file.string(), *path, format_shape(shape));
    }
    files.insert(file);
    check_sources(source, depth + 1, files);
  }
}

}  // namespace

std::set<Path> check_virtual_sources(hid_t dataset) {
  std::set<Path> files;
  check_sources(dataset, 0, files);
  return files;
}

}  // namespace ladle::hdf5
