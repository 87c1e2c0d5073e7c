#pragma once

#include <functional>
#include <vector>

#include "framework/core/element_type.hpp"
#include "framework/device/stream.hpp"
#include "framework/io/files/file.hpp"

namespace ladle {

// A block of an n-dimensional array, and the memory that it is to be read into. Every box of every
// layout comes down to a few of these, so a format has only one kind of read to serve.
struct Window {
  struct Axis {
    Range range;       // in the array
    Bytes stride = 0;  // in memory
  };

  std::vector<Axis> axes;
  std::byte* data = nullptr;  // where the block's first element goes
  Bytes element = 0;

  // The part of it that lies in `range` of one axis.
  Window clipped(std::size_t axis, Range range) const;
};

// All of an array of `shape`, in C order at `data`.
Window dense_window(const Shape& shape, Bytes element, std::byte* data);

// Cuts the array into tiles of shape `tile`, and calls visit(origin, part) for each one that the
// window meets, in C order. The part's ranges count from the tile's origin.
void for_each_tile(const Window& window, const Shape& tile,
                   const std::function<void(const Shape&, const Window&)>& visit);

// The largest tile of at most `most` elements that is contiguous in an array of `shape`.
Shape contiguous_tile(const Shape& shape, Index most);

// The place of an element in an array's C order.
Index position_of(const Shape& index, const Shape& shape);

// These fill a window from an array of `shape` that lies in C order in memory, or in a file.
void fill_from_memory(const Window& window, const Shape& shape, const std::byte* array);
void fill_from_file(const Window& window, const Shape& shape, const File& file, Bytes offset);

// Likewise from an array whose axes have these strides, in bytes and of any sign.
void fill_from_strided(const Window& window, const std::vector<Bytes>& strides,
                       const std::byte* array);

// Likewise from an array in C order that only fetch(to, offset, pitch) can read.
void fill_by_lines(const Window& window, const std::vector<Bytes>& strides,
                   const std::function<void(std::byte*, Bytes, Pitch)>& fetch);

}  // namespace ladle
