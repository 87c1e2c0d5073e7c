#pragma once

#include "solvers/sweep/traffic.hpp"

namespace ladle::solvers {

// The factorization of the whole matrix, by any method, in or out of core, on any number of ranks.
template <Scalar T>
class Sweep {
 public:
  // Called for each of this rank's panels once it is factored. It may queue work that reads the
  // panel, on the bulk lane.
  using OnFactored = std::function<void(const Panel<T>&)>;

  Sweep(const Factorization<T>& method, Kernels<T>& kernels, Panels<T>& panels,
        PanelSource<T>& source, JobLog& log, OnFactored on_factored, OnKept on_kept);

  // Collective. Factors the panels from `first` on; those before are in the store.
  // All ranks return the same breakdown, if there is one.
  std::optional<Breakdown> run(Index first);

 private:
  void receive(Range slab);
  void apply_earlier_panels(Range slab);
  std::optional<Breakdown> factor_slab(Range slab, double flops);

  void apply(const Panel<T>& panel, Range range, Lane<T>& lane);
  void wait_for_bulk();
  void start_factoring(Index panel);
  std::optional<Breakdown> finish_factoring(Index panel);

  Panel<T> panel_at(Index panel) const { return panels_.panel_in(panels_.place_of(panel), panel); }

  const Factorization<T>& method_;
  Kernels<T>& kernels_;
  Panels<T>& panels_;
  const SweepLayout& layout_;
  const Deal& deal_;
  int rank_;
  PanelSource<T>& source_;
  JobLog& log_;
  OnFactored on_factored_;
  Determinant last_determinant_;  // of this rank's latest panel
  Traffic<T> traffic_;
};

// The real flops that factoring takes for the first `columns` of a matrix with `rows` rows.
double factor_flops(Method method, bool complex, Index rows, Index columns);

}  // namespace ladle::solvers
