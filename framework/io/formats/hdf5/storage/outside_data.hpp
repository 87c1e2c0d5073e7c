#pragma once

#include <functional>
#include <set>
#include <vector>

#include "framework/io/files/file.hpp"
#include "framework/io/formats/hdf5/library/library.hpp"

namespace ladle::hdf5 {

// The other files that hold a dataset's data: a virtual one's sources, and external storage.
// Fails on one that is missing or too short, for which the library would give fill values and say
// nothing. Needs a Session.
std::set<Path> check_outside_data(hid_t dataset);

bool has_outside_data(hid_t dataset);

struct ExternalPart {
  Path file;
  Range extent;
};

// The raw files of a dataset with external storage. Needs a Session, as do those below.
std::vector<ExternalPart> external_parts(hid_t dataset);

// Calls visit(source dataset, the selection in it) for each source of a virtual dataset.
void for_each_virtual_source(hid_t dataset, const std::function<void(hid_t, hid_t)>& visit);

// Whether it is virtual, and its mappings leave out some of its elements.
bool has_unmapped_part(hid_t dataset);

}  // namespace ladle::hdf5
