#include "framework/io/formats/hdf5/storage/outside_data.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <sstream>

#include "framework/io/files/open_files.hpp"
#include "framework/io/formats/hdf5/library/driver.hpp"
#include "framework/io/formats/hdf5/storage/filters.hpp"

namespace ladle::hdf5 {
namespace {

constexpr int deepest_nesting = 8;

// In a source's name, %% is a percent sign, and %b the number of a block.
std::string expand_name(const std::string& stored, Index block) {
  std::string name;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    name += stored[i] == '%' && stored[++i] == 'b' ? std::to_string(block) : stored.substr(i, 1);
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
std::optional<Path> find_source(Path name, const Path& holder) {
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
  return std::nullopt;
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

size_t count_mappings(hid_t creation) {
  size_t mappings = 0;
  if (check(H5Pget_layout(creation)) == H5D_VIRTUAL)
    check(H5Pget_virtual_count(creation, &mappings));
  return mappings;
}

// Empty if it is missing and not `required`.
Id open_source(const Path& name, const std::string& path, const Path& holder, bool required) {
  const std::optional<Path> file = find_source(name, holder);
  if (!file && !required) return {};
  if (!file) {
    fail("it is virtual, and its source {} is missing. Put that file in place.",
         (holder.parent_path() / name).string());
  }
  const Session session("read its virtual source " + file->string());
  const InputFile kept(holder);
  kept.hold(InputFile(*file));  // each column of a table leads there again
  Id source = open_object(open_file(*file), path);
  if (!source.empty() && H5Iget_type(source) == H5I_DATASET) return source;
  if (!required) return {};
  fail("it is virtual, and its source {} holds no dataset {}.", file->string(), path);
}

void check_sources(hid_t dataset, int depth, std::set<Path>& files) {
  [[maybe_unused]] const Pipeline with_every_filter{Id(H5Dget_create_plist(dataset))};
  if (!has_outside_data(dataset)) return;
  for (const auto& [path, extent] : external_parts(dataset)) {
    const InputFile file(path);
    if (extent.end > file.size()) {
      fail("its data lies in {}, which is truncated: it has {} bytes, but should have {}.",
           path.string(), file.size(), extent.end);
    }
    files.insert(path);
  }
  for_each_virtual_source(dataset, [&](hid_t source, hid_t selection) {
    if (depth == deepest_nesting) fail("its virtual sources loop, or nest over {} deep.", depth);
    const Shape shape = shape_of(Id(H5Dget_space(source)));
    if (!covers(shape, selection)) {
      const std::string path =
          text_from([&](char* to, size_t size) { return H5Iget_name(source, to, size); });
      fail("it is virtual, and its source {}:{}, of shape {}, is smaller than it expects.",
           file_name(source), path, format_shape(shape));
    }
    files.insert(file_name(source));
    check_sources(source, depth + 1, files);
  });
}

}  // namespace

bool has_outside_data(hid_t dataset) {
  const Id creation(H5Dget_create_plist(dataset));
  return check(H5Pget_external_count(creation)) > 0 || count_mappings(creation) > 0;
}

std::vector<ExternalPart> external_parts(hid_t dataset) {
  const Id creation(H5Dget_create_plist(dataset));
  const int count = check(H5Pget_external_count(creation));
  if (count == 0) return {};
  const Path holder = file_name(dataset);
  const char* const prefix = std::getenv("HDF5_EXTFILE_PREFIX");
  const Path folder =
      prefix != nullptr && *prefix != '\0' ? expand_origin(prefix, holder) : holder.parent_path();
  std::vector<ExternalPart> parts;
  hsize_t left = H5Dget_storage_size(dataset);
  for (int part = 0; part < count && left > 0; ++part) {
    std::array<char, PATH_MAX> name{};
    off_t offset = 0;
    hsize_t size = 0;
    check(H5Pget_external(creation, part, name.size() - 1, name.data(), &offset, &size));
    size = std::min(size, left);
    left -= size;
    const Range extent{offset, checked_add(offset, static_cast<Bytes>(size))};
    parts.push_back({folder / name.data(), extent});
  }
  return parts;
}

void for_each_virtual_source(hid_t dataset, const std::function<void(hid_t, hid_t)>& visit) {
  const Id creation(H5Dget_create_plist(dataset));
  const size_t mappings = count_mappings(creation);
  for (size_t i = 0; i < mappings; ++i) {
    const std::string name = text_from(
        [&](char* to, size_t size) { return H5Pget_virtual_filename(creation, i, to, size); });
    const std::string path = text_from(
        [&](char* to, size_t size) { return H5Pget_virtual_dsetname(creation, i, to, size); });
    const Id selection(H5Pget_virtual_srcspace(creation, i));
    // A pattern's sources are by definition those before the first that is missing.
    const bool pattern = expand_name(name + path, 0) != expand_name(name + path, 1);
    for (Index block = 0; block == 0 || pattern; ++block) {
      const Id source = open_source(expand_name(name, block), expand_name(path, block),
                                    file_name(dataset), !pattern);
      if (source.empty()) break;
      visit(source, selection);
    }
  }
}

bool has_unmapped_part(hid_t dataset) {
  const Id creation(H5Dget_create_plist(dataset));
  if (check(H5Pget_layout(creation)) != H5D_VIRTUAL) return false;
  Index left = element_count(shape_of(Id(H5Dget_space(dataset))));
  for (size_t i = count_mappings(creation); i-- > 0 && left > 0;) {
    const hssize_t mapped = H5Sget_select_npoints(Id(H5Pget_virtual_vspace(creation, i)));
    if (mapped < 0) return false;  // it is unlimited, and its sources decide the shape
    left -= mapped;
  }
  return left > 0;
}

std::set<Path> check_outside_data(hid_t dataset) {
  std::set<Path> files;
  check_sources(dataset, 0, files);
  return files;
}

}  // namespace ladle::hdf5
