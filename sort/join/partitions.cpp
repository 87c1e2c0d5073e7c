#include "sort/join/partitions.hpp"

#include <algorithm>
#include <array>

#include "sort/keys/check.hpp"

namespace ladle::sort {
namespace {

// Each partition is a stream through a run, and a processor foresees only a few dozen streams.
constexpr Index words_ahead = 16;

}  // namespace

// A counting sort, from the back.
void PartitionedRuns::write(Index run, const Read& read) const {
  const Index words = shape_.item_words;
  const Index lane_words = shape_.lane_rows * words;
  const HostSpan<Word> sorted = buffers_.words.from(shape_.lanes * lane_words);
  const auto partition_of = [&](const Word& item) {
    return format_.partition_of(format_.hash(&item));
  };
  std::vector<HostSpan<Word>> lanes(shape_.lanes);
  threads_.for_each(shape_.lanes, [&](Index lane) {
    const HostSpan<Word> items = lanes[lane] =
        read(rows_of(run, lane), buffers_.words.subspan(lane * lane_words, lane_words));
    const HostSpan<std::uint32_t> counts = starts_of(lane);
    std::fill(counts.begin(), counts.end(), 0);
    for (Index at = 0; at < items.size(); at += words) ++counts[partition_of(items[at])];
  });
  std::uint32_t total = 0;
  for (Index partition = 0; partition <= shape_.partitions; ++partition) {
    for (Index lane = 0; lane < shape_.lanes; ++lane) {
      std::uint32_t& end = starts_of(lane)[partition];
      end = total += end;
    }
  }
  threads_.for_each(shape_.lanes, [&](Index lane) {
    const HostSpan<const Word> items = lanes[lane];
    const HostSpan<std::uint32_t> starts = starts_of(lane);
    for (Index at = items.size() - words; at >= 0; at -= words) {
      const Index to = --starts[partition_of(items[at])] * words;
      __builtin_prefetch(&sorted[std::max<Index>(0, to - words_ahead)], 1);
      for (Index i = 0; i < words; ++i) sorted[to + i] = items[at + i];
    }
  });
  const Spill place = spill_.from(first_item(run) * shape_.item_bytes());
  for_each_part(total * shape_.item_bytes(),
                [&](Range part) { place.write(part.begin, sorted.bytes().subspan(part)); });
  spill_.write(index_of(run), buffers_.starts.first(shape_.run_starts()).bytes());
}

// The first lane's items lead each piece.
Range PartitionedRuns::piece_of(Index run, Index partition) const {
  std::array<std::uint32_t, 2> ends{};
  spill_.read(index_of(run) + partition * size_of<std::uint32_t>, bytes_of(ends));
  check_starts(run, {ends.data(), 2});
  return shifted({ends[0], ends[1]}, first_item(run));
}

void PartitionedRuns::read(Range items, Word* to) const {
  spill_.read(items.begin * shape_.item_bytes(),
              HostSpan<Word>(to, items.size() * shape_.item_words).bytes());
}

// A partition's keys kept their order, so each row's answer is the next of its key's partition.
void PartitionedRuns::hand_out(Index run, const Spill& answers, const Deliver& deliver) const {
  spill_.read(index_of(run), buffers_.starts.first(shape_.run_starts()).bytes());
  for (Index lane = 0; lane < shape_.lanes; ++lane) check_starts(run, starts_of(lane));
  const Index count = starts_of(0)[shape_.partitions];
  const Bytes answer_bytes = format_.answer_words * size_of<Word>;
  const Spill place = answers.from(first_item(run) * answer_bytes);
  for_each_part(count * answer_bytes,
                [&](Range part) { place.read(part.begin, buffers_.words.bytes().subspan(part)); });
  threads_.for_each(shape_.lanes, [&](Index lane) {
    const HostSpan<std::uint32_t> next = starts_of(lane);
    deliver(rows_of(run, lane), [&](Index /*row*/, Word key_hash) {
      const Index item = next[format_.partition_of(key_hash)]++;
      if (item >= count) fail_check("a join has lost a row's key");
      const Index at = item * format_.answer_words;
      __builtin_prefetch(&buffers_.words[std::min(at + words_ahead, buffers_.words.size() - 1)]);
      return &buffers_.words[at];
    });
  });
}

Range PartitionedRuns::rows_of(Index run, Index lane) const {
  const Range rows = rows_of(run);
  return shifted(chunk_of(rows.size(), shape_.lane_rows, lane), rows.begin);
}

HostSpan<std::uint32_t> PartitionedRuns::starts_of(Index lane) const {
  return buffers_.starts.subspan(lane * RunShape::starts_for(shape_.partitions),
                                 shape_.partitions + 1);
}

void PartitionedRuns::check_starts(Index run, HostSpan<const std::uint32_t> starts) const {
  if (!std::is_sorted(starts.begin(), starts.end()) ||
      starts[starts.size() - 1] > rows_of(run).size()) {
    fail_check("the index of a join's partitions has changed");
  }
}

// Each thread gets a file of its own to write to, if the run spans enough of them.
void PartitionedRuns::for_each_part(Bytes size, const std::function<void(Range)>& move) const {
  threads_.for_each(ceil_div(size, StripedFile::stripe),
                    [&](Index part) { move(chunk_of(size, StripedFile::stripe, part)); });
}

std::vector<Range> PartitionCursor::take(Index most) {
  std::vector<Range> pieces;
  while (most > 0 && !at_end()) {
    if (rest_.empty()) rest_ = runs_->piece_of(next_run_++, partition_);
    const Index count = std::min(most, rest_.size());
    if (count > 0) pieces.push_back({rest_.begin, rest_.begin + count});
    rest_.begin += count;
    most -= count;
  }
  return pieces;
}

}  // namespace ladle::sort
