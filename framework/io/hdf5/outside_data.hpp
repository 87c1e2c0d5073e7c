#pragma once

#include <set>

#include "framework/io/file.hpp"
#include "framework/io/hdf5/library.hpp"

namespace ladle::hdf5 {

// The other files that hold a dataset's data: a virtual one's sources, and external storage.
// Fails on one that is missing or too short, for which the library would give fill values and say
// nothing. Needs a Session.
std::set<Path> check_outside_data(hid_t dataset);

}  // namespace ladle::hdf5
