#pragma once

#include "solvers/factor/checkpoint.hpp"
#include "solvers/solve/solutions.hpp"

namespace ladle::solvers {

// Takes A, of type T, to its factors, of type F, as often as a job asks, and holds both on the
// device. Where the types differ, A has queues, buffers and channels of its own.
// All but the accessors are collective.
template <Scalar T, Scalar F>
class Factoring {
 public:
  static constexpr bool mixed = !std::same_as<T, F>;

  Factoring(const Input<T>& input, const SweepPlan& plan, SweepJobMemory& memory, JobContext& job);

  Kernels<F>& kernels() const { return *kernels_; }
  PanelStore<F>& panels() { return panels_; }
  Checkpoint& checkpoint() { return checkpoint_; }

  // Readies the store for that method's panels.
  std::unique_ptr<Factorization<F>> prepare(Method method, const Variant& variant);

  // Also measures A. Factors that are not for `solutions` are no part of the checkpoint.
  std::optional<Breakdown> factor(const Factorization<F>& method, ResumePoint& point,
                                  Solutions<T>* solutions);

  BlockOperators<T> operators(const Factorization<F>& method);

  // From each rank's share of M's.
  Determinant determinant_of_a(const Determinant& share) const;

  // The norms of A as it is scaled now, from a pass of their own, or from the last one.
  Norms measure();
  Norms measured() const { return norms_.for_backward_errors(scaling_); }

  // inspect_matrix(), once, after A has been measured as it was given.
  void inspect();
  bool shift_lost() const { return shift_lost_.value_or(false); }

  // Sets the scaling for `method`, and returns the norms of A as given.
  Norms equilibrate(Method method);

 private:
  InputMatrix<T> open_matrix();

  const Input<T>& input_;
  const Problem& problem_ = input_.problem();
  const SweepPlan& plan_;
  SweepJobMemory& memory_;
  JobContext& job_;
  Scaling& scaling_ = memory_.common.scaling;
  const MatrixNorms& norms_ = memory_.common.norms;
  MatrixTransfer<F> transfer_;
  std::unique_ptr<Kernels<F>> kernels_;
  std::unique_ptr<Kernels<T>> wide_kernels_;  // null unless mixed
  std::unique_ptr<Library<F>> library_;       // may be null
  Store store_;
  Checkpoint checkpoint_;
  PanelStore<F> panels_;
  std::optional<PanelStore<T>> wide_panels_;  // it never reads the store
  InputMatrix<T> matrix_;
  std::optional<bool> shift_lost_;  // to rounding
};

}  // namespace ladle::solvers
