#include "solvers/solve/tall/row_chunks.hpp"

#include "framework/core/threads/background.hpp"
#include "solvers/matrix/sources/tile_kernels.hpp"

namespace ladle::solvers {

template <Scalar T>
RowChunks<T>::RowChunks(const TallPlan& plan, const TallMemory& memory, Matrix<T> in_stack,
                        const Input<T>& input, Stream& stream, JobContext& job)
    : plan_(plan),
      input_(input),
      device_(job.device),
      stream_(stream),
      log_(job.log),
      n_(input.problem().order()),
      own_(even_share(input.problem().height(), job.comm.size(), job.comm.rank())),
      stay_(plan.reading == Reading::once),
      store_(plan.reading == Reading::in_turn ? in_stack
                                              : Matrix<T>(memory.store.as<T>(), plan.stored_rows,
                                                          plan.stored_columns(input.problem()))),
      landing_(memory.landing.as<T>()),
      loading_(job.device.make_stream(Priority::high)) {}

template <Scalar T>
void RowChunks<T>::for_each(const char* stage, Range rhs, const Work& work, Index skipped) {
  LADLE_ASSERT(skipped == 0 || !stay_);
  const Range left{own_.begin + skipped, own_.end};
  const auto phase = log_.phase(stage);
  const auto bytes = [&](Range rows) { return static_cast<double>(rows.size() * n_ * size_of<T>); };
  log_.begin_stage(stage, bytes(left), "B");
  const Work counted = [&](const RowChunk<T>& chunk) {
    work(chunk);
    log_.advance(bytes(chunk.rows));
  };
  stream_.synchronize();
  if (!rhs.empty() && (!stay_ || rhs != rhs_there_)) {
    squares_of_b_.emplace(rhs.size());
    rhs_there_ = rhs;
    if (stay_) load_rhs(chunk_at(0, own_, rhs), rhs);
  }
  if (!all_there_) {
    read_each(left, rhs, counted);
  } else if (!own_.empty()) {
    counted(chunk_at(0, own_, rhs));
  }
  stream_.synchronize();
  all_there_ = stay_;
}

template <Scalar T>
RowChunk<T> RowChunks<T>::chunk_at(Index first, Range rows, Range rhs) const {
  const Matrix<T> all = store_.below(first).top(rows.size());
  return {rows, all.left(n_), all.right_of(n_).left(rhs.size()),
          all.right_of(all.columns() - plan_.block_columns)};
}

// Another thread reads, since this one may be busy with launches, or wait for a library to start.
template <Scalar T>
void RowChunks<T>::read_each(Range all, Range rhs, const Work& work) {
  const Index count = ceil_div(all.size(), plan_.read_rows);
  const Index slots = stay_ ? count : store_.rows() / plan_.read_rows;
  const auto chunk = [&](Index index) {
    const Range rows = shifted(chunk_of(all.size(), plan_.read_rows, index), all.begin);
    return chunk_at(index % slots * plan_.read_rows, rows, rhs);
  };
  // A CPU would read with the cores that it computes with.
  const Index depth = device_.shares_host_memory() ? 1 : std::min(slots, count);
  std::vector<Event> arrived(depth);
  std::vector<Background::Ticket> tickets(depth);
  Background reader;
  const auto ask_for = [&](Index index, const Event& room) {
    if (index >= count) return;
    tickets[index % depth] = reader.submit([&, index, room] {
      room.synchronize();
      arrived[index % depth] = load(chunk(index), index);
      if (!stay_) load_rhs(chunk(index), rhs);
    });
  };
  for (Index index = 0; index < depth; ++index) ask_for(index, {});
  for (Index index = 0; index < count; ++index) {
    tickets[index % depth].wait();
    stream_.wait(arrived[index % depth]);
    work(chunk(index));
    ask_for(index + depth, stream_.record());
  }
}

template <Scalar T>
Event RowChunks<T>::load(const RowChunk<T>& chunk, Index turn) {
  const Box box{chunk.rows, {0, n_}};
  if (landing_.empty() || input_.m().on_device()) return input_.m().fill(box, chunk.m, *loading_);
  const Matrix<T> turned(landing_.from(turn % 2 * landing_.size() / 2), n_, chunk.rows.size());
  Event& free = landing_free_[turn % 2];
  free.synchronize();
  loading_->wait(input_.transfer().start_upload(
      turned, Layout::column_major, [&](const Box& part, HostMatrix<T> tile) {
        input_.m().read({shifted(part.columns, chunk.rows.begin), part.rows}, Layout::row_major,
                        tile.span());
      }));
  tile_kernels<T>(device_).reflect(chunk.m, turned, {.transposed = true}, 1, *loading_);
  return free = loading_->record();
}

template <Scalar T>
void RowChunks<T>::load_rhs(const RowChunk<T>& chunk, Range rhs) {
  input_.transfer().upload(chunk.b, Layout::row_major, [&](const Box& box, HostMatrix<T> tile) {
    input_.read_rhs({shifted(box.rows, chunk.rows.begin), shifted(box.columns, rhs.begin)}, tile);
    squares_of_b_->add(box.columns, tile);
  });
}

#define LADLE_INSTANTIATE(T) template class RowChunks<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
