#include "sort/runs/device_chunk.hpp"

namespace ladle::sort {
namespace {

// Kernels load whole words, as wide as a row allows.
template <class Memory>
Memory if_aligned(Memory column) {
  return reinterpret_cast<std::uintptr_t>(column.data()) % 16 == 0 ? column : Memory();
}

}  // namespace

DeviceChunk::DeviceChunk(const Problem& problem, const ChunkBuffers& buffers, const Tuning& tuning,
                         Device& device, Staging& staging)
    : problem_(problem),
      buffers_(buffers),
      staging_(staging),
      kernels_(make_kernels(device, tuning)),
      stream_(device.make_stream()),
      policy_(*stream_, buffers.workspace),
      found_(problem.column_count()),
      placed_(problem.column_count()) {
  lay_out_keys();
  stream_->zero(buffers.disorders.bytes());
}

void DeviceChunk::work_in_place(const std::function<ConstDeviceBytes(int)>& find,
                                const std::function<DeviceBytes(int)>& place) {
  for (int column = 0; column < problem_.column_count(); ++column) {
    found_[column] = find ? if_aligned(find(column)) : ConstDeviceBytes();
    placed_[column] = place ? if_aligned(place(column)) : DeviceBytes();
  }
  lay_out_keys();
}

void DeviceChunk::lay_out_keys() {
  std::vector<const std::byte*> before, after;
  for (int column = 0; column < problem_.key_columns; ++column) {
    before.push_back(given(column, 0).data());
    after.push_back(sorted(column, 0).data());
  }
  unsorted_layouts_ = word_layouts(problem_.keys, before);
  sorted_layouts_ = word_layouts(problem_.keys, after);
  group_layouts_ = word_layouts(problem_.group_keys, after);
}

DeviceBytes DeviceChunk::unsorted(int column, Index rows) const {
  const bool is_key = column < problem_.key_columns;
  return (is_key ? buffers_.unsorted_keys[column] : buffers_.unsorted_payload)
      .first(rows * row_bytes(column));
}

DeviceBytes DeviceChunk::sorted(int column, Index rows) const {
  if (!placed_[column].empty()) return placed_[column].first(rows * row_bytes(column));
  const int payload = column - problem_.key_columns;
  return (payload < 0 ? buffers_.sorted_keys[column] : buffers_.sorted_payload[payload % 2])
      .first(rows * row_bytes(column));
}

WordBuffers DeviceChunk::word_buffers(Index rows, DeviceSpan<Row> order) const {
  const int width = word_bytes(problem_.keys);
  return {width, buffers_.words.first(rows * width), buffers_.spare_words.first(rows * width),
          order, buffers_.spare_order.first(order.size())};
}

void DeviceChunk::sort_keys(Index rows) {
  if (problem_.is_keys_only()) {
    // The words are sorted where the values belong, which may leave nothing to decode.
    WordBuffers words = word_buffers(rows, {});
    words.words = sorted(0, rows);
    const WordLayout& layout = unsorted_layouts_[0];
    const DeviceBytes result = kernels_->encode_and_sort(policy_, layout, words);
    if (result.data() == words.words.data() && are_own_words(layout)) return;
    kernels_->decode(policy_, layout.parts[0], result, words.words);
  } else {
    find_order(rows);
    for (int column = 0; column < problem_.key_columns; ++column) gather(column, rows);
  }
}

// A stable sort by each word in turn, from the last to the first.
void DeviceChunk::find_order(Index rows) {
  const DeviceSpan<Row> order = buffers_.order.first(rows);
  auto layout = unsorted_layouts_.rbegin();
  const WordBuffers last_word = word_buffers(rows, order);
  kernels_->encode_and_sort(policy_, *layout, last_word);
  while (++layout != unsorted_layouts_.rend()) {
    const WordBuffers word = word_buffers(rows, buffers_.word_order.first(rows));
    kernels_->encode(policy_, *layout, order, word.words);
    kernels_->sort(policy_, word);
    kernels_->gather(policy_, order.bytes(), size_of<Row>, word.order, word.spare_order.bytes());
    stream_->copy(order, word.spare_order);
  }
}

void DeviceChunk::gather(int column, Index rows) {
  kernels_->gather(policy_, given(column, rows), row_bytes(column), buffers_.order.first(rows),
                   sorted(column, rows));
}

void DeviceChunk::compare_neighbours(const std::vector<WordLayout>& layouts, Index rows) {
  for (std::size_t word = 0; word < layouts.size(); ++word) {
    kernels_->compare_neighbours(policy_, layouts[word], word == 0, buffers_.tied.first(rows),
                                 buffers_.disorders);
  }
}

void DeviceChunk::digest(Counter counter, int column, ConstDeviceBytes values, Range rows) {
  if (rows.empty()) return;
  const Bytes width = row_bytes(column);
  const DigestStep step{
      values.subspan(rows.begin * width, rows.size() * width), width,
      counter == Counter::entered ? buffers_.entering_digests : buffers_.leaving_digests,
      column == 0};
  if (column + 1 < problem_.column_count()) return kernels_->digest(policy_, step);
  checksums_[static_cast<int>(counter)] += kernels_->sum_digests(policy_, step);
}

Word DeviceChunk::disorders() {
  synchronize();
  return staging_.download_value(buffers_.disorders);
}

const Code& DeviceChunk::code_of(Index row, RowEncoder& encoder) {
  return encoder.encode([&](int column, HostBytes to) {
    staging_.download(to, sorted(column, row + 1).from(row * to.size()));
  });
}

DeviceSpan<const Piece> DeviceChunk::find_pieces(Range rows) {
  compare_neighbours(group_layouts_, rows.size());
  return buffers_.pieces.first(kernels_->find_pieces(policy_, buffers_.tied.first(rows.size()),
                                                     rows.begin, buffers_.pieces));
}

ConstDeviceBytes DeviceChunk::reduce(const GroupResult& result, DeviceSpan<const Piece> pieces,
                                     Index rows) {
  const bool are_keys = result.kind == GroupResult::Kind::number;
  const DeviceBytes partials = are_keys ? buffers_.piece_keys : buffers_.partials;
  kernels_->reduce_pieces(
      policy_, {result.aggregate, sorted(result.column, rows).data(), row_bytes(result.column),
                rows, pieces.data(), pieces.size(), partials.data()});
  synchronize();
  return partials;
}

}  // namespace ladle::sort
