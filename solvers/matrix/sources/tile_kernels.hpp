#pragma once

#include <cstdint>

#include "framework/device/device.hpp"
#include "solvers/matrix/sources/description.hpp"
#include "solvers/matrix/view.hpp"

namespace ladle::solvers {

// Entry (i, j) is scale phi(|(rows(i, :) - columns(j, :)) inverse_lengths|). The points are
// subtracted first, and in double, so that close ones keep their distance far from the origin.
template <Space S>
struct KernelBlock {
  Radial radial;
  double scale;
  MatrixView<double, S> rows;
  MatrixView<double, S> columns;
  Span<const double, S> inverse_lengths;
};

// A fused product takes up to this many real vectors in one pass over its kernel.
inline constexpr int most_fused_vectors = 16;

// What sources ask of a device. Every call queues its work and returns. What a call takes from the
// host travels with the launch, so none needs memory.
template <Scalar T>
class TileKernels {
 public:
  virtual ~TileKernels() = default;

  // A = K, or if `add`, A += K
  virtual void evaluate(const KernelBlock<Space::device>& k, bool add, Matrix<T> a,
                        Stream& stream) const = 0;

  // Y += X K^T, with no tile of K. It adds the 1-norms of K's rows to `norms`.
  virtual void add_product(const KernelBlock<Space::device>& k, Matrix<T> x, Matrix<T> y,
                           DeviceSpan<double> norms, Stream& stream) const = 0;

  // gemm: C += sign A B, where A has few rows and columns. It spares a job the loading of BLAS.
  virtual void add_short_product(Real<T> sign, Matrix<T> a, Matrix<T> b, Matrix<T> c,
                                 Stream& stream) const = 0;

  virtual void zero(Matrix<T> a, Stream& stream) const = 0;

  // A += diag(values)
  virtual void add_diagonal(Matrix<T> a, HostSpan<const T> values, Stream& stream) const = 0;

  // A = 2^rows A 2^columns. An empty span stands for zeros.
  virtual void scale(Matrix<T> a, HostSpan<const std::int16_t> rows,
                     HostSpan<const std::int16_t> columns, Stream& stream) const = 0;

  // geam: to = factor from, reflected. Without transposing, it may work in place.
  virtual void reflect(Matrix<T> to, Matrix<T> from, Reflection reflection, double factor,
                       Stream& stream) const = 0;

  // to = from, reflected, from single precision.
  virtual void widen(Matrix<T> to, Matrix<Single<T>> from, Reflection reflection,
                     Stream& stream) const = 0;

  // Makes a square symmetric or Hermitian, from its lower half or else its upper.
  virtual void mirror(Matrix<T> a, bool lower, bool hermitian, Stream& stream) const = 0;
};

template <Scalar T>
const TileKernels<T>& cpu_tile_kernels();
template <Scalar T>
const TileKernels<T>& cuda_tile_kernels();

template <Scalar T>
const TileKernels<T>& tile_kernels(const Device& device) {
  return device.backend() == Backend::cpu ? cpu_tile_kernels<T>() : cuda_tile_kernels<T>();
}

// A += K, at once and on this thread.
template <Scalar T>
void add_on_host(const KernelBlock<Space::host>& k, HostMatrix<T> a);

}  // namespace ladle::solvers
