#pragma once

#include <vector>

#include "framework/device/address.hpp"
#include "framework/io/array/entry.hpp"
#include "framework/io/array/storage.hpp"

namespace ladle {

// What a source stands for in place of a file: memory that the caller holds while the job runs.
struct HeldArrays {
  std::vector<FoundArray> arrays;
  bool is_table = false;  // of named columns; otherwise there is one array
};

// Strides are in bytes. On the host they may be anything; on a GPU the array must be dense, in C's
// order or in Fortran's.
FoundArray held_array(ArrayInfo info, StoredType type, Address address, std::vector<Bytes> strides);

Entry open_held(const Source& source);

// Those rows of the array, if it is held densely in that layout, as its type says, where the device
// can read it. Otherwise nothing. In column-major order, they must be all of its rows.
ConstDeviceBytes rows_on_device(const Array& array, Range rows, Layout layout,
                                const Device& device);

bool is_held_on_gpu(const Array& array);

}  // namespace ladle
