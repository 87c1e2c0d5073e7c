#pragma once

#include "solvers/kernels/kernels.hpp"
#include "solvers/kernels/leaf_shape.hpp"

namespace ladle::solvers {

// The kernels that cuBLAS lacks, as Kernels and Library describe them.

template <Scalar T>
struct RowKernels {
  static void swap(Matrix<T> a, Matrix<T> pivots, Op op, const DeviceInfo& info, Stream& stream);
  static void measure(Matrix<T> a, Matrix<double> of_rows, Matrix<double> of_columns,
                      Stream& stream);
  static void narrow(Matrix<Single<T>> to, Matrix<T> from, Stream& stream);
};

template <Scalar T>
struct EntryKernels {
  static void zero_below_diagonal(Matrix<T> a, Stream& stream);
  static void gather_rows(Matrix<T> to, Matrix<T> from, DeviceSpan<Index> rows, Stream& stream);
  static void scatter_rows(Matrix<T> to, Matrix<T> from, DeviceSpan<Index> rows, Stream& stream);
  // From getrf's ipiv, and from potrf's info.
  static void set_distances(Matrix<T> pivots, DeviceSpan<Index> partners, Stream& stream);
  static void mark_breakdown(Matrix<T> diagonal, DeviceSpan<int> info, Stream& stream);
  // `rows` are a panel's rows of R, from the diagonal on.
  static void unpack_triangle(Matrix<T> rows, Matrix<T> tau, Matrix<T> r, Stream& stream);
  static void unpack_coupling(Matrix<T> gram, Matrix<T> tau, Matrix<T> s, Stream& stream);
};

// The order of the largest triangle that one launch solves with. Shared memory sets it.
template <class Number>
inline constexpr int largest_triangle = sizeof(Number) > sizeof(double) ? 64 : 128;

template <Scalar T>
struct TriangleKernels {
  static void solve(Side side, Part part, Op op, Matrix<T> a, Matrix<T> b, Stream& stream);
  static void cholesky(Matrix<T> leaf, Stream& stream);
};

template <Scalar T>
struct LeafKernels {
  LeafShapes shapes;
  DeviceBytes workspace;
  std::uint32_t stamps_used = 0;  // blocks mark their messages in the workspace with these

  void lu(Matrix<T> leaf, Matrix<T> pivots, Stream& stream);
  void qr(Matrix<T> leaf, Matrix<T> r, Matrix<T> s, Stream& stream);
};

namespace split {

class CudaSplitter final : public Splitter {
 public:
  explicit CudaSplitter(Device& device) : device_(device) {}

  void survey(const Survey& survey, Stream& stream) override;
  void split(const Split& split, Stream& stream) override;
  void multiply(const Product& product, Stream& stream) override;

 private:
  Device& device_;
};

}  // namespace split
}  // namespace ladle::solvers
