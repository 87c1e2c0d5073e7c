#include "framework/io/spread.hpp"

#include <algorithm>
#include <numeric>

#include "framework/core/checksum.hpp"
#include "framework/core/stop.hpp"
#include "framework/io/array/conversion.hpp"
#include "framework/memory/block.hpp"

namespace ladle {
namespace {

// Rows of an array of which this rank has only some: its own, and copies before and after those.
class SpreadRows final : public Storage {
 public:
  SpreadRows(const FoundArray& own, Range given, Range reach)
      : own_(own.storage),
        shape_(own.info.shape),
        element_(own.type.type.size),
        given_(given),
        reach_(reach),
        copies_(allocate_host(reach.size() * row_bytes())) {}  // its own rows' pages stay untouched

  Bytes row_bytes() const { return element_ * element_count({shape_.begin() + 1, shape_.end()}); }

  HostBytes copy_of(Range rows) const {
    if (rows.empty()) return {};
    return copies_.span.subspan((rows.begin - reach_.begin) * row_bytes(),
                                rows.size() * row_bytes());
  }

  void read_own(Range rows, HostBytes to, ReadContext& context) const {
    if (to.empty()) return;
    Window window = dense_window(with_rows(rows.size()), element_, to.data());
    window.axes[0].range = shifted(rows, -given_.begin);
    own_->read(window, context);
  }

  void read(const Window& window, ReadContext& context) const override {
    const Range rows = window.axes[0].range;
    LADLE_ASSERT(reach_.begin <= rows.begin && rows.end <= reach_.end);
    const auto part = [&](Range range, Index origin) -> std::optional<Window> {
      if (intersect(rows, range).empty()) return std::nullopt;
      Window clipped = window.clipped(0, range);
      clipped.axes[0].range = shifted(clipped.axes[0].range, -origin);
      return clipped;
    };
    if (const auto own = part(given_, given_.begin)) own_->read(*own, context);
    for (const Range others : {Range{0, given_.begin}, Range{given_.end, rows.end}}) {
      if (const auto copied = part(others, reach_.begin)) {
        fill_from_memory(*copied, with_rows(reach_.size()), copies_.span.data());
      }
    }
  }

 private:
  Shape with_rows(Index rows) const {
    Shape shape = shape_;
    shape[0] = rows;
    return shape;
  }

  StoragePtr own_;
  Shape shape_;
  Bytes element_;
  Range given_;
  Range reach_;
  Block<Space::host> copies_;
};

void join_column(Comm& comm, FoundArray& column, const RowStarts& starts, Reach reach,
                 ReadContext& context) {
  const int me = comm.rank();
  const auto given = [&](int rank) { return Range{starts[rank], starts[rank + 1]}; };
  const auto reached = [&](int rank) {
    return reach == Reach::all ? Range{0, starts.back()}
                               : even_share(starts.back(), comm.size(), rank);
  };
  const auto moving = [&](int from, int to) {
    const Range rows = intersect(given(from), reached(to));
    return from == to || rows.empty() ? Range{} : rows;
  };
  const auto rows = std::make_shared<SpreadRows>(column, given(me), reached(me));
  const Bytes width = rows->row_bytes();
  const Index step = std::max<Index>(1, 32 * MiB / comm.size() / std::max<Bytes>(width, 1));
  Index most = 0;
  for (int peer = 0; peer < comm.size(); ++peer) most = std::max(most, moving(me, peer).size());
  const Index rounds = ceil_div(comm.all_reduce_value(most, Reduction::max), step);

  std::vector<std::vector<std::byte>> outboxes(comm.size());
  for (Index round = 0; round < rounds; ++round) {
    stop_if_requested();
    const auto now = [&](Range all) {
      return shifted(chunk_of(all.size(), step, round), all.begin);
    };
    std::vector<ConstHostBytes> sends;
    std::vector<HostBytes> receives;
    for (int peer = 0; peer < comm.size(); ++peer) {
      const Range out = now(moving(me, peer));
      outboxes[peer].resize(out.size() * width);
      rows->read_own(out, outboxes[peer], context);
      sends.emplace_back(HostBytes(outboxes[peer]));
      receives.push_back(rows->copy_of(now(moving(peer, me))));
    }
    comm.exchange(sends, receives);
  }
  column.info.shape[0] = starts.back();
  column.info.layout = Layout::row_major;  // plans must not depend on how one rank holds its rows
  column.storage = rows;
}

std::uint64_t hash_of(const Array& array, ReadContext& context) {
  std::uint64_t hash = stable_hash(array.type().name() + format_shape(array.shape()));
  const auto add = [&](Range rows) {
    read_in_blocks(array, {rows, {0, array.columns()}}, context,
                   [&](ConstHostBytes block) { hash = 31 * hash + checksum(block); });
  };
  constexpr Index samples = 64;
  const Index step = std::max<Index>(1, array.rows() / samples);
  const Index sampled = std::max<Index>(1, 256 * KiB / std::max<Bytes>(array.row_bytes(), 1));
  const Index taken = is_held_on_gpu(array) ? std::min(step, sampled) : step;
  for (Index row = 0; row < array.rows() && array.columns() > 0; row += step) {
    stop_if_requested();
    add({row, std::min(row + taken, array.rows())});
  }
  return hash;
}

}  // namespace

RowStarts join_rows(Comm& comm, HeldArrays& table, Reach reach) {
  const ArrayInfo& first = table.arrays.at(0).info;
  for (const FoundArray& column : table.arrays) {
    const ArrayInfo& info = column.info;
    if (info.shape.empty()) fail("{} is a scalar: it has no rows to sort.", info.where);
    if (info.shape[0] == first.shape[0]) continue;
    fail("on rank {}, {} has {} rows, but {} has {}.", comm.rank(), info.where, info.shape[0],
         first.where, first.shape[0]);
  }
  RowStarts starts = comm.all_gather_value(first.shape[0]);
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});
  JobLog unheard;
  ReadContext context({}, unheard);
  for (FoundArray& column : table.arrays) join_column(comm, column, starts, reach, context);
  return starts;
}

void require_same_arrays(Comm& comm, const HeldArrays& held) {
  JobLog unheard;
  ReadContext context({}, unheard);
  for (const FoundArray& found : held.arrays) {
    const std::uint64_t mine = hash_of(*make_array(found, {}), context);
    if (comm.broadcast_value(mine, 0) != mine) {
      fail("{} is not the same on ranks 0 and {}. Give every rank the same array.",
           found.info.where, comm.rank());
    }
    if (comm.broadcast_value(found.info.layout, 0) != found.info.layout) {
      fail("{} lies in C's order on one of ranks 0 and {}, and in Fortran's on the other.",
           found.info.where, comm.rank());
    }
  }
}

}  // namespace ladle
