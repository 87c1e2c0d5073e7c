#include "framework/io/output/writer.hpp"

#include <algorithm>

#include "framework/core/text.hpp"
#include "framework/io/formats/hdf5/conventions/conventions.hpp"
#include "framework/io/formats/hdf5/library/driver.hpp"
#include "framework/io/formats/hdf5/library/types.hpp"

namespace ladle {
namespace hdf5 {
namespace {

constexpr int gzip_level = 4;  // only recorded: readers need no level

constexpr const char* anndata_provenance = "/uns/ladle";

std::string text_attribute(hid_t object, const std::string& name) {
  const auto value = get_attribute(object, name);
  const auto* text = value ? std::get_if<std::string>(&*value) : nullptr;
  return text != nullptr ? *text : "";
}

std::string read_report(hid_t group) {
  const Id dataset = open_object(group, "report");
  if (dataset.empty() || !shape_of(Id(H5Dget_space(dataset))).empty()) return {};
  const Id type = text_type();
  char* text = nullptr;
  check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &text));
  std::string report = text != nullptr ? text : "";
  reclaim(type, make_space({}), &text);
  return report;
}

}  // namespace

Writer::Writer(const std::shared_ptr<const File>& file, Path shown, JobLog& log)
    : shown_(std::move(shown)), log_(log) {
  const Session session("create " + shown_.string());
  file_ = create_file(file, object_creation(H5P_FILE_CREATE));
  link_creation_ = Id(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_char_encoding(link_creation_, H5T_CSET_UTF8));
}

// Past eight attributes, the library would move them out of the object's header. Its releases
// before 2024 crash as they copy an object with a string among those, as h5copy and h5py's copy()
// do.
Id Writer::object_creation(hid_t kind) {
  constexpr unsigned most_in_header = 1024;
  Id creation(H5Pcreate(kind));
  check(H5Pset_attr_phase_change(creation, most_in_header, most_in_header));
  return creation;
}

Id Writer::dataset_creation() {
  Id creation = object_creation(H5P_DATASET_CREATE);
  check(H5Pset_obj_track_times(creation, false));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  return creation;
}

Id Writer::open_source(const ObjectName& name) {
  const Session session(fmt::format("read {}:{}", name.file.string(), name.path));
  Id object = open_object(open_file(name.file), name.path);
  if (object.empty()) fail("{} holds no {}.", name.file.string(), name.path);
  return object;
}

std::string Writer::task(const std::string& path) const {
  return fmt::format("write {}:{}", shown_.string(), path);
}

Range Writer::create_contiguous(const DatasetSpec& dataset) {
  const Session session(task(dataset.path));
  const Id creation = dataset_creation();
  check(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
  const Id created = create_dataset(dataset, make_space(dataset.shape), creation);
  if (dataset.bytes() == 0) return {};
  const Bytes offset = check(static_cast<Bytes>(H5Dget_offset(created)));
  return {offset, checked_add(offset, dataset.bytes())};
}

Id Writer::create_growing(const DatasetSpec& dataset, const Chunking& chunking) {
  LADLE_ASSERT(!dataset.shape.empty() && chunking.rows > 0);
  const Session session(task(dataset.path));
  auto extent = to_sizes(dataset.shape);
  auto most = extent;
  auto chunk = extent;
  extent[0] = 0;
  chunk[0] = chunking.rows;
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    if (extent[axis] == 0) most[axis] = H5S_UNLIMITED;
    if (chunk[axis] == 0) chunk[axis] = 1;
  }
  const int axes = checked_int(std::ssize(extent));
  const Id creation = dataset_creation();
  check(H5Pset_chunk(creation, axes, chunk.data()));
  if (chunking.gzip) {
    check(H5Pset_shuffle(creation));
    check(H5Pset_deflate(creation, gzip_level));
  }
  return create_dataset(dataset, Id(H5Screate_simple(axes, extent.data(), most.data())), creation);
}

Id Writer::create_dataset(const DatasetSpec& dataset, hid_t space, hid_t creation) {
  take_groups(dataset.attributes_from, dataset.path);
  make_room_for(dataset.path);
  prepare_meaning(creation, dataset.type);
  Id created(H5Dcreate2(file_, dataset.path.c_str(), to_hdf5(dataset.type), space, link_creation_,
                        creation, H5P_DEFAULT));
  if (!dataset.attributes_from.empty())
    inherit(dataset, open_source(dataset.attributes_from), created);
  write_meaning(file_, created, dataset);
  const Path path = dataset.path;
  written_[path.parent_path()][path.filename()] = dataset.type;
  return created;
}

