#include "solvers/plan/grid_cost.hpp"

#include <cmath>
#include <numeric>

#include "framework/comm/pieces.hpp"

namespace ladle::solvers {
namespace {

// The midpoint rule, for a sum over `range` that the planner has no time to take term by term.
template <class Add>
void sample(Range range, Index most, const Add& add) {
  const Index count = std::min(range.size(), most);
  for (Index i = 0; i < count; ++i) {
    const double weight = static_cast<double>(range.size()) / static_cast<double>(count);
    add(static_cast<double>(range.begin) + (static_cast<double>(i) + 0.5) * weight - 0.5, weight);
  }
}

}  // namespace

AxisCost::AxisCost(const Resources& resources, const Speeds& speeds, int ranks, int stride)
    : ranks_(ranks), transport_(resources.transport) {
  const Profile::Machine& machine = resources.profile.machine;
  const bool on_one_host = resources.ranks_per_host % (ranks * stride) == 0;
  const bool through_host = speeds.copies_overlap && transport_ == Transport::mpi;
  rate_ = on_one_host ? machine.network_within_host : machine.network;
  // The ranks of one host share their rings.
  if (through_host)
    rate_ = on_one_host ? machine.pinned_link : std::min(rate_, machine.pinned_link);
  latency_ = machine.message_seconds + (through_host ? 2 * machine.launch_seconds : 0);
  piece_seconds_ = transport_ == Transport::nccl ? machine.launch_seconds : 0;
  goes_directly_ = on_one_host || resources.ranks_per_host <= stride;
  copies_ = ranks > 1 && on_one_host && !speeds.copies_overlap;
}

double AxisCost::piece(double bytes) const {
  const Bytes size = piece_bytes(transport_, static_cast<Bytes>(bytes));
  return std::clamp(bytes, 1.0, static_cast<double>(size));
}

double AxisCost::hop(double bytes) const {
  if (ranks_ == 1) return 0;
  return send(bytes + (ranks_ > 2 ? piece(bytes) : 0)) + bytes / piece(bytes) * piece_seconds_;
}

double AxisCost::broadcast(double bytes) const {
  return hop(bytes) + std::max(ranks_ - 3, 0) * send(piece(bytes));
}

// Broadcasts follow each other round the ring, so only the first hop of each counts.
double AxisCost::all_gather(double share, int owners) const {
  const double in_turn = owners * hop(share);
  return goes_directly_ ? std::min(in_turn, send((ranks_ - 1) * share)) : in_turn;
}

GridCost::GridCost(const SweepLayout& layout, Method method, bool complex,
                   const Resources& resources, const Speeds& speeds)
    : layout_(layout),
      method_(traits_of(method)),
      speeds_(speeds),
      grid_(layout.grid()),
      row_(resources, speeds, grid_.columns, grid_.rows),
      column_(resources, speeds, grid_.rows, 1),
      launch_seconds_(resources.profile.machine.launch_seconds),
      update_rate_(layout.tensor_cores ? speeds.split_rate(layout.width())
                                       : speeds.flop_rate(layout.width())),
      real_flops_((complex ? 4 : 1) * (method_.reflects ? 2 : 1)),
      scalar_bytes_(static_cast<double>(layout.scalar_bytes)),
      width_(static_cast<double>(layout.width())),
      height_(static_cast<double>(layout.rows.length)),
      prefetches_(layout.buffers > (!layout.in_core() && grid_.columns > 1 ? 2 : 1)) {}

GridCost::Seconds GridCost::factor(double fetching) const {
  Seconds sum;
  const Index slabs = layout_.slabs();
  sample({0, slabs}, 6, [&](double before_last, double alike) {
    const Index end = layout_.panels() - std::lround(before_last) * layout_.slab_step();
    const Range slab{std::max<Index>(end - layout_.slab_step(), 0), end};
    sample({0, slab.begin}, 4, [&](double panel, double steps) {
      sum.left_looking += alike * steps * earlier_step(panel, slab, fetching);
    });
    sample(slab, slabs > 2 ? 4 : 12, [&](double panel, double steps) {
      const Seconds step = own_step(panel, slab);
      sum.right_looking += alike * steps * step.right_looking;
      sum.panels += alike * steps * step.panels;
    });
  });
  return sum;
}

// The host waits for a panel, and then for the exchange. Once in a round it also waits for its
// store, while the device has one update to go on with.
double GridCost::earlier_step(double panel, Range slab, double fetching) const {
  const double top = width_ * (method_.hermitian ? static_cast<double>(slab.begin) : panel);
  const double columns = width_ * static_cast<double>(slab.size());
  const double bytes = panel_bytes(local(height_ - top, grid_.rows));
  const double own = local(columns, grid_.columns);
  const double device = overlapped(update(top, columns), own) + row_.copying(bytes);
  const double travel = row_.hop(bytes) + 4 * launch_seconds_;
  const double fetch = bytes * fetching;
  if (!prefetches_) return device + travel + fetch / grid_.columns;
  const double host = travel + exchange(own);
  const double step = std::max(device, host);
  const double stall = speeds_.copies_overlap ? std::max(host + fetch - step, 0.0) : fetch;
  return step + stall / grid_.columns;
}

GridCost::Seconds GridCost::own_step(double panel, Range slab) const {
  const double top = width_ * (panel + 1);
  const auto end = std::min(slab.end * layout_.width(), layout_.columns.length);
  const double columns = std::max(static_cast<double>(end) - top, 0.0);
  const double own = local(columns, grid_.columns);
  const double rows = local(height_ - top + width_, grid_.rows);
  const double block = panel_bytes(width_);
  const double work = update(top, columns);
  const double square = width_ * width_;

  // What the panel's process column computes, waits for among its ranks, and sends along the rows.
  const bool tournament = layout_.split() && !method_.hermitian;
  const double nominees = std::min(grid_.rows * width_, height_ - top + width_);
  const auto computing = [&](double crowding) {
    return pivoting(rows, crowding) +
           (tournament ? pivoting(nominees, crowding) + arithmetic(rows * square) : 0);
  };
  double waiting = 4 * launch_seconds_;
  if (layout_.split()) waiting += exchange(width_) + 8 * launch_seconds_;
  // Without pivots, only the next diagonal block's rank must have this one soon.
  waiting += tournament ? nominees / width_ * column_.send(block) + column_.broadcast(block)
                        : column_.hop(block);
  const double bytes = panel_bytes(rows + (layout_.split() ? width_ : 0));
  const double travel = row_.hop(bytes);

  // A GPU updates while a panel's kernels wait for each other. A CPU does one thing at a time, and
  // a split panel's later kernels wait for their turn behind a part of the update.
  const bool gpu = speeds_.copies_overlap;
  const auto chain = [&](double crowding) {
    // The host sees the update's exchange through, while the panel's first kernels run.
    const double first = pivoting(tournament ? rows : width_, crowding);
    return arithmetic(rows * square) + computing(crowding) + waiting + travel +
           std::max(exchange(own - width_) - first, 0.0);
  };
  const double panels = chain(gpu ? std::min(work / chain(0), 1.0) : 0);
  const double queuing = !gpu && layout_.split() ? work / parts(own) : 0;
  const double busy = gpu ? arithmetic((tournament ? 2 : 1) * rows * square) : computing(0);
  const double device = overlapped(work, own) + (busy + exchange(width_)) / grid_.columns +
                        row_.copying(bytes) + (prefetches_ ? 0 : travel);
  return {.right_looking = std::max(device, panels + queuing), .panels = panels};
}

// Of the rank that has most, on average over the blocks at which `length` may start.
double GridCost::local(double length, int ranks) const {
  return std::clamp((length + width_ * (ranks - 1) / 2) / ranks, 0.0, std::max(length, 0.0));
}

// Of one batch.
double GridCost::parts(double columns) const {
  const double batch = std::min(columns, static_cast<double>(layout_.exchanged_columns));
  const auto least = static_cast<double>(std::max(layout_.width(), least_part_columns));
  return std::clamp(batch / least, 1.0, static_cast<double>(most_parts));
}

// All ranks get the block row. Its blocks lie on the diagonal's ranks, or else its pivot rows lie
// at random, and the diagonal block's owner sends each rank as many rows in return.
double GridCost::exchange(double columns) const {
  if (!layout_.split() || columns <= 0) return 0;
  const double count =
      parts(columns) * std::max(columns / static_cast<double>(layout_.exchanged_columns), 1.0);
  const double bytes = panel_bytes(columns) / count;
  if (method_.hermitian) {
    const double blocks = std::ceil(columns / count / width_);
    const int owners = grid_.rows / std::gcd(grid_.rows, grid_.columns);
    const int present = blocks < owners ? static_cast<int>(blocks) : owners;
    return count * column_.all_gather(bytes / present, present);
  }
  const double share = bytes / grid_.rows;
  const double largest = std::min(bytes, share * (1 + std::sqrt(grid_.rows / width_)));
  return count * (column_.all_gather(largest, grid_.rows) + column_.send((grid_.rows - 1) * share));
}

// Of so many of the matrix's columns. Row swaps and the triangular solve, which every process row
// makes, take as long as some more height would.
double GridCost::update(double first_row, double columns) const {
  const double own = local(columns, grid_.columns);
  const double rows = method_.hermitian ? local(height_ - first_row - columns / 2, grid_.rows)
                                        : local(height_ - first_row, grid_.rows) + 1.5 * width_;
  return real_flops_ * 2 * rows * own * width_ / update_rate_;
}

// The device waits for the first part of an exchange, or the link for the last part of the work.
double GridCost::overlapped(double work, double columns) const {
  const double travel = exchange(columns);
  return std::max(work, travel) + std::min(work, travel) / parts(columns) +
         column_.copying(panel_bytes(columns));
}

// A panel's many short kernels run one after the other. For the part of the time that updates crowd
// a GPU, they wait as long again for room.
double GridCost::pivoting(double rows, double crowding) const {
  return (1 + crowding) * width_ / speeds_.panel_columns + arithmetic(rows * width_ * width_);
}

// In a panel, at about half the updates' rate.
double GridCost::arithmetic(double flops) const {
  return 2 * real_flops_ * flops / speeds_.peak_flops;
}

}  // namespace ladle::solvers
