#include "solvers/sweep/sweep.hpp"

namespace ladle::solvers {

template <Scalar T>
Sweep<T>::Sweep(const Factorization<T>& method, Kernels<T>& kernels, Panels<T>& panels,
                DeviceBytes slab, PanelSource<T>& source, JobLog& log, OnKept on_kept)
    : method_(method),
      kernels_(kernels),
      panels_(panels),
      deal_(panels.deal()),
      rank_(panels.comm().rank()),
      slab_memory_(slab),
      source_(source),
      log_(log),
      on_kept_(std::move(on_kept)) {
  panels_.use(method.method());
}

template <Scalar T>
std::optional<Breakdown> Sweep<T>::run(Index first) {
  const auto flops = [&](Index panels) {
    return factor_flops(method_.method(), is_complex<T>, panels_.layout().rows,
                        std::min(panels * deal_.width, deal_.columns));
  };
  log_.begin_stage("factor", flops(deal_.panels()) - flops(first), "flop");
  std::optional<Breakdown> breakdown;
  for (Range slab = slab_from(first); !slab.empty() && !breakdown; slab = slab_from(slab.end)) {
    load(slab);
    const auto phase = log_.phase("factor");
    apply_earlier_panels(slab);
    breakdown = factor_slab(slab, flops(slab.end) - flops(slab.begin));
  }
  if (next_slab_.valid()) next_slab_.get();
  panels_.synchronize();
  return breakdown;
}

// Left-looking: the finished panels stream past the slab.
template <Scalar T>
void Sweep<T>::apply_earlier_panels(Range slab) {
  const bool symmetric = method_.method() == Method::cholesky;
  panels_.for_each(
      {.panels = {0, slab.begin}, .first_row = symmetric ? slab.begin * deal_.width : 0},
      [&](Index, const Panel<T>* panel) { apply(*panel, slab, slab, panels_.bulk()); });
}

// Right-looking, with look-ahead: panel k + 1 is factored while panel k updates the rest.
template <Scalar T>
std::optional<Breakdown> Sweep<T>::factor_slab(Range slab, double flops) {
  wait_for_bulk();
  start_factoring(slab, slab.begin);
  for (Index k = slab.begin; k < slab.end; ++k) {
    if (const auto breakdown = finish_factoring(slab, k)) return breakdown;
    if (k + 1 < slab.end) {
      panels_.share(k, {}, columns(slab, {k, k + 1}), [&](Index, const Panel<T>* panel) {
        wait_for_bulk();
        apply(*panel, slab, {k + 1, k + 2}, panels_.ahead());
        start_factoring(slab, k + 1);
        apply(*panel, slab, {k + 2, slab.end}, panels_.bulk());
      });
    }
    // The ranks store a panel each at the same time, so that none waits for another's disk.
    const Index unkept = (k - slab.begin) % deal_.ranks + 1;
    if (unkept == deal_.ranks || k + 1 == slab.end) keep_own(slab, {k + 1 - unkept, k + 1});
    log_.advance(flops / static_cast<double>(slab.size()));
  }
  return std::nullopt;
}

template <Scalar T>
void Sweep<T>::apply(const Panel<T>& panel, Range slab, Range range, Lane<T>& lane) {
  const Matrix<T> target = columns(slab, range).top(panels_.layout().rows);
  if (!target.empty()) method_.apply_panel(panel, target, deal_.runs(range, rank_), lane);
}

template <Scalar T>
void Sweep<T>::wait_for_bulk() {
  panels_.ahead().stream->wait(panels_.bulk().stream->record());
}

template <Scalar T>
void Sweep<T>::start_factoring(Range slab, Index panel) {
  if (!panels_.mine(panel)) return;
  method_.factor_panel(panels_.panel_in(columns(slab, {panel, panel + 1}), panel), panels_.ahead());
}

template <Scalar T>
std::optional<Breakdown> Sweep<T>::finish_factoring(Range slab, Index panel) {
  Pivots pivots;
  if (panels_.mine(panel)) {
    panels_.ahead().stream->synchronize();
    pivots = method_.inspect(panels_.panel_in(columns(slab, {panel, panel + 1}), panel),
                             panels_.mover());
    last_determinant_ = pivots.determinant;
  }
  return panels_.comm().broadcast_value(pivots.breakdown, deal_.owner(panel));
}

template <Scalar T>
void Sweep<T>::keep_own(Range slab, Range range) {
  const Index panel = deal_.next_owned(range.begin, rank_);
  if (panel >= range.end) return;
  on_kept_(panels_.keep(panel, columns(slab, {panel, panel + 1})), last_determinant_);
}

// In core, each slab has its own place, so the next one is read while this one is factored.
template <Scalar T>
void Sweep<T>::load(Range slab) {
  if (next_slab_.valid()) {
    next_slab_.get();
  } else {
    panels_.synchronize();
    read(slab);
  }
  if (const Range next = slab_from(slab.end); panels_.layout().in_core() && !next.empty()) {
    next_slab_ = std::async(std::launch::async, [this, next] { read(next); });
  }
  Stream& stream = *panels_.bulk().stream;
  for (Index k = deal_.next_owned(slab.begin, rank_); k < slab.end; k += deal_.ranks) {
    const Panel<T> panel = panels_.panel_in(columns(slab, {k, k + 1}), k);
    kernels_.zero(panel.footer, stream);
    source_.arrived(k, panel.body, stream);
  }
}

template <Scalar T>
void Sweep<T>::read(Range slab) {
  const auto phase = log_.phase("read");
  for (Index k = deal_.next_owned(slab.begin, rank_); k < slab.end; k += deal_.ranks) {
    source_.read(k, columns(slab, {k, k + 1}).top(panels_.layout().rows));
  }
}

template <Scalar T>
Range Sweep<T>::slab_from(Index first) const {
  return {first, std::min(first + panels_.layout().slab_panels * deal_.ranks, deal_.panels())};
}

// This rank's share of the panels in `range`, which lies in `slab`.
template <Scalar T>
Matrix<T> Sweep<T>::columns(Range slab, Range range) const {
  if (panels_.layout().in_core()) return panels_.resident(range);
  const Range all = deal_.local_columns(slab, rank_);
  return panels_.columns_in(slab_memory_, all.size())
      .columns(shifted(deal_.local_columns(range, rank_), -all.begin));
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
