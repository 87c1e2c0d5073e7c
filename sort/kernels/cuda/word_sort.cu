#include "sort/kernels/cuda/word_sort.hpp"

#include <thrust/sequence.h>
#include <thrust/tabulate.h>
#include <thrust/transform_reduce.h>
#include "sort/kernels/cuda/frequent.cuh"
#include "sort/kernels/cuda/partition.cuh"
#include "sort/kernels/cuda/thrust.cuh"
#include "sort/kernels/cuda/tile_sort.cuh"
#include "sort/keys/digest.hpp"

namespace ladle::sort::cuda {
namespace {

struct Bucket {
  int begin;
  int end;
};

// Buckets too large for a tile. When there are more than it lists, the sample misled us.
struct Oversized {
  static constexpr int capacity = 31;
  int count;
  Bucket buckets[capacity];
};

// Each block sorts the buckets that begin in its stripe. straddlers[s] is the bucket that holds the
// row before stripe s, and so ends where the stripe's own buckets begin.
template <class W, bool with_order>
__global__ void __launch_bounds__(most_tile_threads)
    sort_buckets_kernel(W* words, Row* rows, const Bucket* straddlers, W low_bits,
                        Oversized* oversized) {
  extern __shared__ uint4 shared[];
  const int capacity = blockDim.x * tile_items;
  const int begin = straddlers[blockIdx.x].end;
  const Bucket last = straddlers[blockIdx.x + 1];
  if (begin >= last.end) return;

  // All but the last bucket lie within the stripe, and so fit one tile.
  for (Bucket tile{begin, last.end - begin <= capacity ? last.end : last.begin};
       tile.begin < last.end; tile = {tile.end, last.end}) {
    const int count = tile.end - tile.begin;
    if (count > capacity) {
      const int slot = threadIdx.x == 0 ? atomicAdd(&oversized->count, 1) : Oversized::capacity;
      if (slot < Oversized::capacity) oversized->buckets[slot] = tile;
    } else if (count > 1) {
      TileSorter<W, with_order>(shared).sort(words + tile.begin, rows + tile.begin, count,
                                             words[tile.begin] & ~low_bits,
                                             words[tile.end - 1] | low_bits);
    }
  }
}

template <class W>
struct FindStraddler {
  const W* words;
  int count;
  int stripe;
  W low_bits;

  __device__ Bucket operator()(Index stripe_index) const {
    if (stripe_index == 0) return {0, 0};
    const int row = static_cast<int>(min(stripe_index * stripe, Index{count})) - 1;
    const W bucket = words[row] | low_bits;
    Bucket found{row, row};
    for (int step = 1 << 29; step > 0; step /= 2) {
      if (step <= found.begin && (words[found.begin - step] | low_bits) == bucket) {
        found.begin -= step;
      }
      if (step < count - found.end && (words[found.end + step] | low_bits) == bucket) {
        found.end += step;
      }
    }
    return {found.begin, found.end + 1};
  }
};

template <class W>
struct DrawWord {
  const W* words;
  Index count;

  __host__ __device__ W operator()(Index i) const { return words[scramble(i) % count]; }
};

template <class W>
struct DifferFromFirst {
  const W* words;

  __host__ __device__ W operator()(W word) const { return word ^ words[0]; }
};

template <class W>
W find_varying_bits(const W* words, int count, Arena<Space::device>& temporaries,
                    cudaStream_t stream) {
  return thrust::transform_reduce(on(stream, temporaries), words, words + count,
                                  DifferFromFirst<W>{words}, W{0}, std::bit_or<W>());
}

void number_rows(Row* rows, Index count, cudaStream_t stream) {
  thrust::sequence(on(stream), rows, rows + count);
}

template <class W, bool with_order>
class Sort {
 public:
  // Takes its temporaries from `workspace`, which may be a sizing arena.
  Sort(Index count, const Tuning& tuning, int multiprocessors, Arena<Space::device>& workspace)
      : threads_(static_cast<int>(tuning.tile_threads)),
        multiprocessors_(multiprocessors),
        may_partition_(count >= tuning.least_partitioned_rows),
        least_sampled_rows_(std::max(tuning.least_tiled_rows, tile_rows())),
        sample_(workspace.take<W>(2 * sample_size(count)).data()),

