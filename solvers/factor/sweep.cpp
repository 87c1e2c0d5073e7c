#include "solvers/factor/sweep.hpp"

#include "solvers/kernels/products.hpp"

namespace ladle::solvers {

template <Scalar T>
Sweep<T>::Sweep(const Factorization<T>& method, Kernels<T>& kernels, Library<T>* library,
                PanelStore<T>& panels, PanelSource<T>& source, JobLog& log, OnFactored on_factored,
                OnKept on_kept)
    : method_(method),
      kernels_(kernels),
      library_(library),
      panels_(panels),
      layout_(panels.layout()),
      source_(source),
      log_(log),
      update_{.reads = method.traits().hermitian ? Reads::below : Reads::lower},
      on_factored_(std::move(on_factored)),
      prefetcher_(panels, source, log, std::move(on_kept)) {
  panels_.use(method.traits().footer(layout_.width()));
}

template <Scalar T>
std::optional<Breakdown> Sweep<T>::run(Index first) {
  const auto flops = [&](Index panels) {
    return factor_flops(method_.method(), is_complex<T>, layout_.rows.length,
                        std::min(panels * layout_.width(), layout_.columns.length));
  };
  log_.begin_stage("factor", flops(layout_.panels()) - flops(first), "flop");
  panels_.synchronize();
  prefetcher_.start(first);
  kernels_.warm_up(*panels_.trailing().stream);
  Products<T>(kernels_, panels_.trailing().split, *panels_.trailing().stream).warm_up();
  std::optional<Breakdown> breakdown;
  for (Range slab = layout_.slab_from(first); !slab.empty() && !breakdown;
       slab = layout_.slab_from(slab.end)) {
    receive(slab);
    const auto phase = log_.phase("factor");
    apply_earlier_panels(slab);
    breakdown = factor_slab(slab, flops(slab.end) - flops(slab.begin));
  }
  panels_.grid().finish_messages();
  prefetcher_.finish();
  panels_.synchronize();
  return breakdown;
}

template <Scalar T>
void Sweep<T>::receive(Range slab) {
  prefetcher_.await(slab);
  Stream& stream = *panels_.trailing().stream;
  for (const Index k : panels_.own(slab)) {
    const Panel<T> panel = panels_.panel_at(k);
    kernels_.zero(panel.footer, stream);
    source_.arrived(k, panel, stream);
  }
}

// Left-looking: the finished panels stream past the slab.
template <Scalar T>
void Sweep<T>::apply_earlier_panels(Range slab) {
  const bool hermitian = method_.traits().hermitian;
  panels_.for_each({.panels = {0, slab.begin},
                    .reads = update_.reads,
                    .first_row = hermitian ? slab.begin * layout_.width() : 0},
                   [&](Index k, const Panel<T>* panel) {
                     apply(*panel, slab, panels_.trailing());
                     // Rows down to a panel's diagonal never change once it is applied.
                     prefetcher_.keep_finished_rows(slab, panel->diagonal_rows.end);
                     prefetcher_.pin_beyond(k);
                   });
}

// Right-looking, with look-ahead: panel k + 1 is factored while panel k updates the rest.
template <Scalar T>
std::optional<Breakdown> Sweep<T>::factor_slab(Range slab, double flops) {
  wait_for_trailing();
  if (library_ == nullptr) {
    start_factoring(slab.begin, slab);
  } else {
    const auto whole =
        Panel<T>::in(panels_.resident(slab), {0, layout_.columns.length}, layout_.rows.length);
    method_.factor_whole(whole, layout_.width(), *library_, panels_.lookahead());
  }
  for (Index k = slab.begin; k < slab.end; ++k) {
    if (const auto breakdown = finish_factoring(k, slab)) return breakdown;
    if (k + 1 < slab.end && library_ == nullptr) {
      panels_.share(k, update_, [&](Index, const Panel<T>* panel) {
        wait_for_trailing();
        apply(*panel, {k + 1, k + 2}, panels_.lookahead());
        start_factoring(k + 1, slab);
        panels_.trailing().split.spare = spare_for(k + 1);
        apply(*panel, {k + 2, slab.end}, panels_.trailing());
        panels_.trailing().split.spare = {};
      });
    }
    if (panels_.mine(k)) {
      on_factored_(panels_.panel_at(k));
      prefetcher_.retire(k, last_determinant_);
    }
    log_.advance(flops / static_cast<double>(slab.size()));
  }
  return std::nullopt;
}

template <Scalar T>
void Sweep<T>::apply(const Panel<T>& panel, Range range, Queue<T>& queue) {
  if (!panels_.own(range).empty()) method_.apply_panel(panel, panels_, range, queue);
}

// What the update leaves to a panel, for about as long as that takes. Both times grow as the width.
template <Scalar T>
Spare Sweep<T>::spare_for(Index panel) const {
  // A panel's time, in the entries that an H200's split products update meanwhile.
  constexpr Spare without_pivots{.multiprocessors = 16, .entries = 180'000'000};
  constexpr Index pivoting_entries = 240'000'000;
  constexpr Index entries_per_row = 4000;
  if (!layout_.tensor_cores || !panels_.mine(panel)) return {};
  if (method_.traits().hermitian) return without_pivots;
  const Index rows = std::max<Index>(panels_.panel_at(panel).lower().rows(), 1);
  return {.multiprocessors = round_up(kernels_.leaf_multiprocessors(rows), 4),
          .entries = pivoting_entries + entries_per_row * rows};
}

template <Scalar T>
void Sweep<T>::wait_for_trailing() {
  panels_.lookahead().stream->wait(panels_.trailing().stream->record());
}

// Waits for no other rank, so that the update is queued before any does.
template <Scalar T>
void Sweep<T>::start_factoring(Index panel, Range slab) {
  if (!panels_.mine(panel)) return;
  method_.factor_panel(panels_.panel_at(panel), panels_.lookahead());
  if (!layout_.split() && panel + 1 < slab.end) panels_.pack(panel, update_);
}

// Each rank of the panel's process column sees the pivots, and tells its process row.
template <Scalar T>
std::optional<Breakdown> Sweep<T>::finish_factoring(Index panel, Range slab) {
  Pivots pivots;
  if (panels_.mine(panel)) {
    const Panel<T> own = panels_.panel_at(panel);
    if (layout_.split()) {
      method_.finish_split_panel(own, panels_.lookahead());
      if (panel + 1 < slab.end) panels_.pack(panel, update_);
    }
    panels_.grid().wait(*panels_.lookahead().stream);
    pivots = method_.inspect(own, panels_.transfer());
    last_determinant_ = own.has_diagonal() ? pivots.determinant : Determinant{};
  }
  return panels_.grid().row().broadcast_value(pivots.breakdown, layout_.columns.owner(panel));
}

#define LADLE_INSTANTIATE(T) template class Sweep<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
