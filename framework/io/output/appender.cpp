#include "framework/io/output/appender.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <new>

#include "framework/core/stop.hpp"
#include "framework/io/files/partial_file.hpp"
#include "framework/io/formats/hdf5/library/driver.hpp"
#include "framework/io/formats/hdf5/storage/shuffle.hpp"

namespace ladle {
namespace {

constexpr int deflate_level = 1;  // after the shuffle, higher levels gain little and cost much

Bytes row_bytes_of(const DatasetSpec& dataset) {
  LADLE_ASSERT(!dataset.shape.empty());
  return checked_multiply(element_count({dataset.shape.begin() + 1, dataset.shape.end()}),
                          dataset.type.size);
}

Bytes deflated_bound(Bytes chunk) {
  return static_cast<Bytes>(libdeflate_zlib_compress_bound(nullptr, chunk));
}

// Its 200 KiB last as long as the thread, among the libraries' fixed costs.
libdeflate_compressor* thread_compressor() {
  using Owner = std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)>;
  thread_local Owner compressor(nullptr, libdeflate_free_compressor);
  if (!compressor) compressor.reset(libdeflate_alloc_compressor(deflate_level));
  if (!compressor) throw std::bad_alloc();
  return compressor.get();
}

void copy(ConstHostBytes from, HostBytes to) { std::copy(from.begin(), from.end(), to.begin()); }

}  // namespace

Bytes appender_tail_bytes(const DatasetSpec& dataset, const Chunking& chunking) {
  return checked_multiply(row_bytes_of(dataset), chunking.rows);
}

Bytes appender_work_bytes(const DatasetSpec& dataset, const Chunking& chunking) {
  const Bytes chunk = appender_tail_bytes(dataset, chunking);
  const Bytes slot = chunk + (chunking.gzip ? deflated_bound(chunk) : chunk);
  return chunk - row_bytes_of(dataset) + checked_multiply(slot, chunking.batch);
}

