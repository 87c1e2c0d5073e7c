#include "solvers/factor/process_column.hpp"

namespace ladle::solvers {

// Rows that pass between the diagonal block's rows and each rank's own. A rank's piece is dense.
template <Scalar T>
class ProcessColumn<T>::Route {
 public:
  explicit Route(const BlockCyclic& rows) : rows_(rows), pairs_(rows.ranks), pieces_(rows.ranks) {}

  void add(Index block_row, Index global_row) {
    const int rank = rows_.owner(global_row / rows_.width);
    pairs_[rank].emplace_back(block_row, rows_.local_index(global_row, rank));
  }

  // Call after the last add(), and then say where the list is on the device.
  void append_to(std::vector<Index>& indices) {
    first_ = std::ssize(indices);
    Index count = 0;
    for (int rank = 0; rank < rows_.ranks; ++rank) {
      pieces_[rank] = {count, count + std::ssize(pairs_[rank])};
      count = pieces_[rank].end;
      for (const auto& pair : pairs_[rank]) indices.push_back(pair.first);
      for (const auto& pair : pairs_[rank]) indices.push_back(pair.second);
    }
  }
  void locate(DeviceSpan<Index> indices) { indices_ = indices.from(first_); }

  Matrix<T> piece(int rank, DeviceSpan<T> buffer, Index columns) const {
    return {buffer.from(pieces_[rank].begin * columns), pieces_[rank].size(), columns};
  }
  DeviceSpan<Index> block_rows(int rank) const {
    return indices_.subspan(2 * pieces_[rank].begin, pieces_[rank].size());
  }
  DeviceSpan<Index> local_rows(int rank) const {
    return indices_.subspan(pieces_[rank].begin + pieces_[rank].end, pieces_[rank].size());
  }

