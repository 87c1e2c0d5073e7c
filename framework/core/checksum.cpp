#include "framework/core/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace ladle {

std::uint64_t checksum(ConstHostBytes part, Bytes offset) {
  LADLE_ASSERT(offset % checksum_block == 0);
  std::uint64_t sum = 0;
  for (Bytes at = 0; at < part.size(); at += checksum_block) {
    const std::uint64_t block =
        XXH3_64bits(part.data() + at, std::min(checksum_block, part.size() - at));
    sum += XXH3_64bits_withSeed(&block, sizeof block, offset + at);
  }
  return sum;
}

std::uint64_t stable_hash(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

}  // namespace ladle
