#include "framework/io/formats/hdf5/storage/filters.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "framework/io/files/inflater.hpp"
#include "framework/io/formats/hdf5/storage/lzf.hpp"
#include "framework/io/formats/hdf5/storage/plugins.hpp"
#include "framework/io/formats/hdf5/storage/shuffle.hpp"

namespace ladle::hdf5 {
namespace {

constexpr Bytes checksum_bytes = 4;

class Fletcher32 {
 public:
  // Only the last part may be of odd size.
  void add(ConstHostBytes part) {
    for (Bytes first = 0; first < part.size(); first += MiB) {
      const Bytes last = std::min(part.size(), first + MiB);
      for (Bytes at = first; at < last; at += 2) {
        sum_ += std::to_integer<unsigned>(part[at]) << 8;
        if (at + 1 < last) sum_ += std::to_integer<unsigned>(part[at + 1]);
        sum_of_sums_ += sum_;
      }
      sum_ = fold(sum_);
      sum_of_sums_ = fold(sum_of_sums_);
    }
  }

  bool matches(const std::byte* stored) const {
    std::uint32_t expected = 0;
    std::memcpy(&expected, stored, sizeof expected);
    const auto sum = static_cast<std::uint32_t>(sum_of_sums_ << 16 | sum_);
    // Releases before 1.6.3 swapped the bytes of each half.
    return expected == sum || expected == ((sum & 0xff00ff00) >> 8 | (sum & 0x00ff00ff) << 8);
  }

 private:
  static std::uint64_t fold(std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; }

