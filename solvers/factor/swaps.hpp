#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "framework/core/size.hpp"

namespace ladle::solvers {

// What a sequence of swaps does, where row j changes places with the row distances[j] below it.
// The first rows may come from anywhere. A row below them can only get one of those.
// Every rank of a grid waits for this in each step, so it is flat: std::map takes a millisecond.
class Swaps {
 public:
  explicit Swaps(const std::vector<Index>& distances) {
    std::vector<Index> partners = distances;
    for (Index j = 0; j < std::ssize(partners); ++j) partners[j] += j;
    sources_ = places_ = with_top(partners);
    for (Index j = 0; j < std::ssize(partners); ++j) {
      std::swap(sources_[j], sources_[slot_in(places_, partners[j])]);
    }
  }

  // The distances that bring these different rows to the top, in this order.
  static std::vector<Index> distances_for(const std::vector<Index>& rows) {
    const std::vector<Index> places = with_top(rows);
    std::vector<Index> held(places.size());  // by each slot: the slot that its row started in
    std::iota(held.begin(), held.end(), 0);
    std::vector<Index> holder = held;
    std::vector<Index> distances(rows.size());
    for (Index j = 0; j < std::ssize(rows); ++j) {
      const Index slot = holder[slot_in(places, rows[j])];
      distances[j] = places[slot] - j;
      held[slot] = held[j];
      holder[held[slot]] = slot;
    }
    return distances;
  }

  // The row that ends in `place`.
  Index source(Index place) const {
    const Index slot = slot_in(places_, place);
    return slot < std::ssize(places_) && places_[slot] == place ? sources_[slot] : place;
  }
  // Those that a swap touched, in order.
  const std::vector<Index>& places() const { return places_; }

 private:
  // These rows and as many from the top, in order, and each once.
  static std::vector<Index> with_top(const std::vector<Index>& rows) {
    std::vector<Index> all(rows.size());
    std::iota(all.begin(), all.end(), 0);
    std::ranges::copy_if(rows, std::back_inserter(all),
                         [&](Index row) { return row >= std::ssize(rows); });
    std::sort(all.begin() + std::ssize(rows), all.end());
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

  static Index slot_in(const std::vector<Index>& places, Index row) {
    return std::ranges::lower_bound(places, row) - places.begin();
  }

  std::vector<Index> places_;
  std::vector<Index> sources_;
};

}  // namespace ladle::solvers
