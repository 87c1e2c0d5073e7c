#pragma once

#include <set>

#include "framework/io/file.hpp"
#include "framework/io/hdf5/library.hpp"

namespace ladle::hdf5 {

// The library reads a virtual dataset's missing or short sources as fill values, and says nothing.
// This fails on them. It needs a Session.
// Returns their files.
std::set<Path> check_virtual_sources(hid_t dataset);

}  // namespace ladle::hdf5
