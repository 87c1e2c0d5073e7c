#pragma once

#include "solvers/kernels/kernels.hpp"

namespace ladle::solvers {

// gemm and trsm where B has only a few columns, as in each step of refinement. The first is then
// bound by reading A, and the second by the latency of its launches.
template <Scalar T>
struct FewColumnKernels {
  static constexpr Index most_columns = 4;
  static constexpr Index largest_order = 4096 / size_of<T>;  // registers set it

  // Whether A has enough columns to keep the GPU busy.
  static bool suit(Matrix<T> a, Matrix<T> b) {
    return b.columns() <= most_columns && a.columns() >= 256 && !a.empty();
  }

  static void multiply(T alpha, Op op, Matrix<T> a, Matrix<T> b, T beta, Matrix<T> c,
                       Stream& stream);
  // On the left.
  static void solve(Part part, Op op, Matrix<T> a, Matrix<T> b, Stream& stream);
};

}  // namespace ladle::solvers
