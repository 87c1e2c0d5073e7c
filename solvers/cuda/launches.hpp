#pragma once

#include "solvers/kernels.hpp"

namespace ladle::solvers {

// The kernels that cuBLAS lacks, as Kernels describes them.

template <Scalar T>
struct RowKernels {
  static void swap(Matrix<T> a, Matrix<T> pivots, Op op, const DeviceInfo& info, Stream& stream);
  static void zero_below_diagonal(Matrix<T> a, Stream& stream);
  static void measure(Matrix<T> a, Matrix<double> of_rows, Matrix<double> of_columns,
                      Stream& stream);
};

template <Scalar T>
struct LeafKernels {
  const DeviceInfo& info;
  DeviceBytes workspace;

  Index width(Index rows) const;
  void lu(Matrix<T> leaf, Matrix<T> pivots, Stream& stream) const;
  void cholesky(Matrix<T> leaf, Stream& stream) const;
  void qr(Matrix<T> leaf, Matrix<T> r, Matrix<T> s, Stream& stream) const;
};

}  // namespace ladle::solvers
