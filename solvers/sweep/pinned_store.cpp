#include "solvers/sweep/pinned_store.hpp"

#include "framework/core/stop.hpp"

namespace ladle::solvers {
namespace {

Pin touch_and_pin(HostBytes bytes, Device& device, ThreadPool& threads) {
  // The driver would touch the pages on one thread.
  constexpr Bytes step = 8 * MiB;
  threads.for_each(ceil_div(bytes.size(), step), [&](Index index) {
    stop_if_requested();
    const Range piece = chunk_of(bytes.size(), step, index);
    for (Bytes at = piece.begin; at < piece.end; at += 4 * KiB) bytes[at] = {};
  });
  try {
    return device.pin(bytes);
  } catch (const Error&) {
    return nullptr;  // the system limits pinned memory, and the ring still works
  }
}

}  // namespace

PinnedStore::PinnedStore(const StoreMemory& memory, Device& device, ThreadPool& threads)
    : bytes_(memory.host) {
  if (memory.shape.tier() != Tier::host || device.shares_host_memory()) return;
  LADLE_ASSERT(memory.shape.on_device == 0);
  stream_ = device.make_stream(Priority::high);
  pin_ = std::async(std::launch::async, touch_and_pin, bytes_, std::ref(device), std::ref(threads));
}

std::optional<HostBytes> PinnedStore::bytes() {
  if (!pin_.valid() || !pin_.get()) return std::nullopt;
  return bytes_;
}

}  // namespace ladle::solvers
