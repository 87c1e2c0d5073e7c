#pragma once

#include "solvers/solve/input_matrix.hpp"
#include "solvers/solve/sweep_plan.hpp"

namespace ladle::solvers {

// Blocks of columns on the host and the device, and what the factors and the input do to them.
// All but the views are collective.
template <Scalar T>
class BlockOperators {
 public:
  enum Use { of_rhs, of_solutions, of_residuals };

  // A mixed plan's factors are single. Then only solve() can use them.
  template <Scalar F>
  BlockOperators(const Problem& problem, const SweepPlan& plan, const SweepJobMemory& memory,
                 const Factors<F>& factors, InputMatrix<T>& matrix, JobLog& log)
      : problem_(problem),
        plan_(plan),
        memory_(memory),
        method_(factors.method()),
        matrix_(matrix),
        log_(log) {
    if constexpr (std::same_as<F, T>) {
      factors_.emplace(factors);
    } else {
      single_factors_.emplace(factors);
    }
  }

  Method method() const { return method_; }
  const Factors<T>& factors() const { return factors_.value(); }
  Stream& stream() const { return *matrix_.panels().trailing().stream; }
  const MatrixTransfer<T>& transfer() const { return matrix_.panels().transfer(); }

  HostMatrix<T> on_host(Use use, Index rows, Index columns) const;
  Matrix<T> on_device(int which, Index columns) const;

  // to = op(A)^-1 from, or with the pseudo-inverse. Above `first_row`, `from` is zero.
  void solve(Op op, HostMatrix<T> from, HostMatrix<T> to, Sharing sharing, Index first_row = 0);

  // x = op(U)^-1 x, for the triangular factor.
  void solve_triangle(Op op, HostMatrix<T> x, Sharing sharing);

  // to = op(A) from, with the input.
  void multiply(Op op, HostMatrix<T> from, HostMatrix<T> to, Sharing sharing);

  // For a wide A: makes `z` a random vector that the factors map to zero, the same on all ranks.
  void make_null_vector(HostMatrix<T> z);

  // Splits `range` among the ranks, up to `most` to each at a time. `work` gets this rank's part,
  // which may be empty, and where the round starts. It returns whether to go on.
  void for_each_round(Range range, Index most, const std::function<bool(Range, Index)>& work) const;

 private:
  DeviceSpan<T> block_memory(int which) const;
  void solve_in_single(Op op, HostMatrix<T> from, HostMatrix<T> to, Sharing sharing,
                       Index first_row);
  void through_device(HostMatrix<T> from, HostMatrix<T> to,
                      const std::function<void(Matrix<T>)>& work);

  const Problem& problem_;
  const SweepPlan& plan_;
  const SweepJobMemory& memory_;
  Method method_;
  std::optional<Factors<T>> factors_;
  std::optional<Factors<Single<T>>> single_factors_;
  InputMatrix<T>& matrix_;
  JobLog& log_;
};

}  // namespace ladle::solvers
