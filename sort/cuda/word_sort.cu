#include "sort/cuda/word_sort.hpp"

#include <cub/device/device_radix_sort.cuh>

#include "sort/cuda/tile_sort.cuh"
#include "sort/digest.hpp"
#include "sort/route.hpp"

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
struct Survey {
  const W* sample;
  Index size;
  SampleShape* shape;

  __device__ void operator()(Index i) const {
    const W word = sample[i];
    if ((word ^ sample[0]) & ~shape->varying) Or::deposit(&shape->varying, word ^ sample[0]);
    if (i > 0) {
      const int bits = 64 - __clzll(static_cast<long long>(word ^ sample[i - 1]));
      atomicAdd(&shape->neighbours_apart[bits], 1u);
    }
    // Sixteen overlapping looks at each slice are enough.
    const Index slice = size / SampleShape::slices;
    if (i >= slice && i % ceil_div(slice, 16) == 0) {
      atomicMin(atomic_word(&shape->narrowest_slice), word - sample[i - slice]);
    }
  }
};

template <class W, bool with_order>
class Sort {
 public:
  // Takes its temporaries from `workspace`, which may be a sizing arena.
  Sort(Index count, const Tuning& tuning, Arena<Space::device>& workspace)
      : count_(checked_int(count)),
        threads_(static_cast<int>(tuning.tile_threads)),
        sampled_(count >= std::max(tuning.least_tiled_rows, tile_rows())),
        sample_size_(sampled_ ? std::min<Index>(count / 8, std::max<Index>(16384, count / 8192))
                              : 0),
        sample_(workspace.take<W>(2 * sample_size_).data()),
        shape_(workspace.take<SampleShape>(1).data()),
        straddlers_(workspace.take<Bucket>(stripes() + 1).data()),
        oversized_(workspace.take<Oversized>(1).data()),
        radix_space_(workspace.take(std::max(radix_bytes<with_order>(count_),
                                             radix_bytes<false>(checked_int(sample_size_))))) {}

  // Returns the buffer that holds the sorted words.
  W* run(const WordBuffers& buffers, cudaStream_t stream) {
    stream_ = stream;
    words_ = {buffers.words.as<W>().data(), buffers.spare_words.as<W>().data()};
    rows_ = {buffers.order.data(), buffers.spare_order.data()};
    if constexpr (with_order) {
      tabulate(rows_.Current(), count_, stream_, [] __device__(Index i) { return Row(i); });
    }
    if (count_ <= tile_rows()) {
      sort_tiles(~W{0});
    } else {
      follow(sampled_ ? survey() : plain_route(~W{0}));
    }
    if constexpr (with_order) copy(buffers.order.data(), rows_.Current(), count_);
    return words_.Current();
  }

  Route survey() {
    const W* const words = words_.Current();
    const Index count = count_;
    cub::DoubleBuffer<W> sample(sample_, sample_ + sample_size_);
    cub::DoubleBuffer<Row> no_rows;
    tabulate(sample_, sample_size_, stream_,
             [=] __device__(Index i) { return words[scramble(i) % count]; });
    radix_sort<false>(sample, no_rows, static_cast<int>(sample_size_), plain_route(~W{0}));
    tabulate(shape_, 1, stream_, [] __device__(Index) { return SampleShape{0, ~Word{0}}; });
    for_each(sample_size_, stream_, Survey<W>{sample.Current(), sample_size_, shape_});
    SampleShape shape = fetch(shape_, stream_);

    // Bits that the sample says are constant may be skipped only if they are so in every word.
    const Route seen = plain_route(shape.varying);
    if (seen.high_bit < word_bits || seen.low_bit >= radix_bits) {
      accumulate<Or>(&shape_->varying, count, stream_,
                     [=] __device__(Index i) { return Word{words[i] ^ words[0]}; });
      shape.varying = fetch(&shape_->varying, stream_);
    } else {
      shape.varying |= 1;
    }
    return choose_route(shape, sample_size_, count_, tile_rows());
  }

 private:
  static constexpr int word_bits = 8 * sizeof(W);

  Index tile_rows() const { return Index{threads_} * tile_items; }
  // A little short of a tile, so that small buckets that overhang a stripe still fit with it.
  int stripe() const { return static_cast<int>(tile_rows() - tile_rows() / 16); }
  Index stripes() const { return ceil_div(count_, stripe()); }

  void follow(const Route& route) {
    radix_sort<with_order>(words_, rows_, count_, route);
    if (!route.tiled) return;
    sort_tiles((W{1} << route.low_bit) - 1);
    const Oversized left = fetch(oversized_, stream_);
    if (left.count > Oversized::capacity) return follow({0, route.high_bit});
    for (int i = 0; i < left.count; ++i) sort_oversized(left.buckets[i], route.low_bit);
  }

