#pragma once

#include <atomic>

#include "framework/core/background.hpp"
#include "framework/core/job_log.hpp"
#include "solvers/sweep/panels.hpp"

namespace ladle::solvers {

// Where the sweep gets this rank's panels from.
template <Scalar T>
class PanelSource {
 public:
  virtual ~PanelSource() = default;

  // The event tells when the panel, and all that were read before it, are on the device.
  // It may be called on another thread.
  virtual Event read(Index panel, Matrix<T> to) = 0;
  // Lets the source queue work of its own on a panel that it has read, before that is changed.
  virtual void arrived(Index panel, Matrix<T> values, Stream& stream) = 0;
};

// The factorization of the whole matrix, by any method, in or out of core, on any number of ranks.
template <Scalar T>
class Sweep {
 public:
  // Called for each of this rank's panels once it is stored, with what Store::write returned.
  // The calls come in order, from another thread.
  using OnKept = std::function<void(std::uint64_t checksum, const Determinant&)>;

  Sweep(const Factorization<T>& method, Kernels<T>& kernels, Panels<T>& panels,
        PanelSource<T>& source, JobLog& log, OnKept on_kept);
  Sweep(const Sweep&) = delete;
  Sweep& operator=(const Sweep&) = delete;
  ~Sweep() { abandoned_ = true; }

  // Collective. Factors the panels from `first` on; those before are in the store.
  // All ranks return the same breakdown, if there is one.
  std::optional<Breakdown> run(Index first);

 private:
  void finish_transfers();
  void receive(Range slab);
  void apply_earlier_panels(Range slab);
  std::optional<Breakdown> factor_slab(Range slab, double flops);

  void apply(const Panel<T>& panel, Range range, Lane<T>& lane);
  void wait_for_bulk();
  void start_factoring(Index panel);
  std::optional<Breakdown> finish_factoring(Index panel);
  void retire(Index panel);
  void read(Range range);
  void keep_finished_rows(Range slab, Index applied);

  Matrix<T> place_of(Index panel) const { return panels_.resident({panel, panel + 1}); }

  const Factorization<T>& method_;
  Kernels<T>& kernels_;
  Panels<T>& panels_;
  const SweepLayout& layout_;
  const Deal& deal_;
  int rank_;
  PanelSource<T>& source_;
  JobLog& log_;
  OnKept on_kept_;
  Determinant last_determinant_;  // of this rank's latest panel
  Index kept_rows_ = 0;           // of this slab, that are stored already
  Event arrival_;                 // of the latest panel that was read
  std::atomic<bool> abandoned_ = false;
  Background storing_;
  Background reading_;
};

// The real flops that factoring takes for the first `columns` of a matrix with `rows` rows.
double factor_flops(Method method, bool complex, Index rows, Index columns);

}  // namespace ladle::solvers
