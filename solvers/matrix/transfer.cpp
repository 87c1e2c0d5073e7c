#include "solvers/matrix/transfer.hpp"

namespace ladle::solvers {
namespace {

// A matrix cut into boxes of at most `most` elements.
class Tiling {
 public:
  Tiling(Index rows, Index columns, Index most, Layout order)
      : rows_(rows),
        columns_(columns),
        tile_rows_(order == Layout::column_major ? std::min(rows, most)
                                                 : std::max<Index>(most / columns, 1)),
        tile_columns_(most / tile_rows_) {}

  Index count() const { return ceil_div(rows_, tile_rows_) * ceil_div(columns_, tile_columns_); }

  Box box(Index index) const {
    const Index down = ceil_div(rows_, tile_rows_);
    return {chunk_of(rows_, tile_rows_, index % down),
            chunk_of(columns_, tile_columns_, index / down)};
  }

 private:
  Index rows_;
  Index columns_;
  Index tile_rows_;
  Index tile_columns_;
};

template <class T>
Tile tile_of(Matrix<T> a) {
  return {a.span().bytes(), a.rows() * size_of<T>, a.columns(), a.stride() * size_of<T>};
}

}  // namespace

template <Scalar T>
void MatrixTransfer<T>::upload(Matrix<T> to, Layout cheap, const Visit& fill) const {
  if (!to.empty()) start_upload(to, cheap, fill).synchronize();
}

template <Scalar T>
Event MatrixTransfer<T>::start_upload(Matrix<T> to, Layout cheap, const Visit& fill) const {
  if (to.empty()) return staging_.upload_tiles(0, {}, {});
  const Tiling tiling(to.rows(), to.columns(), tile_elements(to.rows() * to.columns()), cheap);
  return staging_.upload_tiles(
      tiling.count(), [&](Index index) { return tile_of(to.block(tiling.box(index))); },
      [&](Index index, HostBytes memory) {
        const Box box = tiling.box(index);
        fill(box, {memory.as<T>(), box.rows.size(), box.columns.size()});
      });
}

template <Scalar T>
void MatrixTransfer<T>::download(Matrix<T> from, const Visit& drain) const {
  if (from.empty()) return;
  const Tiling tiling(from.rows(), from.columns(), tile_elements(from.rows() * from.columns()),
                      Layout::column_major);
  staging_.download_tiles(
      tiling.count(), [&](Index index) { return tile_of(from.block(tiling.box(index))); },
      [&](Index index, ConstHostBytes memory) {
        const Box box = tiling.box(index);
        // The slot is this thread's until it returns, so the drain may write to it.
        const HostSpan<T> values(const_cast<T*>(memory.as<T>().data()), box.size());
        drain(box, {values, box.rows.size(), box.columns.size()});
      });
}

template <Scalar T>
void MatrixTransfer<T>::upload(Matrix<T> to, HostMatrix<T> from) const {
  upload(to, Layout::column_major,
         [&](const Box& box, HostMatrix<T> tile) { copy(tile, from.block(box)); });
}

template <Scalar T>
void MatrixTransfer<T>::download(HostMatrix<T> to, Matrix<T> from) const {
  download(from, [&](const Box& box, HostMatrix<T> tile) { copy(to.block(box), tile); });
}

template <Scalar T>
void MatrixTransfer<T>::broadcast(Matrix<T> matrix, int root) const {
  if (comm_.size() == 1) return;
  through_host(matrix, comm_.rank() == root, comm_.rank() != root,
               [&](HostBytes piece) { comm_.broadcast(piece, root); });
}

template <Scalar T>
void MatrixTransfer<T>::send(Matrix<T> matrix, int from, int to) const {
  if (from == to) return;
  through_host(matrix, comm_.rank() == from, comm_.rank() == to,
               [&](HostBytes piece) { comm_.transfer(piece, from, to); });
}

template <Scalar T>
void MatrixTransfer<T>::sum_over_ranks(Matrix<T> matrix) const {
  if (comm_.size() == 1) return;
  through_host(matrix, true, true,
               [&](HostBytes piece) { comm_.all_reduce(piece.as<Real<T>>(), Reduction::sum); });
}

template <Scalar T>
void MatrixTransfer<T>::through_host(Matrix<T> matrix, bool sending, bool receiving,
                                     const std::function<void(HostBytes)>& post) const {
  if (matrix.empty()) return;
  const Tiling tiling(matrix.rows(), matrix.columns(), messages_.size(), Layout::column_major);
  for (Index index = 0; index < tiling.count(); ++index) {
    const Matrix<T> part = matrix.block(tiling.box(index));
    const HostMatrix<T> piece(messages_, part.rows(), part.columns());
    if (sending) download(piece, part);
    post(piece.span().bytes());
    if (receiving) upload(part, piece);
  }
}

#define LADLE_INSTANTIATE(T) template class MatrixTransfer<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