        straddlers_(workspace.take<Bucket>(stripes(count) + 1).data()),
        oversized_(workspace.take<Oversized>(1).data()),
        frequent_(workspace, sample_size(count) > 0),
        partition_(workspace, may_partition_),
        library_space_(workspace.take(
            std::max({Chunk::radix_bytes(count), frequent_.radix_bytes(count),
                      Items<W, false>::radix_bytes(sample_size(count)), reduce_bytes(count)}))) {}

  // Returns the buffer that holds the sorted words.
  W* run(const WordBuffers& buffers, const std::byte* given, cudaStream_t stream) {
    stream_ = stream;
    given_ = reinterpret_cast<const W*>(given);
    Chunk chunk{{buffers.words.as<W>().data(), buffers.spare_words.as<W>().data()},
                {buffers.order.data(), buffers.spare_order.data()},
                checked_int(buffers.rows())};
    const Sample sample = draw_sample(chunk);
    const std::vector<Word> frequent = choose_frequent(sample, chunk.count, tile_rows());
    frequent.empty() ? sort_all(chunk, route_for(chunk, sample)) : sort_rare(chunk, frequent);
    if constexpr (with_order)
      copy(buffers.order.data(), chunk.rows.Current(), chunk.count, stream_);
    return chunk.words.Current();
  }

 private:
  using Chunk = Items<W, with_order>;
  static constexpr W all_bits = ~W{0};

  Index tile_rows() const { return Index{threads_} * tile_items; }
  // A little short of a tile, so that small buckets that overhang a stripe still fit with it.
  int stripe() const { return static_cast<int>(tile_rows() - tile_rows() / 16); }
  Index stripes(Index count) const { return ceil_div(count, stripe()); }

  static Bytes reduce_bytes(Index count) {
    return temporary_bytes(
        [&](auto& sizing) { find_varying_bits<W>(nullptr, checked_int(count), sizing, nullptr); });
  }

  Index sample_size(Index count) const {
    if (count < least_sampled_rows_) return 0;
    return std::min<Index>(count / 8, std::max<Index>(16384, count / 8192));
  }

  const W* unsorted(Chunk& chunk) const {
    return given_ != nullptr ? given_ : chunk.words.Current();
  }

  // All passes but the partition's need the words and their rows in the chunk.
  void fill_buffers(Chunk& chunk) {
    if (given_ != nullptr) copy(chunk.words.Current(), given_, chunk.count, stream_);
    given_ = nullptr;
    if constexpr (with_order) number_rows(chunk.rows.Current(), chunk.count, stream_);
  }

  Sample draw_sample(Chunk& chunk) {
    const auto size = static_cast<int>(sample_size(chunk.count));
    if (size == 0) return {};
    Items<W, false> sample{{sample_, sample_ + size}, {}, size};
    thrust::tabulate(on(stream_), sample_, sample_ + size,
                     DrawWord<W>{unsorted(chunk), chunk.count});
    sample.radix_sort(plain_route(all_bits), library_space_, stream_);
    const std::vector<W> words = fetch(sample.words.Current(), size, stream_);
    return Sample(words.begin(), words.end());
  }

  Route route_for(Chunk& chunk, const Sample& sample) {
    if (sample.empty()) return plain_route(all_bits);
    // Bits that the sample says are constant may be skipped only if they are so in every word.
    const Route seen = plain_route(varying_bits(sample));
    Arena<Space::device> temporaries(library_space_);
    const Word varying =
        seen.high_bit == 8 * sizeof(W) && seen.low_bit < radix_bits
            ? all_bits
            : find_varying_bits(unsorted(chunk), chunk.count, temporaries, stream_);
    return choose_route(sample, varying, chunk.count, tile_rows());
  }

  void sort_all(Chunk& chunk, const Route& route) {
    if (may_partition_ && route.tiled && route.high_bit - route.low_bit == 2 * radix_bits &&
        partition_.run(unsorted(chunk), chunk, route, tile_rows(), multiprocessors_, stream_)) {
      return sort_tiles(chunk, (W{1} << route.low_bit) - 1);
    }
    fill_buffers(chunk);
    follow(chunk, route);
  }

  void sort_rare(Chunk& chunk, const std::vector<Word>& frequent) {
    fill_buffers(chunk);
    Chunk rare = frequent_.set_aside(frequent, chunk, library_space_, stream_);
    follow(rare, route_for(rare, draw_sample(rare)));
    frequent_.merge(chunk, rare, stream_);
  }