void Writer::create_group(const std::string& path, const ObjectName& attributes_from) {
  const Session session(task(path));
  take_attributes(attributes_from, require_group(path));
}

void Writer::set_attribute(const Attribute& attribute) {
  const Session session(task(attribute.object));
  const Id object = require_group(attribute.object);
  const auto* const counts = std::get_if<std::vector<std::int64_t>>(&attribute.value);
  const std::vector<long double> old = Attributes(object).numbers(attribute.name);
  if (attribute.counts_rows && counts != nullptr && counts->size() < old.size() &&
      std::any_of(old.begin() + std::ssize(*counts), old.end(), std::identity())) {
    log_.warn(
        fmt::format("the attribute {} of {} had {} counts, and loses some that were not 0. "
                    "Give its `rows` a path for each.",
                    attribute.name, attribute.object, old.size()));
  }
  if (hdf5::set_attribute(object, attribute.name, attribute.value)) return;
  log_.warn(fmt::format("the attribute {} of {} changes its type, which cannot hold its new value.",
                        attribute.name, attribute.object));
}

void Writer::close(const Provenance& provenance) {
  const Session session("write " + shown_.string());
  complete_tables();
  const bool has_extras = !open_object(file_, "/ladle").empty();  // which jobs look for there
  {
    const Id group = require_group("/ladle");
    hdf5::set_attribute(group, "format_version", std::int64_t{output_format_version});
    hdf5::set_attribute(group, "group", provenance.group);
    hdf5::set_attribute(group, "fingerprint", provenance.fingerprint);
    if (!provenance.inputs.empty()) hdf5::set_attribute(group, "inputs", provenance.inputs);
    make_room_for("/ladle/report");
    const Id type = text_type();
    const Id report(
        H5Dcreate2(group, "report", type, make_space({}), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    const char* const text = provenance.report.c_str();
    check(H5Dwrite(report, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &text));
  }
  if (copies_whole_file_ && !has_extras && lower_case(shown_.extension().string()) == ".h5ad") {
    move_into_anndata(file_, "/ladle", anndata_provenance);
  }
  check(H5Fclose(file_.release()));
}

// Whatever object is at `path`, or a new group.
Id Writer::require_group(const std::string& path) {
  Id object = open_object(file_, path);
  if (!object.empty()) return object;
  require_group(Path(path).parent_path());
  return Id(H5Gcreate2(file_, path.c_str(), link_creation_, object_creation(H5P_GROUP_CREATE),
                       H5P_DEFAULT));
}

// Creates the groups on the way to `path`, and fails if something is there already.
void Writer::make_room_for(const std::string& path) {
  if (!open_object(file_, path).empty()) {
    fail("{} would hold two objects named {}. Choose another output group, or copy less.",
         shown_.string(), path);
  }
  require_group(Path(path).parent_path());
}

void Writer::take_attributes(const ObjectName& from, hid_t to) {
  if (!from.empty()) warn_of_dropped(from, copy_attributes(open_source(from), to));
}

void Writer::warn_of_dropped(const ObjectName& owner, const std::vector<std::string>& names) {
  if (names.empty()) return;
  log_.warn(fmt::format("{}:{} has attributes that hold object references, which are dropped: {}.",
                        owner.file.string(), owner.path, list_some(names)));
}

}  // namespace hdf5

std::optional<Provenance> read_provenance(const Path& file) try {
  using namespace hdf5;
  if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) return {};
  const Session session("read " + file.string());
  const Id opened = open_file(file);
  Id group = open_object(opened, "/ladle");
  if (group.empty()) group = open_object(opened, anndata_provenance);
  if (group.empty() || !get_attribute(group, "format_version")) return std::nullopt;
  return Provenance{text_attribute(group, "group"), text_attribute(group, "fingerprint"),
                    read_report(group), text_attribute(group, "inputs")};
} catch (const hdf5::LibraryError&) {
  return std::nullopt;  // not HDF5, or damaged. A failing disk is an error.
}

}  // namespace ladle
