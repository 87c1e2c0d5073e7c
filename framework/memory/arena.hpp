#pragma once

#include <algorithm>
#include <limits>

#include "framework/core/span.hpp"
#include "framework/memory/footprint.hpp"

namespace ladle {

inline constexpr Bytes arena_alignment = 256;

// Deals out one block of memory as a stack, and remembers how much was ever out at once.
template <Space S>
class Arena {
 public:
  // A sizing arena: it counts what is taken, and its spans have no address.
  Arena() = default;
  explicit Arena(Span<std::byte, S> block) : base_(block.data()), capacity_(block.size()) {}

  template <class T = std::byte>
  Span<T, S> take(Index count) {
    LADLE_ASSERT(count >= 0);
    const Bytes bytes = round_up(checked_multiply(count, size_of<T>), arena_alignment);
    if (bytes > capacity_ - used_) {
      fail("internal error: the job asked for {} more {} memory than it planned. Please report it.",
           format_size(bytes - (capacity_ - used_)), S == Space::host ? "host" : "device");
    }
    T* const data = base_ == nullptr ? nullptr : reinterpret_cast<T*>(base_ + used_);
    used_ += bytes;
    peak_ = std::max(peak_, used_);
    return {data, count};
  }

  Bytes used() const { return used_; }
  Bytes peak() const { return peak_; }

  // Gives back all that was taken since used() returned `mark`.
  void rewind(Bytes mark) { used_ = mark; }

 private:
  std::byte* base_ = nullptr;
  Bytes capacity_ = std::numeric_limits<Bytes>::max();
  Bytes used_ = 0;
  Bytes peak_ = 0;
};

// A job's memory on one rank. Code that takes its buffers from a Workspace is their one
// description: run on a sizing workspace it predicts them, and on a real one it allocates them.
struct Workspace {
  Arena<Space::device> device;
  Arena<Space::host> host;

  // Gives back what is taken during its lifetime. No queued work may still use that memory.
  class [[nodiscard]] Scope {
   public:
    explicit Scope(Workspace& memory)
        : memory_(memory), device_mark_(memory.device.used()), host_mark_(memory.host.used()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      memory_.device.rewind(device_mark_);
      memory_.host.rewind(host_mark_);
    }

   private:
    Workspace& memory_;
    Bytes device_mark_;
    Bytes host_mark_;
  };

  Scope scope() { return Scope(*this); }
  Footprint peak() const { return {.device = device.peak(), .host = host.peak()}; }
};

// The memory that `take_buffers(Workspace&)` needs.
template <class Description>
Footprint footprint_of(Description&& take_buffers) {
  Workspace sizing;
  take_buffers(sizing);
  return sizing.peak();
}

}  // namespace ladle
