#pragma once

// The loops of expressions and joins. Each item runs the same code on both back ends.

#include <memory>
#include <variant>

#include "framework/device/device.hpp"
#include "sort/kernels/rowwise/lanes.hpp"
#include "sort/kernels/rowwise/links.hpp"

namespace ladle::sort {

// to[i] = from[rows[i] - first_row].
struct PickRow {
  const std::byte* from = nullptr;
  Index first_row = 0;
  Bytes row_bytes = 0;
  const Index* rows = nullptr;
  std::byte* to = nullptr;

  LADLE_HOST_DEVICE bool operator()(Index item) const {
    copy_row(to + item * row_bytes, from + (rows[item] - first_row) * row_bytes, row_bytes);
    return false;
  }
};

using RowLoop = std::variant<Evaluation, LaneEvaluation, PickRow, ClaimSlot, FillSlot, AnswerKey,
                             AuditSlot, LinkRow, FollowLink>;

class RowKernels {
 public:
  virtual ~RowKernels() = default;

  // Queues loop(0) ... loop(items - 1), in any order, and adds to `count` how many gave true. A
  // loop that never does needs no count.
  virtual void run(Stream& stream, const RowLoop& loop, Index items, Word* count) const = 0;
};

namespace cpu {
std::unique_ptr<RowKernels> make_row_kernels(const DeviceInfo& device);
// At once, on this thread.
void run_here(const RowLoop& loop, Index items);
}  // namespace cpu
namespace cuda {
std::unique_ptr<RowKernels> make_row_kernels();
}

inline std::unique_ptr<RowKernels> make_row_kernels(const Device& device) {
  return device.backend() == Backend::cuda ? cuda::make_row_kernels()
                                           : cpu::make_row_kernels(device.info());
}

}  // namespace ladle::sort
