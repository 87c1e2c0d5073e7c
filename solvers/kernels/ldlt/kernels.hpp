#pragma once

#include "framework/device/device.hpp"
#include "solvers/matrix/view.hpp"

// What LDLT asks of a device, beyond Kernels. In a complex symmetric matrix, read ^H as ^T.
namespace ladle::solvers::ldlt {

// The rows of a panel's footer. They hold P, as Kernels::swap_rows takes it, and D, which has a
// 2 x 2 block wherever its subdiagonal is not zero.
enum FooterRow : int { swap_distances, d_diagonal, d_subdiagonal, footer_height };

inline constexpr int widest_strip = 32;

// The factorization P A P^T = L D L^H of a diagonal block, while it is under way. No row moves
// until it is done, so that every column can be read in one piece.
template <Scalar T>
struct Elimination {
  Matrix<T> a;  // both halves, with the earlier strips applied
  Matrix<T> footer;
  Matrix<T> l;              // P^T L; zero at the start
  Matrix<T> w;              // the strip's columns of P^T L D, such that A -= L W^H applies it
  Matrix<T> candidates;     // three columns
  DeviceSpan<Index> order;  // the row that each position has, and then the position of each row
  bool hermitian = true;
  double least_pivot = 0;
  double shift = 0;
};

// B = A D, A D^-1 or D^-1 A
enum class ByD { multiply, divide_right, divide_left };

// Every call queues its work and returns.
template <Scalar T>
class Kernels {
 public:
  virtual ~Kernels() = default;

  // The best number of columns for W, from 2 to widest_strip.
  virtual Index strip_columns(Index /*order*/) const { return widest_strip; }

  // lasyf_rook: eliminates the columns from `first` on, one fewer than W has. A 2 x 2 pivot may
  // take one more, which the next strip then skips.
  virtual void factor_strip(const Elimination<T>& block, Index first, Stream& stream) const = 0;

  // A = A P^T
  virtual void swap_columns(Matrix<T> a, Matrix<T> footer, Stream& stream) const = 0;

  // B may be A.
  virtual void apply_d(ByD how, Matrix<T> footer, bool hermitian, Matrix<T> a, Matrix<T> b,
                       Stream& stream) const = 0;

  // Fills the upper half from the lower.
  virtual void mirror(Matrix<T> a, bool hermitian, Stream& stream) const = 0;

  // lacgv
  virtual void conjugate(Matrix<T> a, Stream& stream) const = 0;
};

template <Scalar T>
const Kernels<T>& cpu_kernels();
template <Scalar T>
const Kernels<T>& cuda_kernels();

template <Scalar T>
const Kernels<T>& kernels_for(Backend backend) {
  return backend == Backend::cpu ? cpu_kernels<T>() : cuda_kernels<T>();
}

}  // namespace ladle::solvers::ldlt
