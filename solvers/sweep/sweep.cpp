#include "solvers/sweep/sweep.hpp"

namespace ladle::solvers {

template <Scalar T>
Sweep<T>::Sweep(const Factorization<T>& method, Kernels<T>& kernels, Panels<T>& panels,
                PanelSource<T>& source, JobLog& log, OnFactored on_factored, OnKept on_kept)
    : method_(method),
      kernels_(kernels),
      panels_(panels),
      layout_(panels.layout()),
      deal_(panels.deal()),
      rank_(panels.comm().rank()),
      source_(source),
      log_(log),
      on_factored_(std::move(on_factored)),
      traffic_(panels, source, log, std::move(on_kept)) {
  panels_.use(method.method());
}

template <Scalar T>
std::optional<Breakdown> Sweep<T>::run(Index first) {
  const auto flops = [&](Index panels) {
    return factor_flops(method_.method(), is_complex<T>, layout_.rows,
                        std::min(panels * deal_.width, deal_.columns));
  };
  log_.begin_stage("factor", flops(deal_.panels()) - flops(first), "flop");
  panels_.synchronize();
  traffic_.start(first);
  kernels_.warm_up(*panels_.bulk().stream);
  std::optional<Breakdown> breakdown;
  for (Range slab = layout_.slab_from(first); !slab.empty() && !breakdown;
       slab = layout_.slab_from(slab.end)) {
    receive(slab);
    const auto phase = log_.phase("factor");
    apply_earlier_panels(slab);
    breakdown = factor_slab(slab, flops(slab.end) - flops(slab.begin));
  }
  traffic_.finish();
  panels_.synchronize();
  return breakdown;
}

template <Scalar T>
void Sweep<T>::receive(Range slab) {
  traffic_.await(slab);
  Stream& stream = *panels_.bulk().stream;
  for (Index k = deal_.next_owned(slab.begin, rank_); k < slab.end; k += deal_.ranks) {
    const Panel<T> panel = panel_at(k);
    kernels_.zero(panel.footer, stream);
    source_.arrived(k, panel.body, stream);
  }
}

// Left-looking: the finished panels stream past the slab.
template <Scalar T>
void Sweep<T>::apply_earlier_panels(Range slab) {
  const bool symmetric = method_.method() == Method::cholesky;
  panels_.for_each(
      {.panels = {0, slab.begin}, .first_row = symmetric ? slab.begin * deal_.width : 0},
      [&](Index k, const Panel<T>* panel) {
        apply(*panel, slab, panels_.bulk());
        // Rows down to a panel's diagonal never change once it is applied.
        traffic_.keep_finished_rows(slab, deal_.columns_of(k).end);
        traffic_.pin_beyond(k);
      });
}

// Right-looking, with look-ahead: panel k + 1 is factored while panel k updates the rest.
template <Scalar T>
std::optional<Breakdown> Sweep<T>::factor_slab(Range slab, double flops) {
  wait_for_bulk();
  start_factoring(slab.begin);
  for (Index k = slab.begin; k < slab.end; ++k) {
    if (const auto breakdown = finish_factoring(k)) return breakdown;
    if (k + 1 < slab.end) {
      panels_.share(k, {}, panels_.place_of(k), [&](Index, const Panel<T>* panel) {
        wait_for_bulk();
        apply(*panel, {k + 1, k + 2}, panels_.ahead());
        start_factoring(k + 1);
        apply(*panel, {k + 2, slab.end}, panels_.bulk());
      });
    }
    if (panels_.mine(k)) {
      on_factored_(panel_at(k));
      traffic_.retire(k, last_determinant_);
    }
    log_.advance(flops / static_cast<double>(slab.size()));
  }
  return std::nullopt;
}

template <Scalar T>
void Sweep<T>::apply(const Panel<T>& panel, Range range, Lane<T>& lane) {
  const Matrix<T> target = panels_.resident(range).top(layout_.rows);
  if (!target.empty()) method_.apply_panel(panel, target, deal_.runs(range, rank_), lane);
}

template <Scalar T>
void Sweep<T>::wait_for_bulk() {
  panels_.ahead().stream->wait(panels_.bulk().stream->record());
}

template <Scalar T>
void Sweep<T>::start_factoring(Index panel) {
  if (!panels_.mine(panel)) return;
  method_.factor_panel(panel_at(panel), panels_.ahead());
}

template <Scalar T>
std::optional<Breakdown> Sweep<T>::finish_factoring(Index panel) {
  Pivots pivots;
  if (panels_.mine(panel)) {
    panels_.ahead().stream->synchronize();
    pivots = method_.inspect(panel_at(panel), panels_.mover());
    last_determinant_ = pivots.determinant;
  }
  return panels_.comm().broadcast_value(pivots.breakdown, deal_.owner(panel));
}

double factor_flops(Method method, bool complex, Index rows, Index columns) {
  const auto m = static_cast<double>(rows);
  const auto n = static_cast<double>(columns);
  const double lu = (complex ? 4 : 1) * n * n * (m - n / 3);
  if (method == Method::cholesky) return (complex ? 4 : 1) * n * n * (m - 2 * n / 3);
  return method == Method::qr ? 2 * lu : lu;
}

#define LADLE_INSTANTIATE(T) template class Sweep<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
