#include "framework/io/formats/hdf5/storage/chunked_storage.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "framework/io/array/decode_cache.hpp"

namespace ladle::hdf5 {
namespace {

// A chunk too large for the cache is decoded once for each slice of it, into at most this many.
constexpr Index most_slices = 64;
constexpr Bytes smallest_slice = 32 * KiB;
constexpr int largest_kept_block = 2 * MiB;

// The whole pages of it take no memory until they are next written.
void release_pages(HostBytes memory) {
  if (memory.size() < 256 * KiB) return;  // they would cost more time than they are worth
  const Bytes page = sysconf(_SC_PAGESIZE);
  const auto address = static_cast<Bytes>(reinterpret_cast<std::uintptr_t>(memory.data()));
  const HostBytes pages = memory.from(round_up(address, page) - address);
  madvise(pages.data(), round_down(pages.size(), page), MADV_DONTNEED);
}

// Left to itself, malloc keeps freed blocks of up to 32 MiB for each thread, outside any budget.
void return_freed_blocks() {
  [[maybe_unused]] static const int once = mallopt(M_MMAP_THRESHOLD, largest_kept_block);
}

class ChunkedStorage final : public Storage {
 public:
  ChunkedStorage(DatasetInfo dataset, ChunkLayout layout)
      : library_(std::move(dataset)),
        layout_(std::move(layout)),
        shape_(library_.info().shape),
        element_(library_.info().element),
        chunk_bytes_(checked_multiply(element_count(layout_.chunk), element_)) {}

  DecodeNeed decode_need(int threads) const override {
    if (layout_.pipeline.empty()) return {};
    const Bytes whole = DecodeCache::room_for(tile_bytes(), work_bytes());
    // Reads along the first axis come back to each chunk in a band of them, and may straddle two.
    Index band = 1;
    for (std::size_t axis = 1; axis < shape_.size(); ++axis) band *= chunks_along(axis);
    const Index kept = std::min(band * chunks_along(0), 2 * band + threads);
    const Index decoding = layout_.by_library ? 1 : std::min<Index>(threads, kept);
    return {std::min(whole, least_for_slices().value_or(whole)),
            checked_multiply(kept, DecodeCache::room_for(tile_bytes(), 0)) +
                decoding * DecodeCache::room_for(0, work_bytes()),
            checked_multiply(band, DecodeCache::room_for(tile_bytes(), 0)),
            layout_.pipeline.byte_seconds(), layout_.by_library};
  }

  void read(const Window& window, ReadContext& context) const override {
    for_each_tile(window, layout_.chunk, [&](const Shape& origin, const Window& part) {
      if (layout_.pipeline.empty()) {
        read_plain(origin, part, context);
      } else {
        read_filtered(origin, part, context);
      }
    });
  }

 private:
  Index chunks_along(std::size_t axis) const { return ceil_div(shape_[axis], layout_.chunk[axis]); }

  Bytes tile_bytes() const {
    return layout_.by_library ? chunk_bytes_ : Pipeline::buffer_bytes(chunk_bytes_);
  }

  // The library allocates its own buffers, so as much of the cache is set aside for them. It has
  // two as it decodes, but only one by the time that it fills the tile, so the tile stands for the
  // other.
  Bytes work_bytes() const {
    if (!layout_.by_library) return tile_bytes();
    return library_.info().converted ? 2 * stored_bytes() : stored_bytes();
  }

  Bytes stored_bytes() const { return element_count(layout_.chunk) * layout_.stored_element; }
  Bytes slice_work_bytes() const { return layout_.by_library ? 2 * stored_bytes() : 0; }

  std::optional<Bytes> least_for_slices() const {
    if (!layout_.by_library && !layout_.pipeline.can_stream()) return std::nullopt;
    const Bytes slice = std::max({chunk_bytes_ / most_slices, smallest_slice, element_});
    return DecodeCache::room_for(slice, slice_work_bytes());
  }

  void read_plain(const Shape& origin, const Window& part, ReadContext& context) const {
    if (const auto stored = locate(origin, context)) {
      const auto file = context.files().file(layout_.file);
      return fill_from_file(part, layout_.chunk, *file, stored->extent.begin);
    }
    read_by_library(origin, part, context);
  }

