#pragma once

#include "solvers/checks/long_product.hpp"

namespace ladle::solvers {

// Steps on a matrix A with very many rows. Every call queues its work and returns.
template <Scalar T>
class TallKernels {
 public:
  explicit TallKernels(Kernels<T>& kernels) : kernels_(kernels) {}
  virtual ~TallKernels() = default;

  // herk: C += A^H A, in C's lower triangle. The entries above it lose their meaning.
  virtual void add_gram(Matrix<T> c, Matrix<T> a, Stream& stream) = 0;

  // R -= A X, and then Y += A^H R, in sums that are short enough for a check.
  virtual void add_normal_residual(Matrix<T> y, Matrix<T> r, Matrix<T> a, Matrix<T> x,
                                   Stream& stream) {
    kernels_.subtract_product(r, Op::plain, a, x, stream);
    add_long_product(kernels_, a, r, y, stream);
  }

 protected:
  Kernels<T>& kernels_;
};

// On a GPU, products share `partial_sums`, so all must go to one stream. It may have any size.
template <Scalar T>
std::unique_ptr<TallKernels<T>> make_cuda_tall_kernels(Kernels<T>& kernels,
                                                       DeviceSpan<T> partial_sums);
template <Scalar T>
std::unique_ptr<TallKernels<T>> make_cpu_tall_kernels(Kernels<T>& kernels);

}  // namespace ladle::solvers
