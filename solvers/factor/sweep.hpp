#pragma once

#include "solvers/factor/factorization.hpp"
#include "solvers/factor/prefetcher.hpp"

namespace ladle::solvers {

// The factorization of the whole matrix, by any method, in or out of core, on any grid.
template <Scalar T>
class Sweep {
 public:
  // Called for each of this rank's panels once it is factored. It may queue work that reads the
  // panel, on the trailing queue.
  using OnFactored = std::function<void(const Panel<T>&)>;

  // A `library` factors the matrix in one call. It must then be one slab, in core, on one rank.
  Sweep(const Factorization<T>& method, Kernels<T>& kernels, Library<T>* library,
        PanelStore<T>& panels, PanelSource<T>& source, JobLog& log, OnFactored on_factored,
        OnKept on_kept);

  // Collective. Factors the panels from `first` on; those before are in the store.
  // All ranks return the same breakdown, if there is one.
  std::optional<Breakdown> run(Index first);

 private:
  void receive(Range slab);
  void apply_earlier_panels(Range slab);
  std::optional<Breakdown> factor_slab(Range slab, double flops);

  void apply(const Panel<T>& panel, Range range, Queue<T>& queue);
  Spare spare_for(Index panel) const;
  void wait_for_trailing();
  void start_factoring(Index panel, Range slab);
  std::optional<Breakdown> finish_factoring(Index panel, Range slab);

  const Factorization<T>& method_;
  Kernels<T>& kernels_;
  Library<T>* library_;  // may be null
  PanelStore<T>& panels_;
  const SweepLayout& layout_;

  PanelSource<T>& source_;
  JobLog& log_;
  Pass update_;  // what apply() reads of a panel
  OnFactored on_factored_;
  Determinant last_determinant_;  // of this rank's latest panel
  PanelPrefetcher<T> prefetcher_;
};

}  // namespace ladle::solvers
