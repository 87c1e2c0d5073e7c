// Copying objects of another file, whole or but for some of their members.

#include <algorithm>

#include "framework/io/formats/hdf5/conventions/conventions.hpp"
#include "framework/io/formats/hdf5/library/driver.hpp"
#include "framework/io/formats/hdf5/library/types.hpp"
#include "framework/io/formats/hdf5/storage/filters.hpp"
#include "framework/io/formats/hdf5/storage/library_storage.hpp"
#include "framework/io/formats/hdf5/storage/outside_data.hpp"
#include "framework/io/output/writer.hpp"

namespace ladle::hdf5 {
namespace {

// The library decodes the chunks of variable-length data to copy them, and crashes if it cannot.
void require_filters(hid_t top) {
  std::vector<std::string> names{"."};
  if (H5Iget_type(top) == H5I_GROUP) names = link_names(top, true);
  for (const std::string& name : names) {
    const Id object = Id::unless_failed(H5Oopen(top, name.c_str(), H5P_DEFAULT));
    if (object.empty() || H5Iget_type(object) != H5I_DATASET) continue;
    const Id type(H5Dget_type(object));
    if (!has_pointers(type) && !has_references(type)) continue;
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

// Where a soft link leads, with no file; or an external link in `holder`, from any folder.
ObjectName target_of(hid_t group, const std::string& name, const H5L_info_t& link,
                     const Path& holder) {
  std::string value(link.u.val_size, '\0');
  check(H5Lget_val(group, name.c_str(), value.data(), value.size(), H5P_DEFAULT));
  if (link.type == H5L_TYPE_SOFT) return {{}, value.substr(0, value.find('\0'))};
  const char* file = nullptr;
  const char* object = nullptr;
  check(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, &object));
  return {holder.parent_path() / file, object};
}

void make_link(const ObjectName& target, hid_t group, const std::string& name, hid_t creation) {
  check(target.file.empty()
            ? H5Lcreate_soft(target.path.c_str(), group, name.c_str(), creation, H5P_DEFAULT)
            : H5Lcreate_external(target.file.c_str(), target.path.c_str(), group, name.c_str(),
                                 creation, H5P_DEFAULT));
}

// A contiguous dataset of the same type, shape and fill value.
Id create_like(hid_t source, hid_t file, const std::string& path, hid_t link_creation,
               hid_t creation) {
  const Id type(H5Tcopy(Id(H5Dget_type(source))));
  const Id theirs(H5Dget_create_plist(source));
  H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
  check(H5Pfill_value_defined(theirs, &fill));
  if (fill == H5D_FILL_VALUE_USER_DEFINED && !has_pointers(type)) {
    std::vector<std::byte> value(H5Tget_size(type));
    check(H5Pget_fill_value(theirs, type, value.data()));
    check(H5Pset_fill_value(creation, type, value.data()));
  }
  return Id(H5Dcreate2(file, path.c_str(), type, make_space(shape_of(Id(H5Dget_space(source)))),
                       link_creation, creation, H5P_DEFAULT));
}

}  // namespace

void Writer::copy_object(const ObjectName& from, const std::string& path, Links links) {
  const Session session(
      fmt::format("copy {}:{} to {}", from.file.string(), from.path, shown_.string()));
  make_room_for(path);
  const Id options(H5Pcreate(H5P_OBJECT_COPY));
  // Where the output may not hold what links lead to, that is copied in their place. Attributes
  // follow one by one, as the library may crash on them: see object_creation().
  const unsigned expand = links == Links::expanded ? H5O_COPY_EXPAND_SOFT_LINK_FLAG : 0;
  check(H5Pset_copy_object(options, expand | H5O_COPY_WITHOUT_ATTR_FLAG));
  Id source = open_source(from);
  if (is_bare_dimension(Attributes(source))) return;
  require_filters(source);
  check(H5Ocopy(source, ".", file_, path.c_str(), options, link_creation_));

  if (H5Iget_type(source) != H5I_GROUP) return complete_copy(from, std::move(source), path);
  complete_copy(from, open_source(from), path);
  const Id copy = open_object(file_, path);
  for (const std::string& member : link_names(copy, true)) {
    H5L_info_t link;
    check(H5Lget_info(copy, member.c_str(), &link, H5P_DEFAULT));
    if (link.type == H5L_TYPE_EXTERNAL) {
      const ObjectName target = target_of(copy, member, link, file_name(source));
      check(H5Ldelete(copy, member.c_str(), H5P_DEFAULT));
      make_link(target, copy, member, link_creation_);
    }
    if (link.type != H5L_TYPE_HARD) continue;
    Id theirs = open_object(source, member);
    if (is_bare_dimension(Attributes(theirs))) {
      check(H5Ldelete(copy, member.c_str(), H5P_DEFAULT));
    } else {
      complete_copy({from.file, Path(from.path) / member}, std::move(theirs), Path(path) / member);
    }
  }
}

void Writer::complete_copy(const ObjectName& name, Id source, const std::string& path) {
  const bool is_dataset = H5Iget_type(source) == H5I_DATASET;
  const bool refers = is_dataset && has_references(Id(H5Dget_type(source)));
  // The library copies only the names of outside data, which from the output lead to nothing, or to
  // sorted rows.
  if (is_dataset && has_outside_data(source)) {
    source = {};
    source = open_dataset(name.file, name.path);
    try {
      check_outside_data(source);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::failed) throw;
      fail("cannot copy {}:{}: {} Or leave it out with `skip`.", name.file.string(), name.path,
           error.what());
    }
    check(H5Ldelete(file_, path.c_str(), H5P_DEFAULT));
    const Id copy =
        create_like(source, file_, path, link_creation_, object_creation(H5P_DATASET_CREATE));
    if (!refers) copy_values(source, copy);
  }
  warn_of_dropped(name, copy_attributes(source, open_object(file_, path)));
  if (!refers) return;
  log_.warn(fmt::format("{}:{} holds object references, which are dropped: its copy's are null.",
                        name.file.string(), name.path));
}

void Writer::copy_all_but(const ObjectName& group, const std::vector<std::string>& left_out) {
  const Session session(
      fmt::format("copy {}:{} to {}", group.file.string(), group.path, shown_.string()));
  const Id from = open_object(open_file(group.file), group.path);
  if (from.empty()) fail("{} holds no {}.", group.file.string(), group.path);
  if (H5Iget_type(from) != H5I_GROUP) return copy_object(group);
  copies_whole_file_ |= group.path == "/";
  const Id to = require_group(group.path);
  take_attributes(group, to);
  for (const std::string& name : link_names(from, false)) {
    const ObjectName member{group.file, Path(group.path) / name};
    // Astropy's header of a table goes where the table does, and PyTables' index is stale.
    const auto is_it = [&](const std::string& path) {
      const Path index = Path(path).replace_filename("_i_" + Path(path).filename().string());
      return path == member.path || path + std::string(astropy_suffix) == member.path ||
             index == member.path;
    };
    const auto is_inside = [&](const std::string& path) {
      return path.starts_with(member.path + "/");
    };
    if (std::any_of(left_out.begin(), left_out.end(), is_it)) continue;
    H5L_info_t link;
    check(H5Lget_info(from, name.c_str(), &link, H5P_DEFAULT));
    if (std::any_of(left_out.begin(), left_out.end(), is_inside) &&
        H5Iget_type(open_object(from, name)) == H5I_GROUP) {
      copy_all_but(member, left_out);
    } else if (link.type == H5L_TYPE_HARD) {
      copy_object(member, member.path, Links::kept);
    } else {
      make_link(target_of(from, name, link, file_name(from)), to, name, link_creation_);
    }
  }
}

}  // namespace ladle::hdf5
