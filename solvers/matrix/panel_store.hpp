#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "solvers/matrix/panel.hpp"
#include "solvers/matrix/pinned_panels.hpp"
#include "solvers/matrix/queue.hpp"

namespace ladle::solvers {

// Which process columns get to see a panel. Each rank sees the rows of its process row.
enum class Audience { owner, everyone };

// What a pass reads of each panel.
enum class Reads {
  lower,       // as solve_lower does
  upper,       // as solve_upper does
  body,        // all rows, and no footer
  lower_body,  // the same from the diagonal block down
  below,       // the rows under the diagonal block, and the footer
};

// One pass over some finished panels.
struct Pass {
  Range panels;
  bool backward = false;
  Audience audience = Audience::everyone;
  Reads reads = Reads::lower;
  Index first_row = 0;  // it reads no row of the whole matrix above this one
};

// The finished panels: each rank stores its own, and they come to the device as they are needed.
// It also holds the two queues that all work is queued on.
template <Scalar T>
class PanelStore {
 public:
  // Collective.
  PanelStore(const SweepLayout& layout, const SweepMemory& memory, Store& store,
             const MatrixTransfer<T>& transfer, Device& device);

  const SweepLayout& layout() const { return layout_; }
  ProcessGrid<T>& grid() { return grid_; }
  Comm& comm() const { return grid_.comm(); }
  const MatrixTransfer<T>& transfer() const { return grid_.transfer(); }

  bool mine(Index panel) const { return layout_.columns.owner(panel) == grid_.q(); }
  std::vector<Index> own(Range panels) const;  // of those that exist
  std::vector<Index> own() const { return own({0, layout_.panels()}); }
  // How many of the matrix's rows above `row` are this rank's.
  Index local_row(Index row) const { return layout_.rows.local_index(row, grid_.p()); }

  Queue<T>& trailing() { return trailing_; }    // for nearly all work
  Queue<T>& lookahead() { return lookahead_; }  // for the next panel, at high priority
  void synchronize();

  // Call after each step of a long loop. Queued work cannot be called back, so a job that is to
  // stop promptly must not queue far ahead.
  void keep_pace();

  // From now on, panels have this footer, and out of core none is at hand.
  void use(Footer footer) {
    footer_ = footer;
    first_at_hand_ = layout_.in_core() ? 0 : layout_.panels();
  }
  const Footer& footer() const { return footer_; }

  // A panel as it is stored, at the start of `memory`; and the parts of that.
  Matrix<T> stored_in(DeviceBytes memory, Index panel) const;
  Panel<T> panel_in(Matrix<T> stored, Index panel) const {
    return panel_in(stored, panel, whole(panel));
  }

  // The place on the device of one of this rank's panels. Out of core, it is in the slab.
  Matrix<T> place_of(Index panel) const;
  Panel<T> panel_at(Index panel) const { return panel_in(place_of(panel), panel); }
  // Likewise this rank's share of some panels of one slab, which must be at full height.
  Matrix<T> resident(Range panels) const;
  Index local_rows() const { return local_row(layout_.rows.length); }
  // The same share at any height. Panels that make one matrix with one diagonal block are joined.
  std::vector<Panel<T>> runs(Range panels) const;

  // Out of core, most of the last slab stays in place, and so need not be fetched. Says that this
  // run has factored the panels from `first` on.
  void leave_at_hand(Index first) {
    first_at_hand_ = std::min(first_at_hand_, std::max(first, first_spared_));
  }

  // The sweep must store the panels before this one. What stays in place only a checkpoint needs.
  Index stored_end() const {
    const bool spares = layout_.store.tier() == Tier::host && !layout_.store.saves;
    return spares ? first_spared_ : layout_.panels();
  }

  PinnedPanels<T>& pinned() { return pinned_; }

  // Any thread may call the next two, for one of this rank's panels. This one is a hint, that it
  // will be kept.
  void prepare(Index panel);
  // Returns what Store::write does. A pinned panel's first `kept_rows` are stored already.
  std::uint64_t keep(Index panel, Matrix<T> stored, Index kept_rows = 0);

  // Runs `queue_work` on a free buffer, which stays taken until the queues have done that work.
  void with_buffer(const std::function<void(DeviceBytes)>& queue_work);

  // For a source, while the store uses none: as a sweep does in core and on one rank.
  DeviceSpan<T> idle_buffer(Index number) const {
    return buffers_.subspan(even_share(buffers_.size(), layout_.buffers, number)).template as<T>();
  }

  // Lets the host download one of this rank's panels, as it is stored.
  void with_stored(Index panel, const std::function<void(Matrix<T>)>& download);

  // Gets a panel's number, and the panel if this rank is in the audience.
  using Visit = std::function<void(Index, const Panel<T>*)>;

  // A hint, that `panel` is the next of this rank's to be shared, once the look-ahead queue has
  // done what it has been given. Packed now, it need not wait for the updates that follow.
  void pack(Index panel, const Pass& pass);

  // Collective. Sends a panel from its place along each process row, and visits it.
  void share(Index panel, const Pass& pass, const Visit& visit);

  // Fills a body. The event tells when it is on the device.
  using Fill = std::function<Event(Index, const Panel<T>&)>;

  // Collective. Each panel travels while the device works on the one before. With `fill`, this
  // rank's panels come from there, and not from the store.
  void for_each(const Pass& pass, const Visit& visit, const Fill& fill = {});

 private:
  // Some of a panel's local rows, and perhaps its footer and its copy of the diagonal block.
  struct Window {
    Range rows;
    Index footer_rows = 0;

    Index height() const { return rows.size() + footer_rows; }
  };

  struct Buffer {
    DeviceBytes memory;
    Event trailing_done = {};
    Event lookahead_done = {};
    Message message = {};
  };

  Window whole(Index panel) const;
  Window window_of(Index panel, const Pass& pass) const;
  Panel<T> panel_in(Matrix<T> memory, Index panel, const Window& window) const;
  Matrix<T> packed_in(const Buffer& buffer, Index panel, const Window& window) const;
  void for_each_stretch(Index panel, const Window& window, Matrix<T> packed,
                        const std::function<void(Range stored_rows, Matrix<T>)>& move) const;

  Buffer take_buffer(Stream* filler = nullptr);
  void give_back(Buffer buffer);
  Buffer fetch(Index panel, const Window& window, bool for_the_host);
  void bring(Index panel, const Pass& pass, const Fill& fill);
  [[nodiscard]] Event read_rows(Index panel, Range stored_rows, Matrix<T> to);

  const SweepLayout& layout_;
  Store& store_;
  ProcessGrid<T> grid_;
  PinnedPanels<T> pinned_;
  DeviceBytes slab_;
  DeviceBytes buffers_;
  Footer footer_;
  Index first_spared_;
  Index first_at_hand_ = 0;
  std::deque<Buffer> free_buffers_;
  // This rank's next panel to be shared, if it has come from the store, or from its place.
  std::optional<Buffer> fetched_;
  std::optional<Buffer> packed_;
  std::deque<Event> recent_steps_;
  Queue<T> trailing_;
  Queue<T> lookahead_;
};

}  // namespace ladle::solvers
