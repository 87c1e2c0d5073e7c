#pragma once

#include <future>

#include "framework/memory/store.hpp"

namespace ladle::solvers {

// A store in host memory is read many times over, so it pays to pin all of it: the device then
// copies panels at the link's full speed, with no thread to pass them through the ring.
class PinnedStore {
 public:
  // Starts pinning in the background, if the store is wholly on the host and has a link to cross.
  PinnedStore(const StoreMemory& memory, Device& device, ThreadPool& threads);

  // The store's bytes, once they are pinned. Nothing if they will not be.
  std::optional<HostBytes> bytes();

  // For the copies, which the caller waits for.
  Stream& stream() const { return *stream_; }

 private:
  HostBytes bytes_;
  std::shared_future<Pin> pin_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace ladle::solvers
