#pragma once

#include <map>

#include "solvers/checks/inverse.hpp"
#include "solvers/matrix/transfer.hpp"
#include "solvers/problem/datasets.hpp"

namespace ladle::solvers {

// Writes a job's datasets, undoing the scaling. But for the constructor, any rank may call alone.
template <Scalar T>
class Results {
 public:
  Results(const Problem& problem, const Scaling& scaling, JobContext& job);

  // Reports a solution, as scaled, that underflows. Unless it is zero by right, it is at least
  // about as large as `least`.
  void check_range(HostSpan<T> x, long double least) const;

  // The solutions for `rhs`, with what their check found. `spare` is as large as `x`.
  void write_solutions(Range rhs, HostMatrix<T> x, HostSpan<const double> errors,
                       HostSpan<const double> residual_norms, HostSpan<T> spare) const;
  void write_quadratic_forms(Range rhs, HostMatrix<T> b, HostMatrix<T> x) const;

  // From columns `range` of A^-H: those rows of the inverse, and that part of its diagonal. A tall
  // A has (A^H A)^-1 in place of both.
  // Like the next, it returns the error that the probe finds in them.
  double write_inverse(Range range, Matrix<T> adjoint_columns, const MatrixTransfer<T>& transfer,
                       const InverseProbe<T>& probe) const;

  // From columns `range` of Y, where the inverse is Y^H Y: that part of its diagonal.
  double write_gram_diagonal(Range range, Matrix<T> y, const MatrixTransfer<T>& transfer,
                             const InverseProbe<T>& probe) const;

  // Also gives the report its figures, and warns where A is ill-conditioned.
  void write_summary(const Summary& summary) const;
  // Also beside any saved factors.
  void write_inertia(const Inertia& inertia) const;

 private:
  template <class U>
  void write(Result result, Index first, HostSpan<U> values) const {
    regions_.at(result).write(first * size_of<U>, values.bytes());
  }
  T as_asked(T value) const {
    return problem_.system == SystemOp::transposed ? conjugate(value) : value;
  }
  T finite(T value, Result result) const;
  T narrowed(std::complex<long double> value, Result result) const;
  T inverse_entry(T adjoint, Index row, Index column, Result result) const;

  const Problem& problem_;
  const Scaling& scaling_;
  const Exponents& equations_ = scaling_.of_equations(problem_.system_op());
  const Exponents& unknowns_ = scaling_.of_unknowns(problem_.system_op());
  JobContext& job_;
  std::map<Result, Region> regions_;
};

}  // namespace ladle::solvers
