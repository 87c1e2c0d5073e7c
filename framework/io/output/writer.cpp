#include "framework/io/output/writer.hpp"

#include "framework/core/text.hpp"
#include "framework/io/formats/hdf5/conventions/conventions.hpp"
#include "framework/io/formats/hdf5/library/driver.hpp"
#include "framework/io/formats/hdf5/library/types.hpp"
#include "framework/io/formats/hdf5/storage/filters.hpp"

namespace ladle {
namespace hdf5 {
namespace {

constexpr int gzip_level = 4;  // only recorded: readers need no level

constexpr const char* anndata_provenance = "/uns/ladle";

// Past eight attributes, the library would move them out of the object's header. Its releases
// before 2024 crash as they copy an object with a string among those, as h5copy and h5py's copy()
// do.
Id object_creation(hid_t kind) {
  constexpr unsigned most_in_header = 1024;
  Id creation(H5Pcreate(kind));
  check(H5Pset_attr_phase_change(creation, most_in_header, most_in_header));
  return creation;
}

Id dataset_creation() {
  Id creation = object_creation(H5P_DATASET_CREATE);
  check(H5Pset_obj_track_times(creation, false));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  return creation;
}

Id open_source(const ObjectName& name) {
  const Session session(fmt::format("read {}:{}", name.file.string(), name.path));
  Id object = open_object(open_file(name.file), name.path);
  if (object.empty()) fail("{} holds no {}.", name.file.string(), name.path);
  return object;
}

// The library decodes the chunks of variable-length data to copy them, and crashes if it cannot.
void require_filters(hid_t top) {
  std::vector<std::string> names{"."};
  if (H5Iget_type(top) == H5I_GROUP) names = link_names(top, true);
  for (const std::string& name : names) {
    const Id object = Id::unless_failed(H5Oopen(top, name.c_str(), H5P_DEFAULT));
    if (object.empty() || H5Iget_type(object) != H5I_DATASET) continue;
    const Id type(H5Dget_type(object));
    if (!has_variable_strings(type) && check(H5Tdetect_class(type, H5T_VLEN)) == 0 &&
        check(H5Tdetect_class(type, H5T_REFERENCE)) == 0) {
      continue;
    }
    try {
      [[maybe_unused]] const Pipeline with_every_filter{Id(H5Dget_create_plist(object))};
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::failed) throw;
      fail("cannot copy {}:{}: {}", file_name(object),
           text_from([&](char* to, size_t size) { return H5Iget_name(object, to, size); }),
           error.what());
    }
  }
}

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

void Writer::copy_object(const ObjectName& from, const std::string& path, Links links) {
  const Session session(
      fmt::format("copy {}:{} to {}", from.file.string(), from.path, shown_.string()));
  make_room_for(path);
  const Id options(H5Pcreate(H5P_OBJECT_COPY));
  // Where the output may not hold what links lead to, that is copied in their place. Attributes
  // follow one by one, as the library may crash on them: see object_creation().
  const unsigned expand = links == Links::expanded ? H5O_COPY_EXPAND_SOFT_LINK_FLAG : 0;
  check(H5Pset_copy_object(options, expand | H5O_COPY_WITHOUT_ATTR_FLAG));
  const Id source = open_source(from);
  if (is_bare_dimension(Attributes(source))) return;
  require_filters(source);
  check(H5Ocopy(source, ".", file_, path.c_str(), options, link_creation_));

  const Id copy = open_object(file_, path);
  complete_copy(from, source, copy);
  if (H5Iget_type(copy) != H5I_GROUP) return;
  for (const std::string& member : link_names(copy, true)) {
    H5L_info_t link;
    check(H5Lget_info(copy, member.c_str(), &link, H5P_DEFAULT));
    if (link.type != H5L_TYPE_HARD) continue;
    const Id theirs = open_object(source, member);
    if (is_bare_dimension(Attributes(theirs))) {
      check(H5Ldelete(copy, member.c_str(), H5P_DEFAULT));
    } else {
      complete_copy({from.file, from.path + "/" + member}, theirs, open_object(copy, member));
    }
  }
}

void Writer::complete_copy(const ObjectName& name, hid_t source, hid_t copy) {
  warn_of_dropped(name, copy_attributes(source, copy));
  if (H5Iget_type(copy) != H5I_DATASET) return;
  if (check(H5Tdetect_class(Id(H5Dget_type(copy)), H5T_REFERENCE)) == 0) return;
  log_.warn(fmt::format("{}:{} holds object references, which are dropped: its copy's are null.",
                        name.file.string(), name.path));
}

void Writer::set_attribute(const Attribute& attribute) {
  const Session session(task(attribute.object));
  if (hdf5::set_attribute(require_group(attribute.object), attribute.name, attribute.value)) return;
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
