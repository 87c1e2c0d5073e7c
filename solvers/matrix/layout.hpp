#pragma once

#include <limits>

#include "framework/checkpoint/store.hpp"
#include "framework/comm/channel.hpp"
#include "framework/core/grid.hpp"
#include "solvers/matrix/block_cyclic.hpp"
#include "solvers/matrix/split_memory.hpp"

namespace ladle::solvers {

inline constexpr Index most_reflected_columns = 32768;  // more at once are no faster

// A process column exchanges the rows of an update in a few parts, through three buffers: for the
// pivot rows as they come, for the rows that those displace, and for the pivot rows in order.
inline constexpr Index most_parts = 8;
inline constexpr Index least_part_columns = 256;
inline constexpr Index exchange_buffers = 3;

// Whether a panel is stored at full height, or from its diagonal block down.
enum class Extent { square, lower_half };

// Where the matrix lies while it is factored: block-cyclic on a P x Q grid. A panel is a column of
// blocks, and belongs to one process column, each of whose ranks keeps its blocks as one matrix.
// Below, `q` is a process column.
struct SweepLayout {
  BlockCyclic rows;     // over the P process rows
  BlockCyclic columns;  // over the Q process columns
  Extent extent = Extent::square;
  Bytes scalar_bytes = 0;
  Index stride = 0;       // leaves room for the footer of any method that the plan allows
  Index taper = 0;        // each of a rank's panels has this much less stride than the one before
  Index slab_panels = 1;  // of each rank, in one slab
  StoreShape store;       // of the finished panels; wholly on the device or not at all
  bool pinned = false;    // for a store on the host: whether the device copies without the ring
  int buffers = 0;        // for panels that pass through the device
  Index reflected_columns = 0;  // that QR updates at once; 0 if the plan does not allow QR
  Index scratch_columns = 0;    // as tall as a panel is wide, that a method has on each queue
  Index exchanged_columns = 0;  // whose rows a process column exchanges at once; 0 if P = 1
  bool tournament = false;      // whether there is room to pivot on several process rows
  bool tensor_cores = false;    // whether there is room to split single-precision products

  // The ranks of a process column are neighbours, since they exchange the shortest messages.
  Grid grid() const { return {rows.ranks, columns.ranks}; }
  int process_row(int rank) const { return rank % rows.ranks; }
  int process_column(int rank) const { return rank / rows.ranks; }

  Index panels() const { return columns.blocks(); }
  Index width() const { return columns.width; }
  bool half() const { return extent == Extent::lower_half; }
  // Whether a panel lies on several ranks. Each then has a copy of its diagonal block.
  bool split() const { return rows.ranks > 1; }
  Index most_local_rows() const { return rows.local_length(0); }
  Index most_local_columns() const { return columns.local_length(0); }

  // For a method whose footer has that many rows. The taper is the mean over the process rows, so
  // one of them may be a block taller.
  Index least_stride(Index footer) const {
    return most_local_rows() + footer + (!split() ? 0 : half() ? 2 * width() : width());
  }
  // Tall columns start on cache lines.
  Index alignment() const { return most_local_rows() < 4096 ? 1 : 128 / scalar_bytes; }
  Index stride_of(Index panel) const { return stride - panel / columns.ranks * taper; }

  // Of a block of whole columns, such as right-hand sides. It has room for P of any rank's share.
  Index block_stride() const {
    return split() ? round_up(rows.ranks * most_local_rows(), alignment()) : stride;
  }

  // The rows that meet in a tournament's last round, and the room that any round needs.
  Index most_nominees() const { return std::min(rows.ranks * width(), rows.length); }
  Index board_rows() const {
    return round_up(std::max(most_local_rows(), most_nominees()), alignment());
  }

  // For a queue's products with up to that many rows and columns.
  SplitShape split_shape(Index most_rows, Index most_columns) const {
    if (!tensor_cores) return {};
    return SplitShape::of(std::min(most_local_rows(), most_rows),
                          std::min(most_local_columns(), most_columns), width(),
                          scalar_bytes > size_of<float>);
  }

  // In core, a slab is a window on the store. Otherwise it has memory of its own.
  bool in_core() const { return store.tier() == Tier::device; }
  Bytes column_bytes() const { return checked_multiply(stride, scalar_bytes); }
  // What the driver takes of the device's memory: 8 bytes for each pinned page.
  Bytes page_tables() const { return pinned ? store.size / 512 : 0; }
  Index slab_columns() const { return slab_panels * width(); }
  Index slab_step() const { return slab_panels * columns.ranks; }
  Index slabs() const { return ceil_div(panels(), slab_step()); }

  // The slab that holds `panel`, from there on. Only the first slab is short: the work starts
  // sooner, and fewer finished panels must pass by the later ones.
  Range slab_from(Index panel) const {
    const Index after = std::max<Index>(panels() - panel - 1, 0);
    return {panel, panels() - round_down(after, slab_step())};
  }

