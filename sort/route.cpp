#include "sort/route.hpp"

#include <cmath>
#include <numeric>

namespace ladle::sort {

Route plain_route(Word varying) {
  if (varying == 0) return {};
  return {std::countr_zero(varying), 64 - std::countl_zero(varying)};
}

Route choose_route(const SampleShape& shape, Index sample_size, Index rows, Index tile_rows) {
  const auto samples = static_cast<double>(sample_size);
  const auto tile = static_cast<double>(tile_rows);
  // If a bucket draws Poisson(mean) samples, this share of neighbours fall in one bucket.
  const double mean = 0.9 * tile * samples / static_cast<double>(rows);
  const double tolerable_share = 1 + std::expm1(-mean) / mean;
  const double slice_rows = static_cast<double>(rows) / SampleShape::slices;

  const Route plain = plain_route(shape.varying);
  // Sorting the tiles costs more than a pass, so it must save at least two.
  for (int low = plain.high_bit - radix_bits; low > plain.low_bit + radix_bits; low -= radix_bits) {
    // The first test sees tight clusters anywhere, and the second one dense stretch.
    const auto& apart = shape.neighbours_apart;
    const double sharing = std::accumulate(apart.begin(), apart.begin() + low + 1, 0.0);
    const double buckets_in_slice = std::ldexp(static_cast<double>(shape.narrowest_slice), -low);
    if (sharing <= tolerable_share * samples && slice_rows <= tile * buckets_in_slice) {
      return {low, plain.high_bit, true};
    }
  }
  return plain;
}

}  // namespace ladle::sort
