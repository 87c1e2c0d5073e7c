#include "framework/device/staging.hpp"

#include <algorithm>
#include <cstring>

#include "framework/core/stop.hpp"

namespace ladle {
namespace {

constexpr Bytes page = 4 * KiB;
constexpr Bytes largest_slot = 2 * MiB;      // stays in cache between the read and the copy
constexpr Bytes smallest_piece = 128 * KiB;  // below this, waking a thread costs more than it gains
constexpr Bytes most_unpinned_traffic = MiB;

// What a stream would copy, where host threads can do it without waiting for one.
void copy_lines(std::byte* to, const std::byte* from, const Pitch& pitch) {
  for (Index line = 0; line < pitch.lines; ++line) {
    std::memcpy(to + line * pitch.to_stride, from + line * pitch.from_stride, pitch.line_bytes);
  }
}

Pitch dense(Bytes size) { return {size, 1, size, size}; }

// One thread's part of a transfer.
Bytes share_of(Bytes size, int threads) {
  return round_up(std::max(ceil_div(size, threads), smallest_piece), page);
}

}  // namespace

RingShape RingShape::within(Bytes allowance, Bytes transfer, int threads, Bytes granule) {
  // Two slots a thread: it fills one while the other is on the link.
  const Bytes wanted = std::min(allowance, 2 * transfer);
  const auto slots = std::clamp<Index>(wanted / std::max(smallest_piece, granule), 2, 2 * threads);
  const Bytes slot = round_down(std::min(wanted / slots, largest_slot), page);
  return {std::max(slot, round_up(granule, page)), static_cast<int>(slots)};
}

// Holds the slot that has been idle longest, once its last copy is over.
class Staging::Lease {
 public:
  explicit Lease(Staging& staging) : staging_(staging) {
    std::unique_lock lock(staging_.mutex_);
    staging_.slot_returned_.wait(lock, [&] { return !staging_.free_slots_.empty(); });
    slot_ = std::move(staging_.free_slots_.front());
    staging_.free_slots_.pop_front();
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::lock_guard lock(staging_.mutex_);
    staging_.free_slots_.push_back(std::move(slot_));
    staging_.slot_returned_.notify_one();
  }

  HostBytes memory(Bytes size) const {
    slot_.last_copy.synchronize();
    return slot_.memory.first(size);
  }
  void busy_until(Event event) { slot_.last_copy = std::move(event); }

