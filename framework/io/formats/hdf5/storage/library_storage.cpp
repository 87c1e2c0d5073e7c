#include "framework/io/formats/hdf5/storage/library_storage.hpp"

#include <algorithm>
#include <cstring>

#include "framework/core/stop.hpp"
#include "framework/io/formats/hdf5/library/driver.hpp"
#include "framework/io/formats/hdf5/library/types.hpp"
#include "framework/io/formats/hdf5/storage/outside_data.hpp"

namespace ladle::hdf5 {
namespace {

// The Session's one buffer, and the strings that the library allocates, stay about this small.
constexpr Bytes block_bytes = 256 * KiB;
constexpr Bytes allocation_bytes = 32;

void select(hid_t space, const Shape& origin, const Shape& extent) {
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, to_sizes(origin).data(), nullptr,
                            to_sizes(extent).data(), nullptr));
}

// Reads blocks of a dataset densely, in C order, as `type`.
class BlockReader {
 public:
  BlockReader(hid_t dataset, const DatasetInfo& info)
      : dataset_(dataset), info_(info), space_(H5Dget_space(dataset)) {
    const Shape inner(info.shape.begin() + static_cast<Index>(info.space_axes), info.shape.end());
    type_ = Id(H5Dget_type(dataset));
    if (!info.converted) return;
    Shape ignored;
    const Id element = innermost_type(type_, ignored);
    as_read_ = converted_type(element, 0);
    as_held_ = converted_type(element, std::max<Bytes>(info.string_bytes, 1));
    type_ = to_hdf5(as_read_);
    if (!inner.empty()) type_ = Id(H5Tarray_create2(type_, inner.size(), to_sizes(inner).data()));
  }

  // A block takes all of an element that is an array.
  Shape block_shape(const Shape& extent) const {
    Shape block = info_.shape;
    std::fill_n(block.begin(), info_.space_axes, 1);
    const Bytes bytes =
        element_count(block) * (info_.element + (has_strings() ? allocation_bytes : 0));
    const Shape outer =
        contiguous_tile({extent.begin(), extent.begin() + static_cast<Index>(info_.space_axes)},
                        block_bytes / bytes);
    std::copy(outer.begin(), outer.end(), block.begin());
    return block;
  }

  void read(const Shape& origin, const Shape& extent, std::byte* to) const {
    // The library skips padding, and what was never written if the dataset is never to be filled.
    std::fill_n(to, element_count(extent) * info_.element, std::byte{0});
    if (!has_strings()) return read_as_is(origin, extent, to, [] {});
    visit_parts(origin, extent, [&](Bytes at, const char* part, Bytes size, Bytes room) {
      if (size > room) fail("{} changed while the job ran. Run it again.", info_.where);
      std::memcpy(to + at, part, size);
    });
  }

  // Less what reaches past the dataset's edges.
  void read_chunk(const Shape& origin, Shape chunk, std::byte* to) const {
    chunk.resize(info_.space_axes);
    Shape extent = chunk;
    for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
      extent[axis] = std::min(chunk[axis], info_.shape[axis] - origin[axis]);
    }
    const Id memory = make_space(chunk);
    select(memory, Shape(chunk.size()), extent);
    select(space_, origin, extent);
    check(H5Dread(dataset_, type_, memory, space_, H5P_DEFAULT, to));
  }

  // Calls visit(offset, part, its size, its room) for each string and other value in a block.
  template <class Visit>
  void visit_parts(const Shape& origin, const Shape& extent, const Visit& visit) const {
    const Index count = element_count(extent);
    std::vector<char> read(count * as_read_.size);
    read_as_is(origin, extent, read.data(),
               [&] { walk(as_read_, as_held_, count, read.data(), 0, visit); });
  }

 private:
  bool has_strings() const { return info_.string_bytes > 0; }

  template <class Use>
  void read_as_is(const Shape& origin, Shape extent, void* to, const Use& use) const {
    stop_if_requested();
    extent.resize(info_.space_axes);
    if (!extent.empty()) select(space_, origin, extent);
    const Id memory = make_space(extent);
    check(H5Dread(dataset_, type_, memory, space_, H5P_DEFAULT, to));
    use();
    if (has_strings()) reclaim(type_, memory, to);
  }

  template <class Visit>
  static void walk(const ElementType& read, const ElementType& held, Index count, const char* from,
                   Bytes at, const Visit& visit) {
    for (Index i = 0; i < count; ++i, from += read.size, at += held.size) {
      if (read.kind != held.kind) {
        const char* text = nullptr;
        std::memcpy(&text, from, sizeof text);
        if (text != nullptr) visit(at, text, static_cast<Bytes>(std::strlen(text)), held.size);
      } else if (held.fields.empty()) {
        visit(at, from, held.size, held.size);
      }
      for (std::size_t f = 0; f < held.fields.size(); ++f) {
        walk(read.fields[f].type, held.fields[f].type, element_count(held.fields[f].shape),
             from + read.fields[f].offset, at + held.fields[f].offset, visit);
      }
    }
  }

  hid_t dataset_;
  const DatasetInfo& info_;
  Id space_;
  Id type_;
  ElementType as_read_;  // with pointers for strings
  ElementType as_held_;
};

bool is_dense(const Window& window) {
  Bytes stride = window.element;
  for (auto axis = window.axes.rbegin(); axis != window.axes.rend(); ++axis) {
    if (axis->range.size() > 1 && axis->stride != stride) return false;
    stride *= axis->range.size();
  }
  return true;
}

