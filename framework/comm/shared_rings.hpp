#pragma once

#include <map>
#include <vector>

#include "framework/comm/comm.hpp"
#include "framework/device/device.hpp"

namespace ladle {

// The rings of a channel's ranks on this host, which each of their devices can copy from. A piece
// that is in one ring then reaches them all with no copy by a core, which would be several times
// slower than the link.
class SharedRings {
 public:
  SharedRings() = default;  // shares nothing

  // Collective over `comm`. Replaces the pages of `ring`, which are not yet pinned, with shared
  // ones. Where the system or any rank does not allow it, nothing is shared.
  SharedRings(Comm& comm, Device& device, HostBytes ring, const std::vector<int>& members);

  // Ranks are those of the Comm.
  bool reaches(int rank) const { return others_.contains(rank); }
  HostBytes ring_of(int rank) const { return others_.at(rank).pages.span; }

 private:
  struct Mapping {
    Block<Space::host> pages;
    Pin pin;
  };

  std::map<int, Mapping> others_;
};

}  // namespace ladle
