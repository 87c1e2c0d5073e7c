#include "framework/io/hdf5/outside_data.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <sstream>

#include "framework/io/hdf5/driver.hpp"
#include "framework/io/hdf5/filters.hpp"
#include "framework/io/open_files.hpp"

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

// A folder from one of the library's environment variables.
Path expand_origin(std::string prefix, const Path& holder) {
  const std::string origin = "${ORIGIN}";
  if (prefix.starts_with(origin)) prefix.replace(0, origin.size(), holder.parent_path());
  return prefix;
}

// Looks where the library does, and in its order.
Path find_source(Path name, const Path& holder) {
  if (name == ".") return holder;
  std::vector<Path> places;
  if (name.is_absolute()) places.push_back(std::exchange(name, name.filename()));
  const char* const prefixes = std::getenv("HDF5_VDS_PREFIX");
  std::istringstream list(prefixes != nullptr ? prefixes : "");
  for (std::string prefix; std::getline(list, prefix, ':');) {
    places.push_back(expand_origin(prefix, holder) / name);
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

void check_external_storage(hid_t dataset, hid_t creation, std::set<Path>& files) {
  const int parts = check(H5Pget_external_count(creation));
  if (parts == 0) return;
  const Path holder = file_name(dataset);
  const char* const prefix = std::getenv("HDF5_EXTFILE_PREFIX");
  const Path folder =
      prefix != nullptr && *prefix != '\0' ? expand_origin(prefix, holder) : holder.parent_path();
  hsize_t left = H5Dget_storage_size(dataset);
  for (int part = 0; part < parts && left > 0; ++part) {
    std::array<char, PATH_MAX> name{};
    off_t offset = 0;
    hsize_t size = 0;
    check(H5Pget_external(creation, part, name.size() - 1, name.data(), &offset, &size));
    size = std::min(size, left);
    left -= size;
    const InputFile file(folder / name.data());
    if (offset + size > static_cast<hsize_t>(file.size())) {
      fail("its data lies in {}, which is truncated: it has {} bytes, but should have {}.",
           file.path().string(), file.size(), offset + size);
    }
    files.insert(file.path());
  }
}

void check_sources(hid_t dataset, int depth, std::set<Path>& files) {
  const Id creation(H5Dget_create_plist(dataset));
  [[maybe_unused]] const Pipeline with_every_filter(creation);
  check_external_storage(dataset, creation, files);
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

std::set<Path> check_outside_data(hid_t dataset) {
  std::set<Path> files;
  check_sources(dataset, 0, files);
  return files;
}

}  // namespace ladle::hdf5
