#pragma once

#include "solvers/solve/tall/row_passes.hpp"

namespace ladle::solvers {

// The singular values of M and its right singular vectors V, from R = U diag(s) V^H.
template <Scalar T>
class Spectrum {
 public:
  Spectrum(const RowPasses<T>& rows, JobContext& job);

  // Collective. Turns [R c] into [V^H U^H c].
  void decompose(Index nrhs);

  Index size() const { return values_.size(); }
  long double operator[](Index i) const { return values_[i]; }  // they fall

  // v = op(V) v. On the host it is collective, and on the device it is done when it returns.
  void rotate(Op op, HostMatrix<T> v) const;
  void rotate(Op op, Matrix<T> v) const;

 private:
  void decompose_on_host(Matrix<T> v_adjoint);

  const RowPasses<T>& rows_;
  const Tsqr<T>& tsqr_ = rows_.tsqr();
  const SvdMemory& memory_ = rows_.memory().svd.value();
  JobContext& job_;
  HostSpan<Real<T>> values_;
};

}  // namespace ladle::solvers