 private:
  Staging& staging_;
  Slot slot_;
};

Staging::Staging(Device& device, ThreadPool& threads, HostBytes ring, const RingShape& shape)
    : device_(device),
      threads_(threads),
      shape_(shape),
      ring_(ring),
      to_device_(device.make_stream(Priority::high)),
      to_host_(device.make_stream(Priority::high)) {
  for (int slot = 0; slot < shape.slots; ++slot) {
    free_slots_.push_back({ring.subspan(slot * shape.slot_bytes, shape.slot_bytes)});
  }
  if (device.backend() == Backend::cpu) pin_before(ring.size() + most_unpinned_traffic);
}

// CUDA can copy from pageable memory, if slowly. A job that moves little is spared the pinning.
void Staging::pin_before(Bytes transfer) {
  if ((traffic_ += std::max(transfer, page)) <= most_unpinned_traffic) return;
  const std::lock_guard lock(pinning_);
  if (!pin_) pin_ = device_.pin(ring_);
}

void Staging::copy(DeviceBytes to, ConstDeviceBytes from) {
  if (device_.shares_host_memory()) return upload(to, ConstHostBytes(from.data(), from.size()));
  stop_if_requested();
  to_device_->copy(to, from);
  to_device_->record().synchronize();
}

void Staging::upload(DeviceBytes to, Bytes granule, const Fill& fill) {
  for_each_piece(to.size(), granule, [&](Range piece) {
    if (device_.shares_host_memory()) {
      return fill(piece.begin, {to.data() + piece.begin, piece.size()});
    }
    send(to.subspan(piece), dense(piece.size()), piece.begin, fill);
  });
  to_device_->record().synchronize();
}

void Staging::download(ConstDeviceBytes from, Bytes granule, const Drain& drain) {
  for_each_piece(from.size(), granule, [&](Range piece) {
    if (device_.shares_host_memory()) {
      return drain(piece.begin, {from.data() + piece.begin, piece.size()});
    }
    receive(from.subspan(piece), dense(piece.size()), piece.begin, drain);
  });
}

void Staging::upload(DeviceBytes to, ConstHostBytes from) {
  LADLE_ASSERT(to.size() == from.size());
  upload(to, 1, [&](Bytes offset, HostBytes piece) {
    std::memcpy(piece.data(), from.data() + offset, piece.size());
  });
}

void Staging::download(HostBytes to, ConstDeviceBytes from) {
  LADLE_ASSERT(to.size() == from.size());
  download(from, 1, [&](Bytes offset, ConstHostBytes piece) {
    std::memcpy(to.data() + offset, piece.data(), piece.size());
  });
}

Event Staging::upload_tiles(Index count, const Tiling& tiling, const Fill& fill) {
  for_each(count, [&](Index index) {
    const Tile tile = tiling(index);
    send(tile.span, {tile.line_bytes, tile.lines, tile.stride, tile.line_bytes}, index, fill);
  });
  return to_device_->record();
}

void Staging::download_tiles(Index count, const Tiling& tiling, const Drain& drain) {
  for_each(count, [&](Index index) {
    const Tile tile = tiling(index);
    receive(tile.span, {tile.line_bytes, tile.lines, tile.line_bytes, tile.stride}, index, drain);
  });
}

void Staging::lend_slots(Index count, const Fill& task) {
  for_each(count, [&](Index index) { task(index, Lease(*this).memory(shape_.slot_bytes)); });
}

void Staging::send(DeviceBytes to, const Pitch& pitch, Index label, const Fill& fill) {
  pin_before(pitch.lines * pitch.line_bytes);
  Lease slot(*this);
  const HostBytes memory = slot.memory(pitch.lines * pitch.line_bytes);
  fill(label, memory);
  if (device_.shares_host_memory()) return copy_lines(to.data(), memory.data(), pitch);
  to_device_->copy(to, memory, pitch);
  slot.busy_until(to_device_->record());
}

void Staging::receive(ConstDeviceBytes from, const Pitch& pitch, Index label, const Drain& drain) {
  const Bytes size = pitch.lines * pitch.line_bytes;
  pin_before(size);
  Lease slot(*this);
  if (device_.shares_host_memory()) {
    copy_lines(slot.memory(size).data(), from.data(), pitch);
  } else {
    to_host_->copy(slot.memory(size), from, pitch);
    slot.busy_until(to_host_->record());
  }
  drain(label, slot.memory(size));
}

Bytes Staging::piece_bytes(Bytes size) const {
  return std::min(share_of(size, threads_.size()), shape_.slot_bytes);
}

void Staging::for_each_piece(Bytes size, Bytes granule, const std::function<void(Range)>& move) {
  if (size == 0) return;
  LADLE_ASSERT(granule <= shape_.slot_bytes);
  // Pieces that pass through no slot need not shrink with the ring: small reads are slow.
  const Bytes most = device_.shares_host_memory() ? largest_slot : shape_.slot_bytes;
  const Bytes piece_size = std::min(share_of(size, threads_.size()), most);
  const Bytes step = std::max(granule, round_down(piece_size, granule));
  for_each(ceil_div(size, step), [&](Index piece) { move(chunk_of(size, step, piece)); });
}

void Staging::for_each(Index count, const std::function<void(Index)>& move) {
  threads_.for_each(count, shape_.slots, [&](Index index) {
    stop_if_requested();
    move(index);
  });
}

}  // namespace ladle
