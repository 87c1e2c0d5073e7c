#pragma once

#include <cmath>

#include "solvers/kernels/kernels.hpp"

namespace ladle::solvers {

// Y += A^H X, a band of rows at a time. One long sum would gather rounding errors, which a check
// would take for errors of the solution.
template <Scalar T>
void add_long_product(Kernels<T>& kernels, Matrix<T> a, Matrix<T> x, Matrix<T> y, Stream& stream) {
  // A GPU deals out the sums of a wide A and a few columns to hundreds of threads anyway.
  const bool spread = kernels.backend() == Backend::cuda && x.columns() <= 4 && a.columns() >= 256;
  const Index band_rows = spread ? 65536 : 4096;
  const Index step = band_rows * (1 + static_cast<Index>(std::sqrt(a.rows())) / 2048);
  for (Index band = 0; band * step < a.rows(); ++band) {
    const Range rows = chunk_of(a.rows(), step, band);
    kernels.multiply(1, Op::adjoint, a.rows(rows), Op::plain, x.rows(rows), 1, y, stream);
  }
}

}  // namespace ladle::solvers
