#pragma once

#include <algorithm>

#include "framework/core/size.hpp"

namespace ladle {

// Where working data lies, from the inside out.
enum class Tier { device, host, disk };

constexpr const char* name_of(Tier tier) {
  return tier == Tier::device ? "device" : tier == Tier::host ? "host" : "disk";
}

// Bytes on each tier, for one rank: a budget, a prediction or a peak.
struct Footprint {
  Bytes device = 0;
  Bytes host = 0;
  Bytes scratch = 0;

  bool fits(const Footprint& budget) const {
    return device <= budget.device && host <= budget.host && scratch <= budget.scratch;
  }
  bool operator==(const Footprint&) const = default;
};

inline Footprint larger_of(const Footprint& a, const Footprint& b) {
  return {std::max(a.device, b.device), std::max(a.host, b.host), std::max(a.scratch, b.scratch)};
}

}  // namespace ladle