namespace hdf5 {

ChunkAppender::ChunkAppender(Comm& comm, const File& file, Writer* writer,
                             const DatasetSpec& dataset, const Chunking& chunking, HostBytes tail,
                             HostBytes work, ThreadPool& threads)
    : comm_(comm),
      file_(file),
      threads_(threads),
      shape_(dataset.shape),
      element_bytes_(dataset.type.size),
      row_bytes_(row_bytes_of(dataset)),
      chunking_(chunking),
      tail_(tail.first(appender_tail_bytes(dataset, chunking))),
      borrowed_(work.first(tail_.size() - row_bytes_)),
      plain_(work.subspan(borrowed_.size(), chunking.batch * tail_.size())),
      encoded_(work.subspan(
          {borrowed_.size() + plain_.size(), appender_work_bytes(dataset, chunking)})) {
  LADLE_ASSERT(row_bytes_ > 0);
  if (writer == nullptr) return;
  task_ = writer->task(dataset.path);
  dataset_ = writer->create_growing(dataset, chunking);
}

void ChunkAppender::append(Index rows, const Fill& fill) {
  starts_ = {rows_};
  for (const Index theirs : comm_.all_gather_value(rows))
    starts_.push_back(starts_.back() + theirs);
  const Index whole = round_down(starts_.back(), chunking_.rows);
  if (whole > rows_) store_whole_chunks(fill);

  const Range rest{std::max(whole, rows_), starts_.back()};
  hand_over([&](int rank) { return rank == 0 ? rest : Range{}; }, part_of(tail_, whole, rest),
            fill);
  rows_ = starts_.back();
}

void ChunkAppender::finish() {
  if (dataset_.empty()) return;
  resize(rows_);
  if (const Index rest = rows_ % chunking_.rows; rest > 0) {
    std::fill(tail_.begin() + rest * row_bytes_, tail_.end(), std::byte{0});
    copy(tail_, chunking_.gzip ? plain_ : encoded_);
    write(0, place(rows_ - rest, chunking_.gzip ? deflate(0) : tail_.size()));
  }
  const Session session(task_);
  check(H5Dclose(dataset_.release()));
}

// The rows of the full chunks that begin on `rank`.
Range ChunkAppender::owned_by(int rank) const {
  const Index step = chunking_.rows;
  const Index begin = rank == 0 ? round_down(rows_, step) : round_up(starts_[rank], step);
  return intersect({begin, round_up(starts_[rank + 1], step)},
                   {0, round_down(starts_.back(), step)});
}

Range ChunkAppender::borrowed_by(int rank) const {
  return intersect(owned_by(rank), {starts_[rank + 1], starts_.back()});
}

Range ChunkAppender::batch_of(int rank, Index batch) const {
  const Range owned = owned_by(rank);
  return shifted(chunk_of(owned.size(), chunking_.batch * chunking_.rows, batch), owned.begin);
}

// Of a buffer that starts at `first_row`.
HostBytes ChunkAppender::part_of(HostBytes buffer, Index first_row, Range rows) const {
  if (rows.empty()) return {};
  return buffer.subspan((rows.begin - first_row) * row_bytes_, rows.size() * row_bytes_);
}

// Brings each rank the rows that it wants. No two ranks may want rows of the same third.
void ChunkAppender::hand_over(const RowsOf& wanted, HostBytes to, const Fill& fill) {
  const int me = comm_.rank();
  std::vector<ConstHostBytes> sends(comm_.size());
  std::vector<HostBytes> receives(comm_.size());
  for (int peer = 0; peer < comm_.size(); ++peer) {
    receives[peer] = part_of(to, wanted(me).begin, intersect(wanted(me), held_by(peer)));
    const Range rows = intersect(wanted(peer), held_by(me));
    if (rows.empty()) continue;
    const HostBytes message = part_of(plain_, rows.begin, rows);
    fill(message);
    sends[peer] = message;
  }
  comm_.exchange(sends, receives);
}

void ChunkAppender::store_whole_chunks(const Fill& fill) {
  hand_over([&](int rank) { return borrowed_by(rank); }, borrowed_, fill);
  if (comm_.is_root()) resize(round_down(starts_.back(), chunking_.rows));
  Index most_rows = 0;
  for (int rank = 0; rank < comm_.size(); ++rank) {
    most_rows = std::max(most_rows, owned_by(rank).size());
  }

  std::vector<Range> unwritten;
  const auto write_all = [&] {
    threads_.for_each(std::ssize(unwritten), [&](Index slot) { write(slot, unwritten[slot]); });
  };
  for (Index batch = 0; batch < ceil_div(most_rows, chunking_.batch * chunking_.rows); ++batch) {
    stop_if_requested();
    const Range rows = batch_of(comm_.rank(), batch);
    std::vector<Bytes> sizes(rows.size() / chunking_.rows, tail_.size());
    if (chunking_.gzip) {
      assemble(rows, fill);
      // A deflated chunk is written just before its slot is used again, so that threads that wait
      // for the file leave the cores to those that deflate.
      threads_.for_each(std::max(std::ssize(sizes), std::ssize(unwritten)), [&](Index slot) {
        if (slot < std::ssize(unwritten)) write(slot, unwritten[slot]);
        if (slot < std::ssize(sizes)) sizes[slot] = deflate(slot);
      });
    } else {
      threads_.for_each(2, [&](Index task) { task == 0 ? assemble(rows, fill) : write_all(); });
      std::swap(plain_, encoded_);
    }
    unwritten = find_places(batch, sizes);
  }
  write_all();
}

void ChunkAppender::assemble(Range rows, const Fill& fill) {
  const Range borrowed = borrowed_by(comm_.rank());
  const Range waiting = intersect(rows, {0, rows_});
  const Range own = intersect(rows, held_by(comm_.rank()));
  const Range late = intersect(rows, borrowed);
  copy(part_of(tail_, rows.begin, waiting), plain_);
  if (!own.empty()) fill(part_of(plain_, rows.begin, own));
  copy(part_of(borrowed_, borrowed.begin, late), part_of(plain_, rows.begin, late));
}

std::vector<Range> ChunkAppender::find_places(Index batch, const std::vector<Bytes>& sizes) {
  std::vector<Range> mine(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) mine[i].end = sizes[i];
  std::vector<std::vector<Range>> all(comm_.size());
  std::vector<HostBytes> at_root(comm_.size());
  for (int rank = 0; comm_.is_root() && rank < comm_.size(); ++rank) {
    all[rank].resize(batch_of(rank, batch).size() / chunking_.rows);
    at_root[rank] = HostSpan<Range>(all[rank]).bytes();
  }
  std::vector<HostBytes> here(comm_.size());
  here[0] = HostSpan<Range>(mine).bytes();

  comm_.exchange({here.begin(), here.end()}, at_root);
  for (int rank = 0; rank < comm_.size(); ++rank) {
    Index row = batch_of(rank, batch).begin;
    for (Range& chunk : all[rank]) {
      chunk = place(row, chunk.size());
      row += chunking_.rows;
    }
  }
  comm_.exchange({at_root.begin(), at_root.end()}, here);
  return mine;
}

// Returns the size of the chunk as the file holds it.
Bytes ChunkAppender::deflate(Index slot) const {
  const HostBytes chunk = plain_.subspan(slot * tail_.size(), tail_.size());
  const HostBytes packed = encoded(slot);
  shuffle(chunk, element_bytes_, packed.first(chunk.size()));
  copy(packed.first(chunk.size()), chunk);
  const auto size = static_cast<Bytes>(libdeflate_zlib_compress(
      thread_compressor(), chunk.data(), chunk.size(), packed.data(), packed.size()));
  LADLE_ASSERT(size > 0);
  return size;
}

HostBytes ChunkAppender::encoded(Index slot) const {
  const Bytes size = encoded_.size() / chunking_.batch;
  return encoded_.subspan(slot * size, size);
}

void ChunkAppender::write(Index slot, Range place) const {
  write_through(file_, place.begin, encoded(slot).first(place.size()));
}

Range ChunkAppender::place(Index first_row, Bytes size) {
  Shape origin(shape_.size());
  origin[0] = first_row;
  const Session session(task_);
  const Range extent = place_chunk(dataset_, origin, encoded(0).first(size));
  end_ = std::max(end_, extent.end);
  return extent;
}

void ChunkAppender::resize(Index rows) {
  shape_[0] = rows;
  const Session session(task_);
  check(H5Dset_extent(dataset_, to_sizes(shape_).data()));
}

}  // namespace hdf5
}  // namespace ladle
