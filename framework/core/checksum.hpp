#pragma once

#include <cstdint>
#include <string_view>

#include "framework/core/span.hpp"

namespace ladle {

inline constexpr Bytes checksum_block = 512;

// The checksum of the part of a message that starts at `offset`, a multiple of checksum_block.
// The parts' checksums add up to the whole's, so threads can take them in any order.
std::uint64_t checksum(ConstHostBytes part, Bytes offset = 0);

// A hash that is the same on every machine and in every release.
std::uint64_t stable_hash(std::string_view text);

}  // namespace ladle