  void read_filtered(const Shape& origin, const Window& part, ReadContext& context) const {
    DecodeCache& cache = context.cache();
    const bool whole = cache.fits(tile_bytes(), work_bytes());
    const Shape slice = whole ? layout_.chunk : slice_shape(cache.capacity());
    const Bytes slice_bytes = element_count(slice) * element_;
    for_each_tile(part, slice, [&](const Shape& within, const Window& piece) {
      Shape corner = origin;
      for (std::size_t axis = 0; axis < corner.size(); ++axis) corner[axis] += within[axis];
      const auto decode = [&](HostBytes tile, HostBytes work) {
        const auto stored = locate(origin, context);
        if (layout_.by_library && stored_bytes() > largest_kept_block) return_freed_blocks();
        if (stored && layout_.by_library && whole && library_.info().string_bytes == 0) {
          release_pages(tile);
          release_pages(work);
          return library_.read_chunk(origin, layout_.chunk, tile, context);
        }
        if (!stored || layout_.by_library) {
          return read_by_library(corner, slice_window(slice, within, tile), context);
        }
        const auto file = context.files().file(layout_.file);
        const Bytes offset = position_of(within, layout_.chunk) * element_;
        const bool sound = whole ? layout_.pipeline.decode(*file, *stored, chunk_bytes_, tile, work)
                                 : layout_.pipeline.stream(*file, *stored, chunk_bytes_, offset,
                                                           tile.first(slice_size(slice, within)));
        if (!sound) {
          fail("{} has a corrupt chunk at {}. Copy or write the file again.", library_.info().where,
               format_shape(origin));
        }
      };
      cache.with_tile({id_, position_of(corner, shape_)}, whole ? tile_bytes() : slice_bytes,
                      whole ? work_bytes() : slice_work_bytes(), decode,
                      [&](ConstHostBytes tile) { fill_from_memory(piece, slice, tile.data()); });
    });
  }

  // Half of the cache, so that threads on both sides of a slice's edge do not evict each other's.
  Shape slice_shape(Bytes capacity) const {
    const auto least = least_for_slices();
    LADLE_ASSERT(least.has_value() && capacity >= *least);
    const Bytes work = DecodeCache::room_for(0, slice_work_bytes());
    const Bytes bytes = std::max(*least - work, round_down((capacity - work) / 2, KiB));
    return contiguous_tile(layout_.chunk, bytes / element_);
  }

  // The last slice along an axis may reach past the chunk.
  Window slice_window(const Shape& slice, const Shape& within, HostBytes tile) const {
    Window window = dense_window(slice, element_, tile.data());
    for (std::size_t axis = 0; axis < slice.size(); ++axis) {
      window = window.clipped(axis, {0, layout_.chunk[axis] - within[axis]});
    }
    return window;
  }

  Bytes slice_size(const Shape& slice, const Shape& within) const {
    Bytes size = element_;
    for (const auto& axis : slice_window(slice, within, {}).axes) size *= axis.range.size();
    return size;
  }

  // Also for chunks that were never written, whose fill value the library knows.
  void read_by_library(const Shape& origin, Window part, ReadContext& context) const {
    for (std::size_t axis = 0; axis < origin.size(); ++axis) {
      Range& range = part.axes[axis].range;
      range = {origin[axis] + range.begin, std::min(origin[axis] + range.end, shape_[axis])};
    }
    library_.read(part, context);
  }

  std::optional<StoredChunk> locate(const Shape& origin, ReadContext& context) const {
    const auto dataset = library_.dataset(context);
    const Session session;
    const auto stored = locate_chunk(*dataset, origin);
    if (!stored) library_.warn_of_fill(*dataset, "chunks that were never written", context);
    return stored;
  }

  LibraryStorage library_;
  ChunkLayout layout_;
  Shape shape_;
  Bytes element_;
  Bytes chunk_bytes_;
  std::uint64_t id_ = unique_id();
};

}  // namespace

StoragePtr chunked_storage(DatasetInfo dataset, ChunkLayout layout) {
  if (layout.by_library && layout.pipeline.empty()) {
    return std::make_shared<LibraryStorage>(std::move(dataset));
  }
  return std::make_shared<ChunkedStorage>(std::move(dataset), std::move(layout));
}

}  // namespace ladle::hdf5
