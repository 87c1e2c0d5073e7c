#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "framework/core/threads/thread_pool.hpp"
#include "framework/device/device.hpp"

namespace ladle {

// The shape of a ring of pinned slots.
struct RingShape {
  Bytes slot_bytes = 0;
  int slots = 0;

  Bytes bytes() const { return slot_bytes * slots; }

  // The ring for transfers of up to `transfer` bytes, within `allowance` if it can be: it always
  // has two slots, and each holds at least one `granule`.
  static RingShape within(Bytes allowance, Bytes transfer, int threads, Bytes granule = 1);
};

// Lines of device memory, one every `stride` bytes of `span`. In the ring they lie densely.
struct Tile {
  DeviceBytes span;
  Bytes line_bytes = 0;
  Index lines = 1;
  Bytes stride = 0;
};

// Moves data between the device and anything that host threads can read or write, through a small
// pinned ring: pinning is slow, and copies from pageable memory are slower.
// Its calls block until the data has arrived, and several threads may call at once. Device work on
// the span must be done before a call, and none may be queued during it.
class Staging {
 public:
  // These get one piece of the transfer and its offset in bytes, on many threads at once.
  using Fill = std::function<void(Bytes offset, HostBytes piece)>;
  using Drain = std::function<void(Bytes offset, ConstHostBytes piece)>;

  Staging(Device& device, ThreadPool& threads, HostBytes ring, const RingShape& shape);

  // Pieces are whole multiples of `granule`, but for the last.
  void upload(DeviceBytes to, Bytes granule, const Fill& fill);
  void download(ConstDeviceBytes from, Bytes granule, const Drain& drain);

  void upload(DeviceBytes to, ConstHostBytes from);
  void download(HostBytes to, ConstDeviceBytes from);

  // Within the device.
  void copy(DeviceBytes to, ConstDeviceBytes from);

  // For strided memory, which the caller cuts into `count` tiles of at most piece_bytes().
  // `fill` and `drain` get a tile's number in place of an offset.
  using Tiling = std::function<Tile(Index)>;
  // The upload returns once all are filled, and the event tells when they have arrived.
  [[nodiscard]] Event upload_tiles(Index count, const Tiling& tiling, const Fill& fill);
  void download_tiles(Index count, const Tiling& tiling, const Drain& drain);

  // Runs `count` tasks that move nothing, and lends each a slot to work in.
  void lend_slots(Index count, const Fill& task);

  // The size of piece that suits a transfer of `size` bytes.
  Bytes piece_bytes(Bytes size) const;

  template <class T>
  T download_value(DeviceSpan<T> from) {
    std::remove_const_t<T> value{};
    download(bytes_of(value), from.first(1).bytes());
    return value;
  }

  Device& device() const { return device_; }
  ThreadPool& threads() const { return threads_; }

 private:
  struct Slot {
    HostBytes memory;
    Event last_copy;
  };
  class Lease;

  void pin_before(Bytes transfer);
  void for_each_piece(Bytes size, Bytes granule, const std::function<void(Range)>& move);
  void for_each(Index count, const std::function<void(Index)>& move);

  // One slot's worth. `fill` and `drain` get the `label`.
  void send(DeviceBytes to, const Pitch& pitch, Index label, const Fill& fill);
  void receive(ConstDeviceBytes from, const Pitch& pitch, Index label, const Drain& drain);

  Device& device_;
  ThreadPool& threads_;
  RingShape shape_;
  HostBytes ring_;
  std::atomic<Bytes> traffic_ = 0;
  std::mutex pinning_;
  Pin pin_;
  std::unique_ptr<Stream> to_device_;
  std::unique_ptr<Stream> to_host_;
  std::mutex mutex_;
  std::condition_variable slot_returned_;
  std::deque<Slot> free_slots_;
};

}  // namespace ladle