  void follow(Chunk& chunk, const Route& route) {
    if (chunk.count <= tile_rows()) return sort_tiles(chunk, all_bits);
    chunk.radix_sort(route, library_space_, stream_);
    if (!route.tiled) return;
    sort_tiles(chunk, (W{1} << route.low_bit) - 1);
    const Oversized left = fetch(oversized_, stream_);
    if (left.count > Oversized::capacity) return follow(chunk, {0, route.high_bit});
    for (int i = 0; i < left.count; ++i) sort_oversized(chunk, left.buckets[i], route.low_bit);
  }

  void sort_tiles(Chunk& chunk, W low_bits) {
    if (chunk.count == 0) return;
    check(cudaMemsetAsync(oversized_, 0, sizeof(Oversized), stream_), "preparing the tile sort");
    thrust::tabulate(on(stream_), straddlers_, straddlers_ + stripes(chunk.count) + 1,
                     FindStraddler<W>{chunk.words.Current(), chunk.count, stripe(), low_bits});
    launch(sort_buckets_kernel<W, with_order>, checked_int(stripes(chunk.count)), threads_,
           tile_shared_bytes(threads_, size_of<W> + (with_order ? size_of<Row> : 0)), stream_,
           chunk.words.Current(), chunk.rows.Current(), straddlers_, low_bits, oversized_);
  }

  void sort_oversized(const Chunk& chunk, Bucket bucket, int bits) {
    Chunk place{from(chunk.words, bucket.begin), from(chunk.rows, with_order ? bucket.begin : 0),
                bucket.end - bucket.begin};
    Chunk sorted = place;
    sorted.radix_sort({0, bits}, library_space_, stream_);
    copy(place.words.Current(), sorted.words.Current(), place.count, stream_);
    copy(place.rows.Current(), sorted.rows.Current(), with_order ? place.count : 0, stream_);
  }

  int threads_;
  int multiprocessors_;
  bool may_partition_;
  Index least_sampled_rows_;
  W* sample_;

  Bucket* straddlers_;
  Oversized* oversized_;
  FrequentWords<W, with_order> frequent_;
  Partition<W, with_order> partition_;
  DeviceBytes library_space_;  // for one call of CUB or Thrust at a time
  cudaStream_t stream_ = nullptr;
  const W* given_ = nullptr;
};

// Calls `use` with the Sort for these words.
template <class Use>
void with_sort(Index rows, int word_bytes, bool with_order, const Tuning& tuning,
               int multiprocessors, Arena<Space::device>& workspace, Use use) {
  if (word_bytes == 4 && with_order)
    return use(Sort<std::uint32_t, true>(rows, tuning, multiprocessors, workspace));
  if (word_bytes == 4)
    return use(Sort<std::uint32_t, false>(rows, tuning, multiprocessors, workspace));
  if (with_order) return use(Sort<std::uint64_t, true>(rows, tuning, multiprocessors, workspace));
  use(Sort<std::uint64_t, false>(rows, tuning, multiprocessors, workspace));
}

}  // namespace

WordSorter::WordSorter(const DeviceInfo& device, const Tuning& tuning)
    : tuning_(fit_to_gpu(tuning, device)), multiprocessors_(device.multiprocessors) {}

Index WordSorter::tile_rows() const { return tuning_.tile_threads * tile_items; }

Bytes WordSorter::workspace_bytes(Index rows, int word_bytes, bool with_order) const {
  Arena<Space::device> sizing;
  with_sort(rows, word_bytes, with_order, tuning_, multiprocessors_, sizing, [](auto&&) {});
  return sizing.peak();
}

DeviceBytes WordSorter::sort(const WordBuffers& buffers, Arena<Space::device>& workspace,
                             cudaStream_t stream, const std::byte* given) const {
  void* sorted = nullptr;
  with_sort(buffers.rows(), buffers.word_bytes, !buffers.order.empty(), tuning_, multiprocessors_,
            workspace, [&](auto&& sort) { sorted = sort.run(buffers, given, stream); });
  return sorted == buffers.words.data() ? buffers.words : buffers.spare_words;
}

}  // namespace ladle::sort::cuda
