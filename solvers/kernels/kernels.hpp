#pragma once

#include <functional>
#include <memory>

#include "framework/device/device.hpp"
#include "solvers/kernels/splitter.hpp"
#include "solvers/matrix/view.hpp"

namespace ladle::solvers {

enum class Side { left, right };

// Which part of a square matrix counts: BLAS's uplo and diag.
enum class Part { lower, unit_lower, upper };

// Whether a triangular solve goes from the first unknown to the last.
constexpr bool runs_forward(Side side, Part part, Op op) {
  return (part != Part::upper) == ((side == Side::left) == (op == Op::plain));
}

// With no more columns than this in B, a product A B takes as long as reading A does.
inline constexpr Index few_columns = 8;

// The columns of a table that has a row for each row, or each column, of a matrix.
// They hold the sum of its magnitudes, the sum of their squares, and the largest, which is infinite
// where an entry is not finite.
enum Statistic : Index { sum_of_magnitudes, sum_of_squares, largest_magnitude, statistics };

// What Kernels::narrow does to a real number.
LADLE_HOST_DEVICE inline float to_normal_float(double value) {
  const auto rounded = static_cast<float>(value);
  return fabsf(rounded) < 0x1p-126f ? 0.0f : rounded;
}

// What the solvers ask of a device. Every call queues its work and returns.
template <Scalar T>
class Kernels {
 public:
  virtual ~Kernels() = default;

  virtual Backend backend() const = 0;

  // A hint that there is time now for what would delay the first call.
  virtual void warm_up(Stream& /*stream*/) {}

  // gemm: C = alpha op(A) op(B) + beta C
  virtual void multiply(T alpha, Op op_a, Matrix<T> a, Op op_b, Matrix<T> b, T beta, Matrix<T> c,
                        Stream& stream) = 0;

  // gemm: C -= op(A) B
  void subtract_product(Matrix<T> c, Op op, Matrix<T> a, Matrix<T> b, Stream& stream) {
    if (!a.empty()) multiply(-1, op, a, Op::plain, b, 1, c, stream);
  }

  // gemmt: C -= A B^H, from the diagonal down. C may be tall. The entries above lose their meaning.
  virtual void subtract_lower(Matrix<T> c, Matrix<T> a, Matrix<T> b, Stream& stream) = 0;

  // herk: the same for C -= A A^H
  void subtract_gram(Matrix<T> c, Matrix<T> a, Stream& stream) { subtract_lower(c, a, a, stream); }

  // What Products needs for the tensor cores.
  virtual split::Splitter& splitter() = 0;

  // trsm: B = op(A)^-1 B on the left, or B op(A)^-1 on the right.
  // Most of it is C -= op(X) op(Y), which `subtract` may do in place of multiply().
  using Subtract = std::function<void(Op, Matrix<T> x, Op, Matrix<T> y, Matrix<T> c)>;
  void solve(Side side, Part part, Op op, Matrix<T> a, Matrix<T> b, Stream& stream,
             const Subtract& subtract = {});

  // lag2s: rounds to single precision. What is too large becomes infinite, and a subnormal zero.
  virtual void narrow(Matrix<Single<T>> to, Matrix<T> from, Stream& stream) = 0;

  // laset, with zeros
  virtual void zero(Matrix<T> a, Stream& stream) = 0;
  virtual void zero_below_diagonal(Matrix<T> a, Stream& stream) = 0;

  // laswp: swaps each row j with the row pivots(0, j) below it, first to last. The adjoint undoes
  // it.
  virtual void swap_rows(Matrix<T> a, Matrix<T> pivots, Op op, Stream& stream) = 0;

  // to(i, :) = from(rows[i], :), and to(rows[i], :) = from(i, :)
  virtual void gather_rows(Matrix<T> to, Matrix<T> from, DeviceSpan<Index> rows,
                           Stream& stream) = 0;
  virtual void scatter_rows(Matrix<T> to, Matrix<T> from, DeviceSpan<Index> rows,
                            Stream& stream) = 0;

  // As lange and geequ at once: adds A to the Statistics of its columns, and of its rows unless
  // that table is empty.
  virtual void measure(Matrix<T> a, Matrix<double> of_rows, Matrix<double> of_columns,
                       Stream& stream) = 0;

  // The recursions of LU and QR end in leaves of at most this many columns. Leaves share one
  // workspace, so all must go to one stream.
  virtual Index leaf_width(Index rows) const = 0;
  virtual Index leaf_multiprocessors(Index /*rows*/) const { return 1; }
  virtual Index qr_leaf_width(Index rows) const { return leaf_width(rows); }

  // getrf: P A = L U, with P as swap_rows takes it. A zero pivot stays on the diagonal.
  virtual void factor_lu(Matrix<T> leaf, Matrix<T> pivots, Stream& stream) = 0;

  // Cholesky's recursion ends in triangles of at most this order.
  virtual Index small_triangle() const = 0;

  // potrf: A = L L^H, for a small triangle. Where that breaks down, the diagonal is not positive.
  virtual void factor_cholesky(Matrix<T> leaf, Stream& stream) = 0;

  // geqrt: A = Q R, with Q^H = I - V S^-1 V^H. The leaf becomes V, ones and zeros included. R and S
  // are written to the upper triangle of `r` and the lower triangle of `s`, and nothing else is.
  virtual void factor_qr(Matrix<T> leaf, Matrix<T> r, Matrix<T> s, Stream& stream) = 0;

 private:
  // trsm, for a triangle of at most this order
  virtual Index solved_at_once(Side /*side*/, Matrix<T> /*b*/) const { return small_triangle(); }
  virtual void solve_small(Side side, Part part, Op op, Matrix<T> a, Matrix<T> b,
                           Stream& stream) = 0;
};

// The workspace for leaves of up to `rows` rows. It is the same for all types and back ends, so a
// plan needs no device.
constexpr Bytes leaf_workspace(Index rows) {
  return 2 * 1056 * (std::min<Index>(ceil_div(rows, 256), 256) + 1);
}

template <Scalar T>
std::unique_ptr<Kernels<T>> make_cpu_kernels();
template <Scalar T>
std::unique_ptr<Kernels<T>> make_cuda_kernels(Device& device, DeviceBytes workspace);

template <Scalar T>
std::unique_ptr<Kernels<T>> make_kernels(Device& device, DeviceBytes workspace) {
  if (device.backend() == Backend::cpu) return make_cpu_kernels<T>();
  return make_cuda_kernels<T>(device, workspace);
}

}  // namespace ladle::solvers
