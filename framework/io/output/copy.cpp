// Copying all of a group but some of its objects.

#include <algorithm>

#include "framework/io/formats/hdf5/conventions/conventions.hpp"
#include "framework/io/formats/hdf5/library/driver.hpp"
#include "framework/io/output/writer.hpp"

namespace ladle::hdf5 {
namespace {

// Makes the same soft or external link in `to`.
void copy_link(hid_t from, const std::string& name, const H5L_info_t& link, hid_t to,
               hid_t creation) {
  std::string value(link.u.val_size, '\0');
  check(H5Lget_val(from, name.c_str(), value.data(), value.size(), H5P_DEFAULT));
  if (link.type == H5L_TYPE_SOFT) {
    check(H5Lcreate_soft(value.c_str(), to, name.c_str(), creation, H5P_DEFAULT));
    return;
  }
  const char* file = nullptr;
  const char* object = nullptr;
  check(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, &object));
  // The output may lie in another folder.
  const Path beside = Path(file_name(from)).parent_path() / file;
  check(H5Lcreate_external(beside.c_str(), object, to, name.c_str(), creation, H5P_DEFAULT));
}

}  // namespace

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
      copy_link(from, name, link, to, link_creation_);
    }
  }
}

}  // namespace ladle::hdf5
