#pragma once

#include <future>

#include "framework/core/job_log.hpp"
#include "solvers/sweep/panels.hpp"

namespace ladle::solvers {

// Where the sweep gets this rank's panels from.
template <Scalar T>
class PanelSource {
 public:
  virtual ~PanelSource() = default;

  // Blocks until the panel is on the device. It may be called on another thread.
  virtual void read(Index panel, Matrix<T> to) = 0;
  // Lets the source queue work of its own on a panel that it has read, before that is changed.
  virtual void arrived(Index panel, Matrix<T> values, Stream& stream) = 0;
};

// The factorization of the whole matrix, by any method, in or out of core, on any number of ranks.
template <Scalar T>
class Sweep {
 public:
  // Called for each of this rank's panels once it is stored, with what Store::write returned.
  using OnKept = std::function<void(std::uint64_t checksum, const Determinant&)>;

  Sweep(const Factorization<T>& method, Kernels<T>& kernels, Panels<T>& panels, DeviceBytes slab,
        PanelSource<T>& source, JobLog& log, OnKept on_kept);

  // Collective. Factors the panels from `first` on; those before are in the store.
  // All ranks return the same breakdown, if there is one.
  std::optional<Breakdown> run(Index first);

 private:
  Range slab_from(Index first) const;
  Matrix<T> columns(Range slab, Range range) const;

  void load(Range slab);
  void read(Range slab);
  void apply_earlier_panels(Range slab);
  std::optional<Breakdown> factor_slab(Range slab, double flops);

  void apply(const Panel<T>& panel, Range slab, Range range, Lane<T>& lane);
  void wait_for_bulk();
  void start_factoring(Range slab, Index panel);
  std::optional<Breakdown> finish_factoring(Range slab, Index panel);
  void keep_own(Range slab, Range range);

  const Factorization<T>& method_;
  Kernels<T>& kernels_;
  Panels<T>& panels_;
  const Deal& deal_;
  int rank_;
  DeviceBytes slab_memory_;
  PanelSource<T>& source_;
  JobLog& log_;
  OnKept on_kept_;
  Determinant last_determinant_;  // of this rank's latest panel
  std::future<void> next_slab_;
};

// The real flops that factoring takes for the first `columns` of a matrix with `rows` rows.
double factor_flops(Method method, bool complex, Index rows, Index columns);

}  // namespace ladle::solvers
