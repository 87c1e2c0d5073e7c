#pragma once

#include <functional>

#include "framework/device/stream.hpp"

namespace ladle::cpu {

// Queues a kernel on a stream of the CPU device. It runs later, so it must capture by value.
// Inside it, OpenMP and OpenBLAS use the device's threads.
void launch(Stream& stream, std::function<void()> kernel);

// Device memory as a CPU kernel sees it.
template <class T>
HostSpan<T> view(DeviceSpan<T> span) {
  return {span.data(), span.size()};
}

}  // namespace ladle::cpu
