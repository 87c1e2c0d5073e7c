#pragma once

#include "solvers/kernels.hpp"
#include "solvers/mover.hpp"

namespace ladle::solvers {

// Makes `y` the columns `range` of the identity, and returns when that is done.
template <Scalar T>
void set_to_identity(Matrix<T> y, Range range, Kernels<T>& kernels, const Mover<T>& mover,
                     Stream& stream) {
  kernels.zero(y, stream);
  stream.synchronize();
  mover.upload(y.rows(range).diagonal(), Layout::column_major, [](const Box&, HostMatrix<T> tile) {
    std::fill(tile.span().begin(), tile.span().end(), T{1});
  });
}

}  // namespace ladle::solvers
