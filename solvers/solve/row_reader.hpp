#pragma once

#include "solvers/matrix/panel_store.hpp"
#include "solvers/matrix/sources/tile_kernels.hpp"
#include "solvers/solve/input.hpp"

namespace ladle::solvers {

// Whether the lower half of M's columns would take a short read from each line of the file.
inline bool triangle_lies_across(const Problem& problem) {
  return problem.a && problem.triangle && problem.a->stored_share > 0 &&
         (problem.triangle == Triangle::lower) == (problem.a->info.layout == Layout::row_major);
}

// Fills the lower half of some panels of a Hermitian M, whose triangle lies across them. Each row
// of blocks is read as its mirror image, in long lines, and the device turns it over. The store
// must be in core, on one rank.
template <Scalar T>
void read_by_rows(const MatrixSource<T>& m, PanelStore<T>& panels, Range range, Stream& stream) {
  const SweepLayout& layout = panels.layout();
  const TileKernels<T>& kernels = tile_kernels<T>(m.transfer().staging().device());
  const Index left = range.begin * layout.width();
  std::vector<Event> turned(layout.buffers);
  for (Index block = range.begin; block < layout.panels(); ++block) {
    const Range rows = layout.rows.block(block);
    const Range columns{left, std::min(range.end * layout.width(), rows.end)};
    const int buffer = static_cast<int>(block % layout.buffers);
    const Matrix<T> image(panels.idle_buffer(buffer), columns.size(), rows.size());
    turned[buffer].synchronize();
    stream.wait(m.fill({columns, rows}, image, stream));
    for (const Index k : panels.own({range.begin, std::min(range.end, block + 1)})) {
      const Panel<T> panel = panels.panel_at(k);
      kernels.reflect(panel.rows(rows), image.rows(shifted(panel.columns, -left)),
                      {.transposed = true, .conjugated = true}, 1, stream);
    }
    turned[buffer] = stream.record();
  }
  stream.synchronize();
}

}  // namespace ladle::solvers
