#pragma once

#include <atomic>

#include "framework/core/thread_pool.hpp"

namespace ladle {

// Calls body(lane, item) for each of `items`, on up to `lanes` threads. A lane has one item at a
// time, so it can own a set of buffers. The first exception stops every lane.
template <class Body>
void for_each_in_lanes(ThreadPool& threads, Index lanes, Range items, Body body) {
  std::atomic<Index> next = items.begin;
  threads.for_each(lanes, [&](Index lane) {
    try {
      for (Index item = next++; item < items.end; item = next++) body(lane, item);
    } catch (...) {
      next = items.end;
      throw;
    }
  });
}

}  // namespace ladle
