#pragma once

#include "solvers/factor/method.hpp"
#include "solvers/matrix/layout.hpp"
#include "solvers/plan/speeds.hpp"

namespace ladle::solvers {

// Seconds for messages along one axis of a grid: a process row, or a process column.
class AxisCost {
 public:
  // Neighbours on the axis are `stride` ranks apart.
  AxisCost(const Resources& resources, const Speeds& speeds, int ranks, int stride);

  // To the next rank, which may be passing it on meanwhile; and on to the last.
  double hop(double bytes) const;
  double broadcast(double bytes) const;
  // Of shares that so many of the ranks have.
  double all_gather(double share, int owners) const;
  double send(double bytes) const { return ranks_ == 1 ? 0 : latency_ + bytes / rate_; }
  // What a message takes from a CPU rank's arithmetic, since its cores copy it.
  double copying(double bytes) const { return copies_ ? bytes / rate_ : 0; }

 private:
  double piece(double bytes) const;

  int ranks_;
  Transport transport_;
  double rate_;
  double latency_;
  double piece_seconds_;
  bool goes_directly_;
  bool copies_;
};

// Seconds for the sweep on several ranks. A step takes the longer of two cycles: the device's, from
// one update to the next, and the panels', from one arrival to the next. The first falls with the
// square of what is left, and the second only in proportion, so it sets the pace at the end.
class GridCost {
 public:
  GridCost(const SweepLayout& layout, Method method, bool complex, const Resources& resources,
           const Speeds& speeds);

  struct Seconds {
    double left_looking = 0;
    double right_looking = 0;
    double panels = 0;  // of right_looking, were the updates free
  };

  // `fetching` is the seconds that a byte takes from the store to the device.
  Seconds factor(double fetching = 0) const;

  const AxisCost& row() const { return row_; }
  const AxisCost& column() const { return column_; }
  double update_rate() const { return update_rate_; }  // real flops a second

  // Within a process column, for an update of so many local columns.
  double exchange(double columns) const;

 private:
  double earlier_step(double panel, Range slab, double fetching) const;
  Seconds own_step(double panel, Range slab) const;

  double local(double length, int ranks) const;
  double parts(double columns) const;
  double update(double first_row, double columns) const;
  double overlapped(double work, double columns) const;
  double pivoting(double rows, double crowding) const;
  double arithmetic(double flops) const;
  double panel_bytes(double rows) const { return rows * width_ * scalar_bytes_; }

  const SweepLayout& layout_;
  const MethodTraits& method_;
  const Speeds& speeds_;
  Grid grid_;
  AxisCost row_;
  AxisCost column_;
  double launch_seconds_;
  double update_rate_;
  double real_flops_;  // for one of the scalar type's
  double scalar_bytes_;
  double width_;
  double height_;
  bool prefetches_;  // whether there is a buffer for the next panel to travel in
};

}  // namespace ladle::solvers
