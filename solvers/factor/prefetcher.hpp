#pragma once

#include <atomic>

#include "framework/core/job_log.hpp"
#include "framework/core/threads/background.hpp"
#include "solvers/factor/determinant.hpp"
#include "solvers/matrix/panel_store.hpp"

namespace ladle::solvers {

// Where the sweep gets this rank's panels from.
template <Scalar T>
class PanelSource {
 public:
  virtual ~PanelSource() = default;

  // Fills the body. The event tells when that, and all that were read before, are on the device.
  // It may be called on another thread.
  virtual Event read(const Panel<T>& to) = 0;
  // Fills all of these panels, and returns true, if that is faster than one by one. They are in
  // core and on one rank, so the store's buffers are idle.
  virtual bool read_together(Range /*panels*/) { return false; }
  // Lets the source queue work of its own on a panel that it has read, before that is changed.
  virtual void arrived(Index number, const Panel<T>& panel, Stream& stream) = 0;
};

// Called for each of this rank's panels once it is stored, with what Store::write returned.
// The calls come in order, from another thread.
using OnKept = std::function<void(Index panel, std::uint64_t checksum, const Determinant&)>;

// Brings slabs to the device and finished panels to the store, on threads of its own.
template <Scalar T>
class PanelPrefetcher {
 public:
  PanelPrefetcher(PanelStore<T>& panels, PanelSource<T>& source, JobLog& log, OnKept on_kept);
  PanelPrefetcher(const PanelPrefetcher&) = delete;
  PanelPrefetcher& operator=(const PanelPrefetcher&) = delete;
  ~PanelPrefetcher() { abandoned_ = true; }

  // For a sweep from the panel `first` on.
  void start(Index first);

  // Returns once the slab is in place.
  void await(Range slab);

  // Pins one more panel, as a rule. That stalls all calls to the driver for about as long as a
  // panel takes to update a slab, so call it when the device has just been given `panel` to apply.
  void pin_beyond(Index panel);

  // The trailing queue has been given the last change to the slab's local rows above `end`.
  void keep_finished_rows(Range slab, Index end);

  // Stores one of this rank's panels. Out of core, a panel of the next slab then takes its place,
  // once the queues have done what they have been given.
  void retire(Index panel, const Determinant& determinant);

  // Waits for all that was retired, and for its replacements.
  void finish();

 private:
  void read(Range range);
  void for_each_own(Range range, const std::function<void(Index)>& visit) const;

  PanelStore<T>& panels_;
  const SweepLayout& layout_;
  PanelSource<T>& source_;
  JobLog& log_;
  OnKept on_kept_;
  Index next_pinned_;
  Index finished_rows_ = 0;                   // of this slab, that have been offered to the store
  std::vector<Index> kept_rows_;              // of each panel; for the storing thread alone
  Event arrival_;                             // of the latest panel that was read
  std::vector<Background::Ticket> prepared_;  // for each panel, its place in the store
  std::atomic<bool> abandoned_ = false;
  Background preparing_;
  Background storing_;
  Background reading_;
};

}  // namespace ladle::solvers
