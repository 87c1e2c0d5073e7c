#pragma once

#include <memory>

#include "framework/core/span.hpp"

namespace ladle {

// Memory from the system, which goes back when the last copy of `owner` does.
template <Space S>
struct Block {
  Span<std::byte, S> span;
  std::shared_ptr<void> owner;
};

// Untouched pages, huge where the system has them. Throws an Error of kind out_of_memory.
Block<Space::host> allocate_host(Bytes bytes);

}  // namespace ladle
