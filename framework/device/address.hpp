#pragma once

#include <memory>
#include <optional>

#include "framework/device/device.hpp"

// Memory that belongs to the program which calls Ladle.
namespace ladle {

struct Address {
  std::byte* data = nullptr;
  std::optional<int> gpu;  // the ordinal of the one that holds it; otherwise it is the host's

  // A job that runs on a GPU runs on the one that holds its arrays.
  bool is_on(const Device& device) const {
    return gpu ? device.backend() == Backend::cuda : device.reaches(data);
  }
};

// Copies between a GPU and any host memory, from any thread, and waits for that.
void copy_with_gpu(int ordinal, std::byte* to, const std::byte* from, const Pitch& pitch);

// Waits for a GPU's default stream, behind which DLPack puts the work that an array still needs.
void await_default_stream(int ordinal);

// Gives this thread its present GPU back, or none, when the last copy goes.
[[nodiscard]] std::shared_ptr<void> keep_current_gpu();

}  // namespace ladle
