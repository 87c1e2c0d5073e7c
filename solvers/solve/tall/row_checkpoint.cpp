#include "solvers/solve/tall/row_checkpoint.hpp"

#include "framework/core/checksum.hpp"

namespace ladle::solvers {

template <Scalar T>
RowCheckpoint<T>::RowCheckpoint(const TallPlan& plan, const TallMemory& memory, Matrix<T> triangle,
                                Stream& stream, Input<T>& input, JobContext& job)
    : plan_(plan),
      triangle_(triangle),
      norms_(memory.common.norms.gathered()),
      stream_(stream),
      input_(input),
      job_(job),
      size_(memory.saved_bytes),
      file_(job.scratch.reserve(2 * size_)),
      policy_(job.checkpoint_every, plan.scratch_rate) {}

template <Scalar T>
Index RowCheckpoint<T>::resume() {
  const auto phase = job_.log.phase("resume");
  const std::vector<Scratch::Note> notes = job_.scratch.resume(
      fmt::format("rows-1 {} {} {}", job_.comm.size(), triangle_.columns(), size_), job_.log);
  if (notes.empty()) return 0;
  saves_ = std::ssize(notes);
  const Scratch::Note& note = notes.back();
  if (note.size() != 3 || note[0] != checksum_of_latest()) {
    job_.log.warn(restart_warning);
    job_.scratch.keep_notes(saves_ = 0);
    return 0;
  }
  stream_.synchronize();
  input_.transfer().staging().upload(
      norms_, 1, [&](Bytes at, HostBytes piece) { file_.read(start_of_latest() + at, piece); });
  input_.transfer().upload(
      triangle_, Layout::column_major,
      [&](const Box& box, HostMatrix<T> tile) { file_.read(place_of(box), tile.span().bytes()); });
  rows_ = static_cast<Index>(note[1]);
  if (note[2] != 0) input_.recall_underflow();
  job_.log.count_resumed(ceil_div(rows_, plan_.chunk_rows));
  return rows_;
}

template <Scalar T>
void RowCheckpoint<T>::note_rows(Index count) {
  rows_ += count;
  if (!policy_.is_due(size_)) return;
  stream_.synchronize();
  const auto phase = job_.log.phase("checkpoint");
  const double start = now();
  ++saves_;
  input_.transfer().staging().download(norms_, 1, [&](Bytes at, ConstHostBytes piece) {
    file_.write(start_of_latest() + at, piece);
  });
  input_.transfer().download(triangle_, [&](const Box& box, HostMatrix<T> tile) {
    file_.write(place_of(box), tile.span().bytes());
  });
  job_.scratch.note(
      {checksum_of_latest(), static_cast<std::uint64_t>(rows_), input_.underflowed() ? 1U : 0U});
  policy_.saved(size_, now() - start);
}

// A tile has whole columns or part of one, so it is one stretch of the file.
template <Scalar T>
Bytes RowCheckpoint<T>::place_of(const Box& box) const {
  return start_of_latest() + norms_.size() +
         (box.columns.begin * triangle_.rows() + box.rows.begin) * size_of<T>;
}

// From the file, since tiles do not start where a checksum's blocks do.
template <Scalar T>
std::uint64_t RowCheckpoint<T>::checksum_of_latest() const {
  constexpr Bytes step = 64 * KiB;
  std::atomic<std::uint64_t> sum = 0;
  job_.threads.for_each(ceil_div(size_, step), [&](Index index) {
    const Range piece = chunk_of(size_, step, index);
    std::vector<std::byte> data(piece.size());
    file_.read(start_of_latest() + piece.begin, data);
    sum += checksum(data, piece.begin);
  });
  return sum;
}

#define LADLE_INSTANTIATE(T) template class RowCheckpoint<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