// Calls visit(origin, extent, part) for blocks of at most `block` that cover the window exactly,
// but for taking whole elements.
template <class Visit>
void for_each_block(Window window, const DatasetInfo& info, const Shape& block,
                    const Visit& visit) {
  Shape start(block.size());
  for (std::size_t axis = 0; axis < info.space_axes; ++axis) {
    Range& range = window.axes[axis].range;
    start[axis] = range.begin;
    range = {0, range.size()};
  }
  for_each_tile(window, block, [&](Shape origin, const Window& part) {
    Shape extent = block;
    for (std::size_t axis = 0; axis < info.space_axes; ++axis) {
      origin[axis] += start[axis];
      extent[axis] = part.axes[axis].range.size();
    }
    visit(origin, extent, part);
  });
}

}  // namespace

std::shared_ptr<const Id> LibraryStorage::dataset(ReadContext& context) const {
  return context.files().handle<Id>(id_, [&] {
    info_.file.check_unchanged();
    const Session session("open " + info_.where);
    Id opened = open_dataset(info_.file.path(), info_.path);
    if (has_unmapped_part(opened)) warn_of_fill(opened, "parts that no source fills", context);
    return opened;
  });
}

void LibraryStorage::warn_of_fill(hid_t dataset, const char* parts, ReadContext& context) const {
  const Id creation(H5Dget_create_plist(dataset));
  H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
  H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
  check(H5Pfill_value_defined(creation, &fill));
  check(H5Pget_fill_time(creation, &time));
  if (fill == H5D_FILL_VALUE_USER_DEFINED && time != H5D_FILL_TIME_NEVER) return;
  context.log().warn(fmt::format(
      "{} has {}, and they read as zeros. If that is meant, give the dataset a fill value.",
      info_.where, parts));
}

void LibraryStorage::read(const Window& window, ReadContext& context) const {
  const auto opened = dataset(context);
  const Session session("read " + info_.where);
  const BlockReader reader(*opened, info_);
  Shape origin;
  Shape extent;
  for (const Window::Axis& axis : window.axes) {
    origin.push_back(axis.range.begin);
    extent.push_back(axis.range.size());
  }
  if (info_.string_bytes == 0 && info_.space_axes == extent.size() && is_dense(window)) {
    return reader.read(origin, extent, window.data);
  }
  const Shape block = reader.block_shape(extent);
  std::vector<std::byte> buffer(element_count(block) * info_.element);
  for_each_block(window, info_, block, [&](const Shape& at, const Shape& size, const Window& part) {
    reader.read(at, size, buffer.data());
    fill_from_memory(part, size, buffer.data());
  });
}

void LibraryStorage::read_chunk(const Shape& origin, const Shape& chunk, HostBytes to,
                                ReadContext& context) const {
  stop_if_requested();
  const auto opened = dataset(context);
  const Session session(
      fmt::format("read the chunk at {} of {}", format_shape(origin), info_.where));
  if (info_.converted) std::fill(to.begin(), to.end(), std::byte{0});  // the library skips padding
  BlockReader(*opened, info_).read_chunk(origin, chunk, to.data());
}

TextSizes measure_text(hid_t dataset, const DatasetInfo& info) {
  const BlockReader reader(dataset, info);
  const Shape block = reader.block_shape(info.shape);
  // One that was never written is all one value, however large it is.
  const bool blank = H5Dget_storage_size(dataset) == 0 &&
                     H5Pget_layout(Id(H5Dget_create_plist(dataset))) != H5D_VIRTUAL;
  TextSizes sizes;
  const auto measure = [&](Bytes, const char*, Bytes size, Bytes room) {
    if (size > room) sizes.longest = std::max(sizes.longest, size);
    sizes.unpadded += size;
  };
  if (element_count(info.shape) == 0) return sizes;
  for_each_block(dense_window(blank ? block : info.shape, 0, nullptr), info, block,
                 [&](const Shape& at, const Shape& size, const Window&) {
                   reader.visit_parts(at, size, measure);
                 });
  return sizes;
}

Id open_dataset(const Path& file, const std::string& path) {
  const Id access(H5Pcreate(H5P_DATASET_ACCESS));
  check(H5Pset_efile_prefix(access, "${ORIGIN}"));
  return Id(H5Dopen2(open_file(file), path.c_str(), access));
}

void copy_values(hid_t from, hid_t to) {
  const Id type(H5Dget_type(from));
  const Shape shape = shape_of(Id(H5Dget_space(from)));
  if (element_count(shape) == 0) return;
  const Id space = make_space(shape);
  const auto element = static_cast<Bytes>(H5Tget_size(type));
  const Shape block = contiguous_tile(shape, block_bytes / element);
  for_each_tile(dense_window(shape, 0, nullptr), block, [&](const Shape& at, const Window& part) {
    stop_if_requested();
    Shape extent;
    for (const Window::Axis& axis : part.axes) extent.push_back(axis.range.size());
    if (!extent.empty()) select(space, at, extent);
    const Id memory = make_space(extent);
    std::vector<std::byte> values(element_count(extent) * element);
    check(H5Dread(from, type, memory, space, H5P_DEFAULT, values.data()));
    const herr_t status = H5Dwrite(to, type, memory, space, H5P_DEFAULT, values.data());
    if (has_pointers(type)) reclaim(type, memory, values.data());
    check(status);
  });
}

}  // namespace ladle::hdf5
