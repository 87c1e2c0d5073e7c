#pragma once

#include "solvers/factor/factorization.hpp"
#include "solvers/matrix/own_rows.hpp"

namespace ladle::solvers {

// Solves with a finished factorization M = F U. Every call is collective.
template <Scalar T>
class Factors {
 public:
  // `spare` is for OwnRows.
  Factors(const Factorization<T>& method, Kernels<T>& kernels, PanelStore<T>& panels,
          DeviceSpan<T> spare = {})
      : method_(method), kernels_(kernels), panels_(panels), spare_(spare) {}

  Method method() const { return method_.method(); }
  const MethodTraits& traits() const { return method_.traits(); }
  const MatrixTransfer<T>& transfer() const { return panels_.transfer(); }

  // getrs, potrs or gels: X = op(M)^-1 X, or the pseudo-inverse. X has M's height; where M is tall,
  // the shorter of its two forms is at the top. No rank's X has anything but zeros above
  // `first_row`.
  void solve(Op op, Matrix<T> x, Sharing sharing, Index first_row = 0) const;

  // X = U^-H X, the first half of an adjoint solve.
  void solve_half(Matrix<T> x, Sharing sharing, Index first_row) const;

  // unmqr: X = Q X, for QR.
  void multiply_by_q(Matrix<T> x, Sharing sharing) const {
    substitute({Factor::lower, Op::adjoint}, x, sharing);
  }

  // solve() in two parts. The first takes the panels from left to right, so on one rank it can take
  // each as soon as that is factored.
  void advance_solve(Op op, const Panel<T>& panel, Matrix<T> x) const;
  void finish_solve(Op op, Matrix<T> x, Sharing sharing) const;

 private:
  enum class Factor { lower, upper };

  // X = op(factor)^-1 X, which takes a step for each panel.
  struct Substitution {
    Factor factor;
    Op op;
    Index first_row = 0;  // above it, X is zero and stays so
  };

  void on_own_rows(Matrix<T> x, Sharing sharing, const std::function<void(Matrix<T>)>& work) const;

  // These take this rank's rows of X.
  Substitution first_half(Op op, Index first_row) const;
  void second_half(Op op, Matrix<T> x, Sharing sharing) const;
  void substitute(const Substitution& by, Matrix<T> x, Sharing sharing) const;
  Range changed_rows(const Substitution& by, Index panel) const;
  void pass_on(Matrix<T> x, int from, int to) const;
  void take_step(const Substitution& by, const Panel<T>& panel, Matrix<T> x) const;

  const Factorization<T>& method_;
  Kernels<T>& kernels_;
  PanelStore<T>& panels_;
  DeviceSpan<T> spare_;
};

}  // namespace ladle::solvers