  void sort_tiles(W low_bits) {
    if (count_ == 0) return;
    const auto kernel = sort_buckets_kernel<W, with_order>;
    const auto shared =
        static_cast<int>(tile_shared_bytes(threads_, size_of<W> + (with_order ? size_of<Row> : 0)));
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared),
          "preparing the tile sort");
    check(cudaMemsetAsync(oversized_, 0, sizeof(Oversized), stream_), "preparing the tile sort");
    tabulate(straddlers_, stripes() + 1, stream_,
             FindStraddler<W>{words_.Current(), count_, stripe(), low_bits});
    kernel<<<checked_int(stripes()), threads_, shared, stream_>>>(
        words_.Current(), rows_.Current(), straddlers_, low_bits, oversized_);
    check_launch("starting the tile sort");
  }

  void sort_oversized(Bucket bucket, int bits) {
    const int count = bucket.end - bucket.begin;
    const int offset = with_order ? bucket.begin : 0;
    cub::DoubleBuffer<W> words(words_.Current() + bucket.begin, words_.Alternate() + bucket.begin);
    cub::DoubleBuffer<Row> rows(rows_.Current() + offset, rows_.Alternate() + offset);
    radix_sort<with_order>(words, rows, count, {0, bits});
    copy(words_.Current() + bucket.begin, words.Current(), count);
    if constexpr (with_order) copy(rows_.Current() + offset, rows.Current(), count);
  }

  template <class T>
  void copy(T* to, const T* from, Index count) {
    if (to == from) return;
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToDevice, stream_),
          "sorting");
  }

  // With no `space`, CUB only says how much it needs.
  template <bool pairs>
  static Bytes call_cub(DeviceBytes space, cub::DoubleBuffer<W>& words,
                        cub::DoubleBuffer<Row>& rows, int count, const Route& route,
                        cudaStream_t stream) {
    std::size_t bytes = space.size();
    if constexpr (pairs) {
      check(cub::DeviceRadixSort::SortPairs(space.data(), bytes, words, rows, count, route.low_bit,
                                            route.high_bit, stream),
            "sorting");
    } else {
      check(cub::DeviceRadixSort::SortKeys(space.data(), bytes, words, count, route.low_bit,
                                           route.high_bit, stream),
            "sorting");
    }
    return static_cast<Bytes>(bytes);
  }

  template <bool pairs>
  static Bytes radix_bytes(int count) {
    cub::DoubleBuffer<W> words;
    cub::DoubleBuffer<Row> rows;
    return call_cub<pairs>({}, words, rows, count, plain_route(~W{0}), nullptr);
  }

  template <bool pairs>
  void radix_sort(cub::DoubleBuffer<W>& words, cub::DoubleBuffer<Row>& rows, int count,
                  const Route& route) {
    if (route.low_bit < route.high_bit) {
      call_cub<pairs>(radix_space_, words, rows, count, route, stream_);
    }
  }

  int count_;
  int threads_;
  bool sampled_;
  Index sample_size_;
  W* sample_;
  SampleShape* shape_;
  Bucket* straddlers_;
  Oversized* oversized_;
  DeviceBytes radix_space_;
  cudaStream_t stream_ = nullptr;
  cub::DoubleBuffer<W> words_;
  cub::DoubleBuffer<Row> rows_;
};

// Calls `use` with the Sort for these words.
template <class Use>
void with_sort(Index rows, int word_bytes, bool with_order, const Tuning& tuning,
               Arena<Space::device>& workspace, Use use) {
  if (word_bytes == 4 && with_order) return use(Sort<std::uint32_t, true>(rows, tuning, workspace));
  if (word_bytes == 4) return use(Sort<std::uint32_t, false>(rows, tuning, workspace));
  if (with_order) return use(Sort<std::uint64_t, true>(rows, tuning, workspace));
  use(Sort<std::uint64_t, false>(rows, tuning, workspace));
}

}  // namespace

WordSorter::WordSorter(const DeviceInfo& device, const Tuning& tuning) : tuning_(tuning) {
  Index& threads = tuning_.tile_threads;
  threads = std::clamp<Index>(std::bit_floor<Word>(threads), 2 * warp_size, most_tile_threads);
  while (tile_shared_bytes(threads, size_of<Word> + size_of<Row>) + KiB > device.shared_memory) {
    threads /= 2;
  }
}

Index WordSorter::tile_rows() const { return tuning_.tile_threads * tile_items; }

Bytes WordSorter::workspace_bytes(Index rows, int word_bytes, bool with_order) const {
  Arena<Space::device> sizing;
  with_sort(rows, word_bytes, with_order, tuning_, sizing, [](auto&&) {});
  return sizing.peak();
}

DeviceBytes WordSorter::sort(const WordBuffers& buffers, cudaStream_t stream) const {
  Arena<Space::device> workspace(buffers.workspace);
  void* sorted = nullptr;
  with_sort(buffers.rows(), buffers.word_bytes, !buffers.order.empty(), tuning_, workspace,
            [&](auto&& sort) { sorted = sort.run(buffers, stream); });
  return sorted == buffers.words.data() ? buffers.words : buffers.spare_words;
}

}  // namespace ladle::sort::cuda
