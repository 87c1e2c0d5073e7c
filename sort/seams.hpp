#pragma once

#include <compare>

#include "sort/workshop.hpp"

namespace ladle::sort {

// Compares keys where one window of the output meets the next, which is on another rank.
class Seams {
 public:
  Seams(Workshop& shop, const std::vector<Key>& keys) : shop_(shop), encoder_(keys) {}

  // Collective, for a round's windows, of which this rank's has `rows` sorted keys on the device.
  // For each rank, how its first row compares with the row before; greater if either is missing.
  std::vector<std::strong_ordering> compare(Index rows);

 private:
  Code code_at(Index row);

  Workshop& shop_;
  RowEncoder encoder_;
  Code last_;
};

}  // namespace ladle::sort
