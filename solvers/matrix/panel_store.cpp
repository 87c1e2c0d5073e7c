#include "solvers/matrix/panel_store.hpp"

#include "framework/core/stop.hpp"

namespace ladle::solvers {

template <Scalar T>
PanelStore<T>::PanelStore(const SweepLayout& layout, const SweepMemory& memory, Store& store,
                          const MatrixTransfer<T>& transfer, Device& device)
    : layout_(layout),
      store_(store),
      grid_(layout, memory, transfer, device),
      pinned_(layout, memory.store.host, device),
      slab_(memory.slab),
      buffers_(memory.buffers),
      first_spared_(memory.first_spared),
      trailing_{memory.trailing.work.as<T>(), device.make_stream(),
                layout.split() ? &grid_ : nullptr, memory.trailing.indices},
      lookahead_{memory.lookahead.work.as<T>(), device.make_stream(Priority::high), trailing_.grid,
                 memory.lookahead.indices} {
  trailing_.scratch = memory.trailing.scratch.as<T>();
  lookahead_.scratch = memory.lookahead.scratch.as<T>();
  trailing_.split = memory.trailing.split;
  lookahead_.split = memory.lookahead.split;
  for (int buffer = 0; buffer < layout.buffers; ++buffer) {
    free_buffers_.push_back({idle_buffer(buffer).bytes()});
  }
}

template <Scalar T>
std::vector<Index> PanelStore<T>::own(Range panels) const {
  std::vector<Index> found;
  for (Index k = layout_.columns.next_owned(panels.begin, grid_.q());
       k < std::min(panels.end, layout_.panels()); k += layout_.columns.ranks) {
    found.push_back(k);
  }
  return found;
}

template <Scalar T>
void PanelStore<T>::synchronize() {
  grid_.wait(*trailing_.stream);
  grid_.wait(*lookahead_.stream);
  grid_.finish_messages();
  if (packed_) give_back(*std::exchange(packed_, std::nullopt));  // one that broke down
}

template <Scalar T>
void PanelStore<T>::keep_pace() {
  constexpr std::size_t steps_ahead = 2;
  recent_steps_.push_back(trailing_.stream->record());
  if (recent_steps_.size() > steps_ahead) {
    comm().wait(recent_steps_.front());
    recent_steps_.pop_front();
  }
  stop_if_requested();
}

template <Scalar T>
typename PanelStore<T>::Window PanelStore<T>::whole(Index panel) const {
  return {{layout_.half() ? local_row(panel * layout_.width()) : 0, local_rows()},
          footer_.rows + (layout_.split() ? layout_.width() : 0)};
}

template <Scalar T>
typename PanelStore<T>::Window PanelStore<T>::window_of(Index panel, const Pass& pass) const {
  const Range diagonal = layout_.rows.local({panel, panel + 1}, grid_.p());
  const Index first = local_row(pass.first_row);
  const Index footer = whole(panel).footer_rows;
  if (pass.reads == Reads::body) return {{first, local_rows()}};
  if (pass.reads == Reads::below) {
    return {{std::max(diagonal.end, first), local_rows()}, footer_.rows};
  }
  if (pass.reads != Reads::upper) {
    return {{std::max(diagonal.begin, first), local_rows()},
            pass.reads == Reads::lower ? footer : 0};
  }
  return footer_.holds_triangle ? Window{{first, diagonal.begin}, footer}
                                : Window{{first, diagonal.end}};
}

template <Scalar T>
Panel<T> PanelStore<T>::panel_in(Matrix<T> memory, Index panel, const Window& window) const {
  const Range columns = layout_.columns.block(panel);
  Panel<T> view = Panel<T>::in(memory, columns, window.rows.size());
  view.diagonal_rows = {local_row(columns.begin), local_row(columns.end)};
  view.first_row = window.rows.begin;
  if (layout_.split() && window.footer_rows > footer_.rows) {
    view.diagonal_copy = view.footer.below(footer_.rows).top(columns.size());
    view.footer = view.footer.top(footer_.rows);
  }
  return view;
}

template <Scalar T>
Matrix<T> PanelStore<T>::stored_in(DeviceBytes memory, Index panel) const {
  return {memory.as<T>(), whole(panel).height(), layout_.columns.block(panel).size(),
          layout_.stride_of(panel)};
}

template <Scalar T>
Matrix<T> PanelStore<T>::packed_in(const Buffer& buffer, Index panel, const Window& window) const {
  return {buffer.memory.template as<T>(), window.height(), layout_.columns.block(panel).size(),
          round_up(window.height(), layout_.alignment())};
}

template <Scalar T>
Matrix<T> PanelStore<T>::place_of(Index panel) const {
  if (layout_.in_core()) {
    return stored_in(store_.resident(layout_.stored_bytes(panel)).value(), panel);
  }
  const Index column = layout_.slab_columns_of({panel, panel + 1}, grid_.q()).begin;
  return stored_in(slab_.from(column * layout_.column_bytes()), panel);
}

template <Scalar T>
Matrix<T> PanelStore<T>::resident(Range panels) const {
  LADLE_ASSERT(!layout_.half());
  const auto columns_in = [&](DeviceBytes memory, Index count) {
    return Matrix<T>(memory.as<T>(), whole(0).height(), count, layout_.stride);
  };
  if (!layout_.in_core()) {
    return columns_in(slab_, layout_.slab_columns())
        .columns(layout_.slab_columns_of(panels, grid_.q()));
  }
  return columns_in(store_.resident({0, layout_.store.size}).value(), layout_.most_local_columns())
      .columns(layout_.columns.local(panels, grid_.q()));
}

template <Scalar T>
std::vector<Panel<T>> PanelStore<T>::runs(Range panels) const {
  if (comm().size() == 1 && !layout_.half() && !panels.empty()) {
    return {Panel<T>::in(resident(panels), layout_.columns.local(panels, 0), local_rows())};
  }
  std::vector<Panel<T>> found;
  for (const Index k : own(panels)) found.push_back(panel_at(k));
  return found;
}

template <Scalar T>
void PanelStore<T>::prepare(Index panel) {
  // One that an earlier attempt pinned has its pages, and may be written at any time.
  if (!pinned_.holds(panel)) store_.prepare(layout_.stored_bytes(panel));
}

template <Scalar T>
std::uint64_t PanelStore<T>::keep(Index panel, Matrix<T> stored, Index kept_rows) {
  if (pinned_.holds(panel)) {
    pinned_.download(panel, kept_rows, stored.below(kept_rows)).synchronize();
    return 0;
  }
  const DeviceSpan<const T> all(stored.data(), stored.columns() * layout_.stride_of(panel));
  return store_.write(layout_.stored_bytes(panel).begin, all.bytes());
}

// The `filler` waits until the buffer is free, or else the host does.
template <Scalar T>
typename PanelStore<T>::Buffer PanelStore<T>::take_buffer(Stream* filler) {
  LADLE_ASSERT(!free_buffers_.empty());
  const Buffer buffer = std::move(free_buffers_.front());
  free_buffers_.pop_front();
  buffer.message.finish();
  for (const Event& done : {buffer.trailing_done, buffer.lookahead_done}) {
    filler != nullptr ? filler->wait(done) : comm().wait(done);
  }
  return {buffer.memory};
}

template <Scalar T>
void PanelStore<T>::give_back(Buffer buffer) {
  buffer.trailing_done = trailing_.stream->record();
  buffer.lookahead_done = lookahead_.stream->record();
  free_buffers_.push_back(std::move(buffer));
}

template <Scalar T>
void PanelStore<T>::with_buffer(const std::function<void(DeviceBytes)>& queue_work) {
  const Buffer buffer = take_buffer();
  queue_work(buffer.memory);
  give_back(buffer);
}

template <Scalar T>
void PanelStore<T>::with_stored(Index panel, const std::function<void(Matrix<T>)>& download) {
  if (panel >= first_at_hand_) return download(place_of(panel));
  const Buffer buffer = fetch(panel, whole(panel), true);
  download(packed_in(buffer, panel, whole(panel)));
  give_back(buffer);
}

// A window is one stretch of the stored rows, or two if it leaves out some above the footer.
template <Scalar T>
void PanelStore<T>::for_each_stretch(Index panel, const Window& window, Matrix<T> packed,
                                     const std::function<void(Range, Matrix<T>)>& move) const {
  const Window all = whole(panel);
  const Range body = shifted(window.rows, -all.rows.begin);
  if (window.footer_rows == 0 || window.rows.end == all.rows.end) {
    return move({body.begin, body.end + window.footer_rows}, packed);
  }
  move(body, packed.top(body.size()));
  move({all.rows.size(), all.height()}, packed.below(body.size()));
}

// Unless the rows are `for_the_host`, only the trailing queue waits for them.
template <Scalar T>
typename PanelStore<T>::Buffer PanelStore<T>::fetch(Index panel, const Window& window,
                                                    bool for_the_host) {
  grid_.finish_messages();
  Buffer buffer = take_buffer();
  for_each_stretch(panel, window, packed_in(buffer, panel, window), [&](Range rows, Matrix<T> to) {
    const Event arrival = read_rows(panel, rows, to);
    trailing_.stream->wait(arrival);
    if (for_the_host) arrival.synchronize();
  });
  return buffer;
}

template <Scalar T>
Event PanelStore<T>::read_rows(Index panel, Range stored_rows, Matrix<T> to) {
  if (pinned_.holds(panel)) return pinned_.upload(panel, stored_rows.begin, to);
  const Bytes start = layout_.stored_bytes(panel).begin + stored_rows.begin * size_of<T>;
  return transfer().start_upload(to, Layout::column_major, [&](const Box& box, HostMatrix<T> tile) {
    for (Index j = 0; j < tile.columns(); ++j) {
      const Index element = (box.columns.begin + j) * layout_.stride_of(panel) + box.rows.begin;
      store_.read(start + element * size_of<T>, tile.column(j).bytes());
    }
  });
}

template <Scalar T>
void PanelStore<T>::pack(Index panel, const Pass& pass) {
  if (layout_.columns.ranks == 1 || free_buffers_.empty()) return;
  Stream& stream = *lookahead_.stream;
  const Window window = window_of(panel, pass);
  Buffer& buffer = packed_.emplace(take_buffer(&stream));
  for_each_stretch(panel, window, packed_in(buffer, panel, window),
                   [&](Range rows, Matrix<T> to) { copy(to, place_of(panel).rows(rows), stream); });
  buffer.lookahead_done = stream.record();
}

template <Scalar T>
void PanelStore<T>::share(Index panel, const Pass& pass, const Visit& visit) {
  const Window window = window_of(panel, pass);
  const bool travels = pass.audience == Audience::everyone && layout_.columns.ranks > 1;
  const bool in_place = mine(panel) && !fetched_;
  std::optional<Buffer> buffer;
  if (mine(panel)) {
    if (travels && in_place && !packed_) pack(panel, pass);
    buffer = std::exchange(in_place ? packed_ : fetched_, std::nullopt);
  } else if (travels) {
    buffer = take_buffer();
  }
  const Matrix<T> packed = buffer ? packed_in(*buffer, panel, window) : Matrix<T>();
  if (travels && buffer) {
    buffer->message = grid_.row().broadcast(packed.span().bytes(), layout_.columns.owner(panel),
                                            buffer->lookahead_done);
    buffer->message.await();
  }
  if (mine(panel) || travels) {
    const Panel<T> view = in_place ? panel_at(panel) : panel_in(packed, panel, window);
    visit(panel, &view);
  } else {
    visit(panel, nullptr);
  }
  if (buffer) give_back(*buffer);
  keep_pace();
}

template <Scalar T>
void PanelStore<T>::bring(Index panel, const Pass& pass, const Fill& fill) {
  const Window window = window_of(panel, pass);
  if (fill) {
    grid_.finish_messages();
    const Buffer& buffer = fetched_.emplace(take_buffer());
    fill(panel, panel_in(packed_in(buffer, panel, window), panel, window)).synchronize();
  } else if (panel < first_at_hand_) {
    fetched_ = fetch(panel, window, comm().size() > 1);
  }
}

template <Scalar T>
void PanelStore<T>::for_each(const Pass& pass, const Visit& visit, const Fill& fill) {
  // A round has at most one panel of each process column, so all ranks read theirs at once, if they
  // have a buffer to hold it in.
  const bool at_once = layout_.buffers > 1;
  const Index rounds = ceil_div(pass.panels.size(), layout_.columns.ranks);
  for (Index step = 0; step < rounds; ++step) {
    const Range round = shifted(chunk_of(pass.panels.size(), layout_.columns.ranks,
                                         pass.backward ? rounds - 1 - step : step),
                                pass.panels.begin);
    for (const Index k : own(round)) {
      if (at_once) bring(k, pass, fill);
    }
    for (Index i = 0; i < round.size(); ++i) {
      const Index k = pass.backward ? round.end - 1 - i : round.begin + i;
      if (!at_once && mine(k)) bring(k, pass, fill);
      share(k, pass, visit);
    }
  }
}

#define LADLE_INSTANTIATE(T) template class PanelStore<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
