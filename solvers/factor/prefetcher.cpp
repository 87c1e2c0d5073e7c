#include "solvers/factor/prefetcher.hpp"

namespace ladle::solvers {

template <Scalar T>
PanelPrefetcher<T>::PanelPrefetcher(PanelStore<T>& panels, PanelSource<T>& source, JobLog& log,
                                    OnKept on_kept)
    : panels_(panels),
      layout_(panels.layout()),
      source_(source),
      log_(log),
      on_kept_(std::move(on_kept)),
      next_pinned_(panels.grid().q()),
      kept_rows_(layout_.panels()),
      prepared_(layout_.panels()) {}

template <Scalar T>
void PanelPrefetcher<T>::start(Index first) {
  reading_.submit([this, first] { read(layout_.slab_from(first)); });
  if (layout_.store.on_host == 0) return;
  for_each_own({first, panels_.stored_end()}, [&](Index panel) {
    prepared_[panel] = preparing_.submit([this, panel] {
      if (!abandoned_) panels_.prepare(panel);
    });
  });
}

template <Scalar T>
void PanelPrefetcher<T>::await(Range slab) {
  panels_.grid().finish_messages();
  finish();
  finished_rows_ = 0;
  // In core all of the next slab has its place already, and otherwise what a short one leaves free.
  const Index room = layout_.slab_step() - (layout_.in_core() ? 0 : slab.size());
  reading_.submit([this, next = Range{slab.end, slab.end + room}] { read(next); });
}

template <Scalar T>
void PanelPrefetcher<T>::pin_beyond(Index panel) {
  if (!layout_.pinned) return;
  // The next to be fetched must be among them, or that step would pay for the ring as well.
  const Index last = std::min(std::max(next_pinned_, panel + 1), panels_.stored_end() - 1);
  while (next_pinned_ <= last && prepared_[next_pinned_].done()) {
    panels_.pinned().pin(next_pinned_);
    next_pinned_ += layout_.columns.ranks;
  }
}

// The link has time for them now, and not later, when one slab must leave and the next arrive.
template <Scalar T>
void PanelPrefetcher<T>::keep_finished_rows(Range slab, Index end) {
  constexpr Index most_bands = 32;  // thin ones are slow to copy
  if (!layout_.pinned || layout_.half()) return;
  if (end - finished_rows_ < panels_.local_rows() / most_bands) return;
  finished_rows_ = end;
  storing_.submit([this, slab, end, done = panels_.trailing().stream->record()] {
    done.synchronize();
    Event last;
    for_each_own(slab, [&](Index panel) {
      if (!panels_.pinned().holds(panel)) return;
      const Range rows{std::exchange(kept_rows_[panel], end), end};
      last = panels_.pinned().download(panel, rows.begin, panels_.place_of(panel).rows(rows));
    });
    last.synchronize();
  });
}

template <Scalar T>
void PanelPrefetcher<T>::retire(Index panel, const Determinant& determinant) {
  const Background::Ticket stored = storing_.submit([this, panel, determinant] {
    prepared_[panel].wait();
    if (abandoned_) return;
    const bool stays = panel >= panels_.stored_end();
    on_kept_(panel, stays ? 0 : panels_.keep(panel, panels_.place_of(panel), kept_rows_[panel]),
             determinant);
  });
  if (layout_.in_core()) return;
  reading_.submit([this, stored, heir = panel + layout_.slab_step(),
                   trailing = panels_.trailing().stream->record(),
                   lookahead = panels_.lookahead().stream->record()] {
    stored.wait();
    trailing.synchronize();
    lookahead.synchronize();
    read({heir, heir + 1});
  });
}

template <Scalar T>
void PanelPrefetcher<T>::finish() {
  reading_.finish();
  arrival_.synchronize();
  storing_.finish();
}

template <Scalar T>
void PanelPrefetcher<T>::read(Range range) {
  if (layout_.in_core() && layout_.grid().ranks() == 1 && !abandoned_ &&
      range.begin < layout_.panels() && source_.read_together(range)) {
    return;
  }
  for_each_own(range, [&](Index panel) {
    const auto phase = log_.phase("read");
    const Panel<T> to = panels_.panel_at(panel);
    if (!to.body.empty()) arrival_ = source_.read(to);
  });
}

// Visits this rank's share of the panels in `range` that exist.
template <Scalar T>
void PanelPrefetcher<T>::for_each_own(Range range, const std::function<void(Index)>& visit) const {
  for (const Index k : panels_.own(range)) {
    if (!abandoned_) visit(k);
  }
}

#define LADLE_INSTANTIATE(T) template class PanelPrefetcher<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
