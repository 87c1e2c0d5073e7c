#include "framework/device/staging.hpp"

#include <algorithm>
#include <cstring>

#include "framework/core/stop.hpp"

namespace ladle {
namespace {

constexpr Bytes page = 4 * KiB;
constexpr Bytes largest_slot = 2 * MiB;      // stays in cache between the read and the copy
constexpr Bytes smallest_piece = 128 * KiB;  // below this, waking a thread costs more than it gains

// What a stream would copy, where host threads can do it without waiting for one.
void copy_lines(std::byte* to, const std::byte* from, const Pitch& pitch) {
  for (Index line = 0; line < pitch.lines; ++line) {
    std::memcpy(to + line * pitch.to_stride, from + line * pitch.from_stride, pitch.line_bytes);
  }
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
      pin_(device.pin(ring)),
      to_device_(device.make_stream(Priority::high)),
      to_host_(device.make_stream(Priority::high)) {
  for (int slot = 0; slot < shape.slots; ++slot) {
    free_slots_.push_back({ring.subspan(slot * shape.slot_bytes, shape.slot_bytes)});
  }
}

void Staging::upload(DeviceBytes to, Bytes granule, const Fill& fill) {
  for_each_piece(to.size(), granule, [&](Range piece) {
    if (device_.shares_host_memory()) {
      return fill(piece.begin, {to.data() + piece.begin, piece.size()});
    }
    Lease slot(*this);
    const HostBytes memory = slot.memory(piece.size());
    fill(piece.begin, memory);
    to_device_->copy(to.subspan(piece), memory);
    slot.busy_until(to_device_->record());
  });
  to_device_->record().synchronize();
}

void Staging::download(ConstDeviceBytes from, Bytes granule, const Drain& drain) {
  for_each_piece(from.size(), granule, [&](Range piece) {
    if (device_.shares_host_memory()) {
      return drain(piece.begin, {from.data() + piece.begin, piece.size()});
    }
    Lease slot(*this);
    to_host_->copy(slot.memory(piece.size()), from.subspan(piece));
    slot.busy_until(to_host_->record());
    drain(piece.begin, slot.memory(piece.size()));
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

void Staging::upload_tiles(Index count, const Tiling& tiling, const Fill& fill) {
  threads_.for_each(count, shape_.slots, [&](Index index) {
    stop_if_requested();
    const Tile tile = tiling(index);
    const Pitch pitch{tile.line_bytes, tile.lines, tile.stride, tile.line_bytes};
    Lease slot(*this);
    const HostBytes memory = slot.memory(tile.bytes());
    fill(index, memory);
    if (device_.shares_host_memory()) return copy_lines(tile.span.data(), memory.data(), pitch);
    to_device_->copy(tile.span, memory, pitch);
    slot.busy_until(to_device_->record());
  });
  to_device_->record().synchronize();
}

void Staging::download_tiles(Index count, const Tiling& tiling, const Drain& drain) {
  threads_.for_each(count, shape_.slots, [&](Index index) {
    stop_if_requested();
    const Tile tile = tiling(index);
    const Pitch pitch{tile.line_bytes, tile.lines, tile.line_bytes, tile.stride};
    Lease slot(*this);
    if (device_.shares_host_memory()) {
      copy_lines(slot.memory(tile.bytes()).data(), tile.span.data(), pitch);
    } else {
      to_host_->copy(slot.memory(tile.bytes()), tile.span, pitch);
      slot.busy_until(to_host_->record());
    }
    drain(index, slot.memory(tile.bytes()));
  });
}

Bytes Staging::piece_bytes(Bytes size) const {
  const Bytes share = round_up(std::max(ceil_div(size, threads_.size()), smallest_piece), page);
  return std::min(share, shape_.slot_bytes);
}

void Staging::for_each_piece(Bytes size, Bytes granule, const std::function<void(Range)>& move) {
  if (size == 0) return;
  LADLE_ASSERT(granule <= shape_.slot_bytes);
  const Bytes step = std::max(granule, round_down(piece_bytes(size), granule));
  threads_.for_each(ceil_div(size, step), shape_.slots, [&](Index piece) {
    stop_if_requested();
    move(chunk_of(size, step, piece));
  });
}

}  // namespace ladle
