#pragma once

#include "solvers/sweep/panels.hpp"

namespace ladle::solvers {

// Whether all ranks hold the same block of columns and work on it together, or each has its own.
enum class Sharing { same_block, own_block };

enum class Factor { lower, upper };

template <Scalar T>
class HostFactors;

// Solves with a finished factorization M = F U. Every call is collective.
template <Scalar T>
class Factors {
 public:
  // For a few columns, `on_host` takes the panels that are not at hand.
  Factors(const Factorization<T>& method, Kernels<T>& kernels, Panels<T>& panels,
          HostFactors<T>* on_host = nullptr)
      : method_(method), kernels_(kernels), panels_(panels), on_host_(on_host) {}

  Method method() const { return method_.method(); }

  // X = op(M)^-1 X, or the pseudo-inverse. X has M's height; where M is tall, the shorter of its
  // two forms is at the top. No rank's X has anything but zeros above `first_row`.
  void solve(Op op, Matrix<T> x, Sharing sharing, Index first_row = 0) const;

  // X = U^-H X, the first half of an adjoint solve.
  void solve_half(Matrix<T> x, Sharing sharing, Index first_row) const;

  // Some panels' steps of X = op(factor)^-1 X, on the device.
  void take_steps(Factor factor, Op op, Matrix<T> x, Sharing sharing, Range panels) const;

 private:
  void pass(Factor factor, Op op, Matrix<T> x, Sharing sharing, Index first_panel = 0) const;

  const Factorization<T>& method_;
  Kernels<T>& kernels_;
  Panels<T>& panels_;
  HostFactors<T>* on_host_;
};

}  // namespace ladle::solvers
