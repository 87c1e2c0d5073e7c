#pragma once

#include <functional>
#include <vector>

#include "framework/comm/comm.hpp"
#include "framework/io/output/writer.hpp"

namespace ladle::hdf5 {

// Every rank deflates and writes the chunks that begin in its own rows. Only their sizes go to the
// root, where the library finds each a place. The rows of a chunk that is not yet full wait there.
class ChunkAppender final : public Appender {
 public:
  // `writer` is null on all ranks but the root.
  ChunkAppender(Comm& comm, const File& file, Writer* writer, const DatasetSpec& dataset,
                const Chunking& chunking, HostBytes tail, HostBytes work, ThreadPool& threads);

  void append(Index rows, const Fill& fill) override;

  // Stores the last, part-filled chunk, and closes the dataset.
  void finish();

  // On the root: the end of all the places given out.
  Bytes end() const { return end_; }

 private:
  using RowsOf = std::function<Range(int rank)>;

  Range held_by(int rank) const { return {starts_[rank], starts_[rank + 1]}; }
  Range owned_by(int rank) const;
  Range borrowed_by(int rank) const;
  Range batch_of(int rank, Index batch) const;
  HostBytes part_of(HostBytes buffer, Index first_row, Range rows) const;

  void hand_over(const RowsOf& wanted, HostBytes to, const Fill& fill);
  void store_whole_chunks(const Fill& fill);
  void assemble(Range rows, const Fill& fill);
  std::vector<Range> find_places(Index batch, const std::vector<Bytes>& sizes);

  Bytes deflate(Index slot) const;
  HostBytes encoded(Index slot) const;
  void write(Index slot, Range place) const;

  // On the root.
  Range place(Index first_row, Bytes size);
  void resize(Index rows);

  Comm& comm_;
  const File& file_;
  ThreadPool& threads_;
  std::string task_;
  Id dataset_;
  Shape shape_;
  Bytes element_bytes_;
  Bytes row_bytes_;
  Chunking chunking_;
  HostBytes tail_;             // the chunk that is not yet full
  HostBytes borrowed_;         // later ranks' rows, which complete this rank's last chunk
  HostBytes plain_;            // a batch of chunks
  HostBytes encoded_;          // the batch before it, as the file holds it
  Index rows_ = 0;             // before the current append
  std::vector<Index> starts_;  // of each rank's rows in it, and their end
  Bytes end_ = 0;
};

}  // namespace ladle::hdf5
