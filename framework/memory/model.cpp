#include "framework/memory/model.hpp"

#include <algorithm>
#include <cmath>

#include "framework/core/error.hpp"

namespace ladle {

Bytes MemoryModel::bytes(Index items) const {
  return std::llround(std::ceil(fixed_bytes + bytes_per_item * static_cast<double>(items)));
}

MemoryModel fit_memory_model(const std::vector<Index>& sizes,
                             const std::function<Bytes(Index)>& measure) {
  LADLE_ASSERT(sizes.size() >= 3);
  // Least squares on the relative error, so that the small sizes count as much as the large.
  double weights = 0, x = 0, y = 0, xx = 0, xy = 0;
  for (std::size_t i = 0; i < sizes.size(); i += 2) {
    const auto items = static_cast<double>(sizes[i]);
    const auto bytes = static_cast<double>(measure(sizes[i]));
    const double weight = 1 / std::max(1.0, bytes * bytes);
    weights += weight;
    x += weight * items;
    y += weight * bytes;
    xx += weight * items * items;
    xy += weight * items * bytes;
  }
  MemoryModel model;
  model.bytes_per_item = (weights * xy - x * y) / (weights * xx - x * x);
  model.fixed_bytes = std::max(0.0, (y - model.bytes_per_item * x) / weights);
  for (std::size_t i = 1; i < sizes.size(); i += 2) {
    const Bytes measured = measure(sizes[i]);
    const auto miss = static_cast<double>(std::abs(model.bytes(sizes[i]) - measured));
    model.max_error =
        std::max(model.max_error, miss / static_cast<double>(std::max<Bytes>(measured, 1)));
  }
  return model;
}

}  // namespace ladle
