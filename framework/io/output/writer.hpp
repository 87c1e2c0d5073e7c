#pragma once

#include <map>
#include <memory>

#include "framework/io/formats/hdf5/library/library.hpp"
#include "framework/io/output/provenance.hpp"
#include "framework/io/output/sink.hpp"

namespace ladle::hdf5 {

// The root rank's view of an output: all of it that goes through the library.
class Writer {
 public:
  // `shown` is the name that errors call the file.
  Writer(const std::shared_ptr<const File>& file, Path shown, JobLog& log);

  // Allocates a contiguous dataset, without writing to it, and gives its place in the file.
  Range create_contiguous(const DatasetSpec& dataset);
  Id create_growing(const DatasetSpec& dataset, const Chunking& chunking);
  void create_group(const std::string& path, const ObjectName& attributes_from);
  void copy_object(const ObjectName& from) { copy_object(from, from.path); }
  void copy_all_but(const ObjectName& group, const std::vector<std::string>& left_out);
  void set_attribute(const Attribute& attribute);

  // Adds /ladle. No dataset may still be open.
  void close(const Provenance& provenance);

  // What a Session that writes `path` is for.
  std::string task(const std::string& path) const;

 private:
  enum class Links { expanded, kept };  // soft ones

  static Id object_creation(hid_t kind);
  static Id dataset_creation();
  static Id open_source(const ObjectName& name);
  Id create_dataset(const DatasetSpec& dataset, hid_t space, hid_t creation);
  void copy_object(const ObjectName& from, const std::string& path, Links links = Links::expanded);
  void inherit(const DatasetSpec& dataset, hid_t source, hid_t created);
  void take_groups(const ObjectName& from, const Path& path);
  void take_labels(const DatasetSpec& dataset);
  void take_astropy_header(const DatasetSpec& dataset);
  void name_type_for_netcdf(const DatasetSpec& dataset, hid_t source);
  void complete_tables();
  Id require_group(const std::string& path);
  void make_room_for(const std::string& path);
  void complete_copy(const ObjectName& name, Id source, const std::string& path);
  void take_attributes(const ObjectName& from, hid_t to);
  void warn_of_dropped(const ObjectName& owner, const std::vector<std::string>& names);

  Path shown_;
  JobLog& log_;
  Id file_;
  Id link_creation_;
  bool copies_whole_file_ = false;
  std::map<std::string, std::map<std::string, ElementType>> written_;  // by group and name
};

}  // namespace ladle::hdf5
