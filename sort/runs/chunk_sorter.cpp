#include "sort/runs/chunk_sorter.hpp"

namespace ladle::sort {
namespace {

Range entering_rows(const Chunk& chunk) { return {0, chunk.is_input ? chunk.rows : 0}; }

}  // namespace

void ChunkSorter::sort(const Chunk& chunk) {
  device_.work_in_place(chunk.find, chunk.place);
  for (int column = 0; column < problem_.key_columns; ++column) {
    device_.digest(Counter::entered, column, load(chunk, column), entering_rows(chunk));
  }
  writes_.finish();  // they read the memory that the sort works in
  Range leaving;
  if (chunk.rows > 0) {
    const auto phase = log_.phase("sort");
    device_.sort_keys(chunk.rows);
    device_.synchronize();
    leaving = find_leaving(chunk);
  }

  for (int column = 0; column < problem_.key_columns; ++column) write(chunk, column);
  for (int column = 0; column < problem_.key_columns && chunk.inspect; ++column) {
    chunk.inspect(column, device_.sorted(column, chunk.rows));
  }
  for (int column = problem_.key_columns; column < problem_.column_count(); ++column) {
    carry_payload(chunk, leaving, column);
  }
}

ConstDeviceBytes ChunkSorter::load(const Chunk& chunk, int column) {
  if (!device_.is_found(column)) chunk.load(column, device_.unsorted(column, chunk.rows));
  return device_.given(column, chunk.rows);
}

// Rows leave by their place in the order, so here the order is checked.
Range ChunkSorter::find_leaving(const Chunk& chunk) {
  if (!chunk.count_staying) return {};
  const Range leaving{chunk.count_staying(), chunk.rows};
  device_.count_disorders(chunk.rows);
  for (int column = 0; column < problem_.key_columns; ++column) {
    device_.digest(Counter::left, column, device_.sorted(column, chunk.rows), leaving);
  }
  device_.synchronize();
  return leaving;
}

void ChunkSorter::carry_payload(const Chunk& chunk, Range leaving, int column) {
  const DeviceBytes sorted = device_.sorted(column, chunk.rows);
  Background::Ticket& written = payload_written_[(column - problem_.key_columns) % 2];
  const ConstDeviceBytes unsorted = load(chunk, column);
  written.wait();
  {
    const auto phase = log_.phase("gather");
    device_.gather(column, chunk.rows);
    device_.digest(Counter::entered, column, unsorted, entering_rows(chunk));
    device_.digest(Counter::left, column, sorted, leaving);
    device_.synchronize();
  }
  written = write(chunk, column);
  if (chunk.inspect) chunk.inspect(column, sorted);
}

Background::Ticket ChunkSorter::write(const Chunk& chunk, int column) {
  return writes_.submit([deliver = chunk.write, column,
                         sorted = device_.sorted(column, chunk.rows)] { deliver(column, sorted); });
}

}  // namespace ladle::sort
