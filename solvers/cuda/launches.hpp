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

inline constexpr int small_triangle = 128;

// B = L^-1 B on the left, or B L^-H on the right, in one launch.
template <Scalar T>
void solve_small_triangle(Side side, Part part, Matrix<T> l, Matrix<T> b, Stream& stream);

template <Scalar T>
struct LeafKernels {
  const DeviceInfo& info;
  DeviceBytes workspace;
  std::uint32_t stamps_used = 0;  // blocks mark their letters in the workspace with these

  Index width(Index rows) const;
  void lu(Matrix<T> leaf, Matrix<T> pivots, Stream& stream);
  void cholesky(Matrix<T> leaf, Stream& stream) const;
  void qr(Matrix<T> leaf, Matrix<T> r, Matrix<T> s, Stream& stream);
};

}  // namespace ladle::solvers