 private:
  const BlockCyclic& rows_;
  std::vector<std::vector<std::pair<Index, Index>>> pairs_;
  std::vector<Range> pieces_;
  Index first_ = 0;
  DeviceSpan<Index> indices_;
};

template <Scalar T>
struct ProcessColumn<T>::Routes {
  Route pivot_rows;  // which the swaps bring into the block
  Route displaced;   // which they take out of it
};

template <Scalar T>
typename ProcessColumn<T>::Routes ProcessColumn<T>::routes_of(Matrix<T> pivots) {
  Routes routes{Route(rows()), Route(rows())};
  const Swaps swaps = download_swaps(pivots);
  const Index top = panel_.columns.begin;
  for (const Index place : swaps.places()) {
    const Index source = swaps.source(place);
    if (place < panel_.width()) {
      routes.pivot_rows.add(place, top + source);
    } else {
      routes.displaced.add(source, top + place);
    }
  }
  std::vector<Index> indices;
  routes.pivot_rows.append_to(indices);
  routes.displaced.append_to(indices);
  const DeviceSpan<Index> on_device = upload_indices(indices);
  routes.pivot_rows.locate(on_device);
  routes.displaced.locate(on_device);
  return routes;
}

// Pivot rows go straight to every rank, and each then solves for U's row by itself.
template <Scalar T>
void ProcessColumn<T>::swap_rows(Matrix<T> pivots, Matrix<T> x, const Update& update) {
  if (!split()) {
    kernels_.swap_rows(x.below(panel_.columns.begin), pivots, Op::plain, stream_);
    return update(x.rows(panel_.columns), x);
  }
  const Routes routes = routes_of(pivots);
  const Route& in = routes.pivot_rows;
  const Route& out = routes.displaced;
  const Index w = panel_.width();
  const int me = channel().rank();
  for_each_batch(x, exchange_buffers, [&](Range columns, DeviceSpan<T> memory) {
    const Matrix<T> batch = x.columns(columns);
    const auto buffer = [&](Index which, Range part) {
      return memory.from(w * (exchange_buffers * part.begin + which * part.size()));
    };
    const auto start = [&](Range part) {
      const Matrix<T> y = batch.columns(part);
      const auto incoming = [&](int r) { return in.piece(r, buffer(0, part), part.size()); };
      const auto outgoing = [&](int r) { return out.piece(r, buffer(1, part), part.size()); };
      if (update) kernels_.gather_rows(incoming(me), y, in.local_rows(me), stream_);
      for (int r = 0; me == root() && r < channel().size(); ++r) {
        kernels_.gather_rows(outgoing(r), y.rows(panel_.diagonal_rows), out.block_rows(r), stream_);
      }
      const Event gathered = stream_.record();
      std::vector<DeviceBytes> shares(channel().size());
      std::vector<ConstDeviceBytes> sends(channel().size());
      std::vector<DeviceBytes> receives(channel().size());
      for (int r = 0; r < channel().size(); ++r) {
        shares[r] = incoming(r).span().bytes();
        if (me == root() && r != me) sends[r] = outgoing(r).span().bytes();
      }
      if (me != root()) receives[root()] = outgoing(me).span().bytes();
      if (update) track(channel().all_gather(shares, gathered));
      track(channel().exchange(sends, receives, gathered));
    };
    const auto finish = [&](Range part) {
      const Matrix<T> y = batch.columns(part);
      const Matrix<T> y1(buffer(2, part), w, part.size());
      kernels_.scatter_rows(y, out.piece(me, buffer(1, part), part.size()), out.local_rows(me),
                            stream_);
      for (int r = 0; update && r < channel().size(); ++r) {
        kernels_.scatter_rows(y1, in.piece(r, buffer(0, part), part.size()), in.block_rows(r),
                              stream_);
      }
      indices_are_used();
      if (!update) return;
      update(y1, y);
      if (me == root()) copy(y.rows(panel_.diagonal_rows), y1, stream_);
    };
    pipeline(batch.columns(), std::max(w, least_part_columns), start, finish);
  });
}

template <Scalar T>
void ProcessColumn<T>::unswap_rows(Matrix<T> pivots, Matrix<T> x) {
  if (!split()) {
    return kernels_.swap_rows(x.below(panel_.columns.begin), pivots, Op::adjoint, stream_);
  }
  const Routes routes = routes_of(pivots);
  const Route& out = routes.pivot_rows;
  const Route& in = routes.displaced;
  const int me = channel().rank();
  for_each_batch(x, 2, [&](Range columns, DeviceSpan<T> memory) {
    const Matrix<T> y = x.columns(columns);
    const Matrix<T> y1 = y.rows(panel_.diagonal_rows);
    const auto outgoing = [&](int r) { return out.piece(r, memory, y.columns()); };
    const auto incoming = [&](int r) {
      return in.piece(r, memory.from(panel_.width() * y.columns()), y.columns());
    };
    std::vector<ConstDeviceBytes> sends(channel().size());
    std::vector<DeviceBytes> receives(channel().size());
    kernels_.gather_rows(incoming(me), y, in.local_rows(me), stream_);
    for (int r = 0; me == root() && r < channel().size(); ++r) {
      kernels_.gather_rows(outgoing(r), y1, out.block_rows(r), stream_);
      if (r == me) continue;
      sends[r] = outgoing(r).span().bytes();
      receives[r] = incoming(r).span().bytes();
    }
    if (me != root()) {
      sends[root()] = incoming(me).span().bytes();
      receives[root()] = outgoing(me).span().bytes();
    }
    // The root's own pieces stay, and the stream has them in order.
    track(channel().exchange(sends, receives, stream_.record())).await();
    kernels_.scatter_rows(y, outgoing(me), out.local_rows(me), stream_);
    for (int r = 0; me == root() && r < channel().size(); ++r) {
      kernels_.scatter_rows(y1, incoming(r), in.block_rows(r), stream_);
    }
    indices_are_used();
  });
}

template <Scalar T>
void ProcessColumn<T>::broadcast_block_row(Matrix<T> x, const Step& read) {
  const Matrix<T> x1 = x.rows(panel_.diagonal_rows);
  if (!split()) return read(x1, {0, x.columns()});
  for_each_batch(x, 1, [&](Range columns, DeviceSpan<T> memory) {
    const Matrix<T> shared(memory, panel_.width(), columns.size());
    if (panel_.has_diagonal()) copy(shared, x1.columns(columns), stream_);
    track(channel().broadcast(shared.span().bytes(), root(), stream_.record())).await();
    read(shared, columns);
  });
}

template <Scalar T>
void ProcessColumn<T>::reduce_block_row(Matrix<T> x, const Step& add) {
  const Matrix<T> x1 = x.rows(panel_.diagonal_rows);
  if (!split()) return add(x1, {0, x.columns()});
  for_each_batch(x, 1, [&](Range columns, DeviceSpan<T> memory) {
    const Matrix<T> term(memory, panel_.width(), columns.size());
    panel_.has_diagonal() ? copy(term, x1.columns(columns), stream_) : kernels_.zero(term, stream_);
    add(term, columns);
    channel().reduce(term.span().template as<Real<T>>(), root(), stream_.record());
    if (panel_.has_diagonal()) copy(x1.columns(columns), term, stream_);
  });
}

template <Scalar T>
void ProcessColumn<T>::subtract_product(Range rows, Matrix<T> x) {
  broadcast_block_row(x, [&](Matrix<T> x1, Range columns) {
    kernels_.subtract_product(x.block(rows, columns), Op::plain, panel_.rows(rows), x1, stream_);
  });
}

template <Scalar T>
void ProcessColumn<T>::subtract_adjoint_product(Range rows, Matrix<T> x) {
  reduce_block_row(x, [&](Matrix<T> x1, Range columns) {
    kernels_.subtract_product(x1, Op::adjoint, panel_.rows(rows), x.block(rows, columns), stream_);
  });
}

template <Scalar T>
void ProcessColumn<T>::spread_rows(const std::vector<Panel<T>>& runs, const RunUpdate& update) {
  if (!split()) {
    for (const Panel<T>& run : runs) update(run, panel_.rows(run.columns));
    return;
  }
  const Index w = panel_.width();
  const Index step = queue_.work.size() / (w * w);
  for (Index first = 0; first < std::ssize(runs); first += step) {
    const Index count = std::min(step, std::ssize(runs) - first);
    const DeviceSpan<T> memory = work();
    std::vector<Matrix<T>> blocks(count);
    // The blocks that one rank has lie together, and make one message.
    const auto start = [&](Range part) {
      std::vector<DeviceBytes> shares;
      Index end = part.begin * w * w;
      for (int r = 0; r < channel().size(); ++r) {
        const Index begin = end;
        for (Index i = part.begin; i < part.end; ++i) {
          const Panel<T>& run = runs[first + i];
          if (rows().owner(run.columns.begin / w) != r) continue;
          blocks[i] = {memory.from(end), run.width(), w};
          end += run.width() * w;
          if (run.has_diagonal()) copy(blocks[i], panel_.rows(run.diagonal_rows), stream_);
        }
        shares.push_back(memory.subspan(Range{begin, end}).bytes());
      }
      track(channel().all_gather(shares, stream_.record()));
    };
    pipeline(count, ceil_div(least_part_columns, w), start, [&](Range part) {
      for (Index i = part.begin; i < part.end; ++i) update(runs[first + i], blocks[i]);
    });
  }
}

template <Scalar T>
void ProcessColumn<T>::broadcast_footer() {
  // One message, unless the panel is so narrow that its footer outgrows the workspace.
  const Index height = panel_.footer.rows() + panel_.width();
  const Index most = queue_.work.size() / panel_.width();
  for (Index part = 0; part * most < height; ++part) {
    const Range rows = chunk_of(height, most, part);
    const Matrix<T> message(work(), rows.size(), panel_.width());
    const auto move = [&](Matrix<T> own, Index first) {
      const Range both = intersect(rows, {first, first + own.rows()});
      if (both.empty()) return;
      const Matrix<T> sent = message.rows(shifted(both, -rows.begin));
      const Matrix<T> kept = own.rows(shifted(both, -first));
      panel_.has_diagonal() ? copy(sent, kept, stream_) : copy(kept, sent, stream_);
    };
    const auto move_both = [&] {
      move(panel_.footer, 0);
      move(panel_.diagonal_copy, panel_.footer.rows());
    };
    if (panel_.has_diagonal()) move_both();
    track(channel().broadcast(message.span().bytes(), root(), stream_.record())).await();
    if (!panel_.has_diagonal()) move_both();
  }
}

template <Scalar T>
DeviceSpan<T> ProcessColumn<T>::work() {
  for (const Message& message : std::exchange(queue_.messages, {})) message.finish();
  return queue_.work;
}

template <Scalar T>
Swaps ProcessColumn<T>::download_swaps(Matrix<T> pivots) const {
  std::vector<T> values(pivots.columns());
  queue_.grid->transfer().download(HostMatrix<T>(values, 1, pivots.columns()), pivots);
  std::vector<Index> distances(values.size());
  std::ranges::transform(values, distances.begin(),
                         [](T value) { return static_cast<Index>(std::real(value)); });
  return Swaps(distances);
}

template <Scalar T>
DeviceSpan<Index> ProcessColumn<T>::upload_indices(const std::vector<Index>& indices) {
  const DeviceSpan<Index> to = queue_.indices.first(std::ssize(indices));
  queue_.grid->comm().wait(queue_.indices_read);
  queue_.grid->transfer().staging().upload(to.bytes(), HostSpan<const Index>(indices).bytes());
  return to;
}

// As many columns at a time as the workspace has `buffers` of X1's height for.
template <Scalar T>
void ProcessColumn<T>::for_each_batch(Matrix<T> x, Index buffers,
                                      const std::function<void(Range, DeviceSpan<T>)>& step) {
  const Index most = queue_.work.size() / (buffers * panel_.width());
  for (Index batch = 0; batch * most < x.columns(); ++batch) {
    step(chunk_of(x.columns(), most, batch), work());
  }
}

// Starts the messages of all parts, and finishes each when they have come. So the device waits
// only for the first, and on a CPU the look-ahead gets its turn between two parts.
template <Scalar T>
void ProcessColumn<T>::pipeline(Index count, Index least, const std::function<void(Range)>& start,
                                const std::function<void(Range)>& finish) {
  const Index step = round_up(ceil_div(count, most_parts), least);
  std::vector<std::size_t> ends;
  for (Index part = 0; part * step < count; ++part) {
    start(chunk_of(count, step, part));
    ends.push_back(queue_.messages.size());
  }
  std::size_t arrived = 0;
  for (Index part = 0; part < std::ssize(ends); ++part) {
    for (; arrived < ends[part]; ++arrived) queue_.messages[arrived].await();
    finish(chunk_of(count, step, part));
  }
}

#define LADLE_INSTANTIATE(T) template class ProcessColumn<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