  // Out of core, where a share of some panels of one slab lies in the slab's memory.
  // A panel takes the place of the one that is a slab_step() before it.
  Range slab_columns_of(Range range, int q) const {
    const Index to_come = columns.owned_before(panels(), q) - columns.owned_before(range.begin, q);
    const Index first = (round_up(to_come, slab_panels) - to_come) * width();
    const Index count = columns.local(range, q).size();
    return count == 0 ? Range{} : Range{first, first + count};
  }

  // Out of core, the first of the last slab's panels that lie beyond `spare_bytes` of its memory.
  Index first_panel_beyond(Bytes spare_bytes) const {
    const Index covered = ceil_div(spare_bytes, width() * column_bytes()) * columns.ranks;
    return std::clamp<Index>(panels() - slab_step() + covered, 0, panels());
  }

  // The place of a share of some panels in a rank's store, and of one panel in its owners'.
  Range stored_bytes(Range range, int q) const {
    const auto before = [&](Index column) {
      const Index whole = column / width();
      const Index saved = taper * (whole * (whole - 1) / 2 * width() + whole * (column % width()));
      return checked_multiply(column, column_bytes()) - saved * scalar_bytes;
    };
    const Range local = columns.local(range, q);
    return {before(local.begin), before(local.end)};
  }
  Range stored_bytes(Index panel) const {
    return stored_bytes({panel, panel + 1}, columns.owner(panel));
  }

  // For an m x n matrix, and a store that is still to be placed.
  static SweepLayout of(Index m, Index n, Index width, Index footer, Bytes scalar_bytes,
                        Grid grid = {}, Extent extent = Extent::square) {
    SweepLayout layout{{m, width, grid.rows}, {n, width, grid.columns}, extent, scalar_bytes};
    const Index step = layout.alignment();
    layout.stride = round_up(layout.least_stride(footer), step);
    if (layout.half()) {
      const Index drop = width * grid.columns / grid.rows;
      layout.taper = drop < 8 * step ? drop : round_down(drop, step);
    }
    layout.store.size = layout.stored_bytes({0, layout.panels()}, 0).end;
    layout.exchanged_columns = layout.split() ? width : 0;
    return layout;
  }
};

struct QueueMemory {
  // For work on `columns` columns at once, and `at_least` so many numbers.
  QueueMemory(Workspace& memory, const SweepLayout& layout, const SplitShape& products,
              Index columns, Index at_least = 0)
      : work(
            memory.device.take(std::max(layout.width() * columns, at_least) * layout.scalar_bytes)),
        indices(memory.device.take<Index>(layout.split() ? 4 * layout.width() : 0)),
        scratch(memory.device.take(layout.width() * layout.scratch_columns * layout.scalar_bytes)),
        split(memory, products) {}

  DeviceBytes work;
  DeviceSpan<Index> indices;
  DeviceBytes scratch;
  SplitMemory split;
};

struct SweepMemory {
  // Once the matrix is factored, the slab's memory is free for `spare_bytes` of other work.
  // The channels share about `message_bytes`.
  SweepMemory(Workspace& memory, const SweepLayout& layout, Bytes spare_bytes, Bytes message_bytes)
      : store(memory, layout.store),
        slab(memory.device.take(std::max(
            spare_bytes, layout.in_core() ? 0 : layout.slab_columns() * layout.column_bytes()))),
        buffers(memory.device.take(layout.buffers * layout.width() * layout.column_bytes())),
        trailing(memory, layout, layout.split_shape(all, all), work_columns(layout, all)),
        lookahead(memory, layout, layout.split_shape(SplitShape::tallest_tile, layout.width()),
                  work_columns(layout, layout.width()), tournament_size(layout)),
        row_ring(take_ring(memory, layout, layout.columns, message_bytes)),
        column_ring(take_ring(memory, layout, layout.rows, message_bytes)),
        first_spared(layout.first_panel_beyond(spare_bytes)) {}

  StoreMemory store;
  DeviceBytes slab;
  DeviceBytes buffers;
  QueueMemory trailing;
  QueueMemory lookahead;
  HostBytes row_ring;
  HostBytes column_ring;
  Index first_spared;  // out of core, the other work leaves the panels from here on in place

 private:
  static constexpr Index all = std::numeric_limits<Index>::max();

  static Index work_columns(const SweepLayout& layout, Index most) {
    return std::min(layout.reflected_columns, most) +
           exchange_buffers * std::min(layout.exchanged_columns, most);
  }
  static Index tournament_size(const SweepLayout& layout) {
    return layout.tournament ? (layout.board_rows() + layout.most_nominees() + 1) * layout.width()
                             : 0;
  }
  static HostBytes take_ring(Workspace& memory, const SweepLayout& layout, const BlockCyclic& axis,
                             Bytes message_bytes) {
    if (axis.ranks == 1) return {};
    const int channels = layout.split() && layout.columns.ranks > 1 ? 2 : 1;
    return memory.host.take(Channel::ring_bytes(message_bytes / channels, layout.store.size));
  }
};

}  // namespace ladle::solvers