  std::uint64_t sum_ = 0;
  std::uint64_t sum_of_sums_ = 0;
};

std::optional<HostBytes> inflate(ConstHostBytes from, HostBytes to) {
  using Owner = std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>;
  thread_local Owner inflater(nullptr, libdeflate_free_decompressor);
  if (!inflater) inflater.reset(libdeflate_alloc_decompressor());
  if (!inflater) throw std::bad_alloc();
  size_t size = 0;
  const auto result = libdeflate_zlib_decompress(inflater.get(), from.data(), from.size(),
                                                 to.data(), to.size(), &size);
  if (result != LIBDEFLATE_SUCCESS) return std::nullopt;
  return to.first(static_cast<Bytes>(size));
}

bool checksum_holds(const File& file, Range extent) {
  std::array<std::byte, 16 * KiB> buffer;
  Fletcher32 sum;
  const Bytes end = extent.end - checksum_bytes;
  for (Bytes at = extent.begin; at < end; at += std::ssize(buffer)) {
    const HostBytes part(buffer.data(), std::min(std::ssize(buffer), end - at));
    file.read(at, part);
    sum.add(part);
  }
  file.read(end, {buffer.data(), checksum_bytes});
  return extent.size() >= checksum_bytes && sum.matches(buffer.data());
}

// `piece` is the part from `at` on of a shuffled message of `total` bytes. Puts those of its bytes
// that belong to the unshuffled message's part from `offset` on into `to`.
void unshuffle_piece(ConstHostBytes piece, Bytes at, Bytes total, Bytes element, Bytes offset,
                     HostBytes to) {
  const Index count = total / element;
  const Range held{at, at + piece.size()};
  const Range wanted{offset, offset + to.size()};
  for (Bytes byte = 0; byte < element; ++byte) {
    const Bytes plane = byte * count;
    const Range part =
        intersect(held, {plane + ceil_div(wanted.begin - byte, element),
                         plane + std::min(count, ceil_div(wanted.end - byte, element))});
    for (Bytes i = part.begin; i < part.end; ++i) {
      to[(i - plane) * element + byte - offset] = piece[i - at];
    }
  }
  const Range rest = intersect(intersect(held, wanted), {count * element, total});
  for (Bytes i = rest.begin; i < rest.end; ++i) to[i - offset] = piece[i - at];
}

}  // namespace

Pipeline::Pipeline(hid_t creation) {
  for (int i = 0; i < check(H5Pget_nfilters(creation)); ++i) {
    std::array<char, 64> name{};
    unsigned first_value = 0;
    size_t values = 1;
    const H5Z_filter_t id = check(H5Pget_filter2(creation, i, nullptr, &values, &first_value,
                                                 name.size() - 1, name.data(), nullptr));
    require_filter(id, name.data());
    filters_.push_back({id, std::max<Bytes>(first_value, 1)});
  }
}

bool Pipeline::can_decode() const {
  return std::all_of(filters_.begin(), filters_.end(), [](Filter filter) {
    return filter.id == H5Z_FILTER_DEFLATE || filter.id == H5Z_FILTER_SHUFFLE ||
           filter.id == H5Z_FILTER_FLETCHER32 || filter.id == lzf_filter;
  });
}

double Pipeline::byte_seconds() const {
  double seconds = 0;
  for (const Filter filter : filters_) {
    const bool goes_bit_by_bit = filter.id == H5Z_FILTER_SCALEOFFSET ||
                                 filter.id == H5Z_FILTER_NBIT || filter.id == H5Z_FILTER_SZIP;
    const bool is_light = filter.id == H5Z_FILTER_SHUFFLE || filter.id == H5Z_FILTER_FLETCHER32;
    seconds += goes_bit_by_bit ? 8e-9 : is_light ? 3e-10 : 1.5e-9;
  }
  return seconds;
}

// h5py puts the checksum last, and netCDF first.
bool Pipeline::can_stream() const {
  auto next = filters_.begin();
  const auto skip = [&](H5Z_filter_t id) {
    return next != filters_.end() && next->id == id && (++next, true);
  };
  skip(H5Z_FILTER_FLETCHER32);
  skip(H5Z_FILTER_SHUFFLE);
  const bool deflated = skip(H5Z_FILTER_DEFLATE);
  skip(H5Z_FILTER_FLETCHER32);
  return deflated && next == filters_.end();
}

std::vector<Pipeline::Filter> Pipeline::applied_to(const StoredChunk& chunk) const {
  std::vector<Filter> applied;
  for (std::size_t i = 0; i < filters_.size(); ++i) {
    if ((chunk.skipped_filters >> i & 1) == 0) applied.push_back(filters_[i]);
  }
  return applied;
}

bool Pipeline::decode(const File& file, const StoredChunk& chunk, Bytes size, HostBytes to,
                      HostBytes spare) const {
  if (chunk.extent.size() > to.size()) {
    return can_stream() && stream(file, chunk, size, 0, to.first(size));
  }
  const std::vector<Filter> filters = applied_to(chunk);
  const auto moves_data = [](Filter filter) { return filter.id != H5Z_FILTER_FLETCHER32; };
  // The data goes back and forth between the buffers, and must end in the right one.
  if (std::count_if(filters.begin(), filters.end(), moves_data) % 2 == 1) std::swap(to, spare);
  HostBytes data = to.first(chunk.extent.size());
  file.read(chunk.extent.begin, data);
  for (auto filter = filters.rbegin(); filter != filters.rend(); ++filter) {
    if (filter->id == H5Z_FILTER_FLETCHER32) {
      if (data.size() < checksum_bytes) return false;
      data = data.first(data.size() - checksum_bytes);
      Fletcher32 sum;
      sum.add(data);
      if (!sum.matches(data.end())) return false;
      continue;
    }
    if (filter->id == H5Z_FILTER_SHUFFLE) {
      unshuffle(data, filter->element, spare.first(data.size()));
      data = spare.first(data.size());
    } else {
      const auto expanded =
          filter->id == lzf_filter ? expand_lzf(data, spare) : inflate(data, spare);
      if (!expanded) return false;
      data = *expanded;
    }
    std::swap(to, spare);
  }
  return data.size() == size;
}

// A checksum under the deflation cannot be summed in order, but zlib's own covers the same bytes.
bool Pipeline::stream(const File& file, const StoredChunk& chunk, Bytes size, Bytes offset,
                      HostBytes to) const {
  Range extent = chunk.extent;
  Bytes element = 1;
  bool deflated = false;
  for (const Filter filter : applied_to(chunk)) {
    if (filter.id == H5Z_FILTER_SHUFFLE) element = filter.element;
    if (filter.id == H5Z_FILTER_DEFLATE) deflated = true;
    if (filter.id != H5Z_FILTER_FLETCHER32) continue;
    if (deflated && !checksum_holds(file, extent)) return false;
    if (deflated) extent.end -= checksum_bytes;
    if (!deflated) size += checksum_bytes;
  }
  Inflater source(file, extent, deflated ? Inflater::Format::zlib : Inflater::Format::plain);
  std::array<std::byte, 32 * KiB> buffer;
  Bytes at = 0;
  while (const Bytes got = source.read({buffer.data(), std::ssize(buffer)})) {
    if (got > size - at) return false;
    unshuffle_piece({buffer.data(), got}, at, size, element, offset, to);
    at += got;
  }
  return at == size && !source.damaged();
}

}  // namespace ladle::hdf5
