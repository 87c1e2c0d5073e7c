#include "sort/cpu/word_sort.hpp"

#include <hwy/contrib/sort/vqsort.h>
#include <omp.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace ladle::sort::cpu {
namespace {

constexpr int most_bucket_bits = 11;  // more streams than this thrash the cache and the TLB
constexpr int bucket_row_bits = 11;

int bit_width(Word value) { return 64 - std::countl_zero(value); }

template <class W>
void vqsort(W* words, Index count) {
  static thread_local const hwy::Sorter sorter;
  sorter(words, count, hwy::SortAscending());
}

// Moves `words`, stably, into buckets of equal ranges of value, and returns the buckets' bounds.
// If `rows` is there, it gets each moved word's former position.
template <class W>
std::vector<Index> partition(const W* words, Index count, W* moved, Row* rows, int threads) {
  W least = ~W{0};
  W greatest = 0;
#pragma omp parallel for num_threads(threads) reduction(min : least) reduction(max : greatest)
  for (Index i = 0; i < count; ++i) {
    least = std::min(least, words[i]);
    greatest = std::max(greatest, words[i]);
  }
  const int bits = std::clamp(bit_width(count) - bucket_row_bits, 1, most_bucket_bits);
  const int shift = std::max(0, bit_width(greatest - least) - bits);
  const Index buckets = Index{1} << bits;

  std::vector<Row> cursors(threads * buckets);
  const auto for_each_word = [&](auto visit) {
#pragma omp parallel for num_threads(threads)
    for (int thread = 0; thread < threads; ++thread) {
      Row* const mine = &cursors[thread * buckets];
      const Range share = even_share(count, threads, thread);
      const W base = least;
      const int by = shift;
      for (Index i = share.begin; i < share.end; ++i) visit(i, mine[(words[i] - base) >> by]);
    }
  };
  for_each_word([](Index, Row& cursor) { ++cursor; });

  std::vector<Index> bounds(buckets + 1);
  Row start = 0;
  for (Index bucket = 0; bucket < buckets; ++bucket) {
    for (int thread = 0; thread < threads; ++thread) {
      start += std::exchange(cursors[thread * buckets + bucket], start);
    }
    bounds[bucket + 1] = start;
  }
  for_each_word([=](Index i, Row& cursor) {
    const Row to = cursor++;
    // The hardware cannot foresee this many streams.
    __builtin_prefetch(moved + to + 16, 1);
    moved[to] = words[i];
    if (rows == nullptr) return;
    __builtin_prefetch(rows + to + 16, 1);
    rows[to] = static_cast<Row>(i);
  });
  return bounds;
}

// Makes `order` the bucket's `rows` in the stable order of their words. vqsort is stable only with
// the position in its key, and is fastest on 64 bits; so each key holds the position and as many of
// the word's leading bits as fit, and the rare keys that tie on those are sorted again on the rest.
template <class W>
void order_bucket(const W* words, const Row* rows, Index count, Word* keys, Row* order) {
  if (count == 0) return;
  const auto [lowest, highest] = std::minmax_element(words, words + count);
  const Word least = *lowest;
  const int position_bits = bit_width(count);
  const int dropped = std::max(0, bit_width(*highest - least) + position_bits - 64);
  const Word position_mask = (Word{1} << position_bits) - 1;

  for (Index i = 0; i < count; ++i) keys[i] = (words[i] - least) >> dropped << position_bits | i;
  if (!std::is_sorted(keys, keys + count)) vqsort(keys, count);
  for (Index begin = 0, end = 1; dropped > 0 && begin < count; begin = end++) {
    while (end < count && (keys[begin] ^ keys[end]) <= position_mask) ++end;
    if (end - begin == 1) continue;
    for (Index i = begin; i < end; ++i) {
      const Word position = keys[i] & position_mask;
      keys[i] = (words[position] - least) << (64 - dropped) | position;
    }
    vqsort(keys + begin, end - begin);
  }
  for (Index i = 0; i < count; ++i) order[i] = rows[keys[i] & position_mask];
}

template <class W>
void sort_as(const WordBuffers& buffers) {
  const Index count = buffers.rows();
  const int threads = static_cast<int>(std::clamp<Index>(count >> 15, 1, omp_get_max_threads()));
  W* const moved = buffers.spare_words.as<W>().data();
  Row* const rows = buffers.order.empty() ? nullptr : buffers.spare_order.data();
  const auto bounds = partition(buffers.words.as<W>().data(), count, moved, rows, threads);
  Word* const keys =
      (sizeof(W) == sizeof(Word) ? buffers.words : buffers.workspace).as<Word>().data();

#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (std::size_t bucket = 1; bucket < bounds.size(); ++bucket) {
    const Index begin = bounds[bucket - 1];
    const Index size = bounds[bucket] - begin;
    if (rows == nullptr) {
      vqsort(moved + begin, size);
    } else {
      order_bucket(moved + begin, rows + begin, size, keys + begin, buffers.order.data() + begin);
    }
  }
}

}  // namespace

void sort_words(const WordBuffers& buffers) {
  buffers.word_bytes == 4 ? sort_as<std::uint32_t>(buffers) : sort_as<std::uint64_t>(buffers);
}

Bytes word_sort_workspace(Index rows, int word_bytes, bool with_order) {
  return with_order && word_bytes < size_of<Word> ? rows * size_of<Word> : 0;
}

}  // namespace ladle::sort::cpu
