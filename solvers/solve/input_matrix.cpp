#include "solvers/solve/input_matrix.hpp"

#include "solvers/checks/long_product.hpp"
#include "solvers/kernels/cpu/narrow_product.hpp"
#include "solvers/matrix/rounding.hpp"
#include "solvers/solve/row_reader.hpp"

namespace ladle::solvers {
namespace {

// One thread's work in multiply_on_host. A tile and its rows of X fit the second cache.
constexpr Index band_columns = 32;
constexpr Bytes tile_bytes = 512 * KiB;

// Y += M^H X, for the columns `band` of M.
template <Scalar T>
void multiply_band(const MatrixSource<T>& m, Range band, HostMatrix<T> x, HostMatrix<T> y,
                   HostSpan<T> memory) {
  const Index height = memory.size() / narrow_group;
  for (Index down = 0; down * height < x.rows(); ++down) {
    const Range rows = chunk_of(x.rows(), height, down);
    for (Index across = 0; across * narrow_group < band.size(); ++across) {
      const Range columns = shifted(chunk_of(band.size(), narrow_group, across), band.begin);
      const HostMatrix<T> tile(memory, rows.size(), columns.size());
      m.read({rows, columns}, Layout::column_major, tile.span());
      add_narrow_product(Op::adjoint, tile, x.rows(rows), y.rows(columns));
    }
  }
}

}  // namespace

template <Scalar T>
typename InputMatrix<T>::Runs InputMatrix<T>::stored_rows(const Panel<T>& panel) const {
  return own_rows(
      {layout_.half() ? panel.columns.begin / layout_.width() : 0, layout_.rows.blocks()});
}

template <Scalar T>
Event InputMatrix<T>::fill(const Runs& rows, const Panel<T>& to) {
  Event arrival;
  for (const auto& run : rows) {
    arrival = input_.m().fill({run.global, to.columns}, to.rows(run.local), *filling_);
  }
  return arrival;
}

template <Scalar T>
Event InputMatrix<T>::read(const Panel<T>& to) {
  return fill(stored_rows(to), to);
}

template <Scalar T>
bool InputMatrix<T>::read_together(Range panels) {
  if (!mirrored_ || !triangle_lies_across(input_.problem())) return false;
  const auto phase = log_.phase("read");
  read_by_rows(input_.m(), panels_, panels, *filling_);
  return true;
}

template <Scalar T>
void InputMatrix<T>::arrived(Index number, const Panel<T>& panel, Stream& stream) {
  for (const auto& run : stored_rows(panel)) {
    measure({run.global, panel.columns}, panel.rows(run.local), stream);
  }
  if (has_room_for(number) && kept(number).body.data() != panel.body.data()) {
    copy(kept(number).body, panel.body, stream);
  }
  arrived_[number] = true;
}

// The rows of a tile that stand for a tile above the diagonal too.
template <Scalar T>
Range InputMatrix<T>::mirrored_rows(const Box& place) const {
  return mirrored_ ? intersect(place.rows, {place.columns.end, layout_.rows.length}) : Range{};
}

template <Scalar T>
void InputMatrix<T>::measure(const Box& place, Matrix<T> tile, Stream& stream) const {
  norms_.add(tile, place, kernels_, stream);
  if (const Range rows = mirrored_rows(place); !rows.empty()) {
    norms_.add_mirrored(tile.below(rows.begin - place.rows.begin), {rows, place.columns}, kernels_,
                        stream);
  }
}

template <Scalar T>
Panel<T> InputMatrix<T>::kept(Index panel) const {
  return panels_.panel_in(panels_.stored_in(copy_.subspan(layout_.stored_bytes(panel)), panel),
                          panel);
}

// Where they lie, or else through a buffer, where the runs' local rows are.
template <Scalar T>
void InputMatrix<T>::stream_tiles(Index panel, const Runs& rows, const Visit& queue_work) {
  if (rows.empty()) return;
  const Range columns = layout_.columns.block(panel);
  if (const Matrix<T> all = input_.m().in_place({{0, layout_.rows.length}, columns}, {});
      !all.empty()) {
    for (const auto& run : rows) queue_work({run.global, columns}, all.rows(run.global));
    return;
  }
  panels_.with_buffer([&](DeviceBytes memory) {
    const Index height = layout_.most_local_rows();
    const auto to =
        Panel<T>::in({memory.as<T>(), height, columns.size(), layout_.stride}, columns, height);
    panels_.trailing().stream->wait(fill(rows, to));
    for (const auto& run : rows) queue_work({run.global, columns}, to.rows(run.local));
  });
}

template <Scalar T>
void InputMatrix<T>::for_each_tile(Index panel, const Visit& queue_work) {
  if (!is_kept(panel)) return stream_tiles(panel, multiplied_rows(panel), queue_work);
  const Panel<T> values = kept(panel);
  for (const auto& run : multiplied_rows(panel)) {
    queue_work({run.global, values.columns}, values.rows(run.local));
  }
}

template <Scalar T>
void InputMatrix<T>::start_norms() {
  norms_.clear(*panels_.trailing().stream);
  arrived_.assign(arrived_.size(), false);
}

template <Scalar T>
void InputMatrix<T>::finish_norms() {
  const auto phase = log_.phase("check");
  Stream& stream = *panels_.trailing().stream;
  for (const Index k : panels_.own()) {
    if (!arrived_[k]) {
      panels_.with_buffer([&](DeviceBytes memory) {
        const Panel<T> panel = panels_.panel_in(panels_.stored_in(memory, k), k);
        stream.wait(read(panel));
        arrived(k, panel, stream);
      });
    }
    if (!layout_.half() || mirrored_) continue;
    stream_tiles(k, own_rows({0, k}),
                 [&](const Box& place, Matrix<T> tile) { measure(place, tile, stream); });
  }
  norms_.collect(stream, panels_.transfer().staging(), panels_.comm());
}

template <Scalar T>
void InputMatrix<T>::scale_by_diagonal(Scaling& scaling) {
  constexpr Index step = 32;
  Comm& comm = panels_.comm();
  const Index n = layout_.columns.length;
  const Range own = even_share(n, comm.size(), comm.rank());
  std::vector<T> memory(step * step);
  for (Index first = own.begin; first < own.end; first += step) {
    const Range range{first, std::min(first + step, own.end)};
    const HostMatrix<T> block(memory, range.size(), range.size());
    input_.m().read({range, range}, Layout::column_major, block.span());  // it has no scales yet
    for (Index j = 0; j < range.size(); ++j) {
      scaling.rows.set(first + j, symmetric_normalizer(exponent_of(std::abs(block(j, j)))));
    }
  }
  const HostSpan<std::int16_t> exponents = scaling.rows.values();
  for (int rank = 0; rank < comm.size(); ++rank) {
    comm.broadcast(exponents.subspan(even_share(n, comm.size(), rank)).bytes(), rank);
  }
  std::copy_n(exponents.begin(), n, scaling.columns.values().begin());
}

template <Scalar T>
void InputMatrix<T>::multiply(Op op, Matrix<T> x, Matrix<T> y) {
  if (x.empty()) return;
  Stream& stream = *panels_.trailing().stream;
  const auto add_product = [&](Op by, const Box& place, Matrix<T> m) {
    if (by == Op::adjoint) {
      return add_long_product(kernels_, m, x.rows(place.rows), y.rows(place.columns), stream);
    }
    kernels_.multiply(1, Op::plain, m, Op::plain, x.rows(place.columns), 1, y.rows(place.rows),
                      stream);
  };
  kernels_.zero(y, stream);
  for (const Index k : panels_.own()) {
    for_each_tile(k, [&](const Box& place, Matrix<T> m) {
      add_product(op, place, m);
      if (const Range rows = mirrored_rows(place); !rows.empty()) {
        add_product(opposite(op), {rows, place.columns}, m.below(rows.begin - place.rows.begin));
      }
    });
    panels_.keep_pace();
  }
  stream.synchronize();
}

template <Scalar T>
void InputMatrix<T>::multiply_distributed(Op op, Matrix<T> x, Matrix<T> y) {
  Stream& stream = *panels_.trailing().stream;
  const auto add_product = [&](Op by, const Panel<T>& panel, Index first_row) {
    ProcessColumn<T> column(panel, kernels_, panels_.trailing());
    const Range rows{first_row, panels_.local_rows()};
    const Matrix<T> m = panel.rows(rows);
    if (by == Op::adjoint) {
      return column.reduce_block_row(y, [&](Matrix<T> y1, Range columns) {
        add_long_product(kernels_, m, x.block(rows, columns), y1, stream);
      });
    }
    column.broadcast_block_row(x, [&](Matrix<T> x1, Range columns) {
      kernels_.multiply(1, Op::plain, m, Op::plain, x1, 1, y.block(rows, columns), stream);
    });
  };
  kernels_.zero(y, stream);
  panels_.for_each(
      {.panels = {0, layout_.panels()}, .reads = mirrored_ ? Reads::lower_body : Reads::body},
      [&](Index, const Panel<T>* panel) {
        add_product(op, *panel, panel->first_row);
        if (mirrored_) add_product(opposite(op), *panel, panel->diagonal_rows.end);
      },
      [&](Index k, const Panel<T>& to) {
        if (!is_kept(k)) return fill(multiplied_rows(k), to);
        copy(to.body, kept(k).body, *filling_);
        return filling_->record();
      });
  panels_.synchronize();
}

template <Scalar T>
void InputMatrix<T>::multiply_on_host(HostMatrix<T> x, HostMatrix<T> y) {
  if (x.empty()) return;
  LADLE_ASSERT(!layout_.split());
  for (Index j = 0; j < y.columns(); ++j) std::fill_n(y.column(j).data(), y.rows(), T{0});
  for (const BlockCyclic::Run& own : layout_.columns.runs(panels_.grid().q())) {
    const Range run = own.global;
    panels_.transfer().staging().lend_slots(
        ceil_div(run.size(), band_columns), [&](Index band, HostBytes slot) {
          multiply_band(input_.m(), shifted(chunk_of(run.size(), band_columns, band), run.begin), x,
                        y, slot.first(std::min(slot.size(), tile_bytes)).as<T>());
        });
  }
}

#define LADLE_INSTANTIATE(T) template class InputMatrix<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
