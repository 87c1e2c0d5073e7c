#pragma once

// Moves words into 2^16 buckets by their leading bits, in two passes. Unlike a radix sort's they
// are not stable, and so rank a word with one atomic counter: each is nearly as fast as a copy.
// Sorting the buckets as tiles puts equal words back in the order of their rows.

#include <cub/block/block_scan.cuh>
#include <numeric>

#include <thrust/for_each.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/scan.h>
#include "sort/kernels/cuda/radix.cuh"
#include "sort/kernels/cuda/thrust.cuh"
#include "sort/kernels/gpu_shapes.hpp"

namespace ladle::sort::cuda {

inline constexpr int histogram_items = 8;

// Two buckets share a counter in shared memory. One that overflows loses words, which shows in the
// total, and was too large for a tile anyway.
template <class W>
__global__ void __launch_bounds__(partition_threads)
    histogram_kernel(const W* words, int count, int low_bit, unsigned* sizes) {
  extern __shared__ unsigned pairs[];
  for (int i = threadIdx.x; i < bucket_count / 2; i += partition_threads) pairs[i] = 0;
  __syncthreads();
  constexpr int tile = partition_threads * histogram_items;
  for (int first = blockIdx.x * tile + threadIdx.x; first < count; first += gridDim.x * tile) {
    W word[histogram_items];
#pragma unroll
    for (int i = 0; i < histogram_items; ++i)
      word[i] = words[min(first + i * partition_threads, count - 1)];
#pragma unroll
    for (int i = 0; i < histogram_items; ++i) {
      const auto bucket = static_cast<unsigned>(word[i] >> low_bit) % bucket_count;
      if (first + i * partition_threads < count)
        atomicAdd(&pairs[bucket / 2], 1u << bucket % 2 * 16);
    }
  }
  __syncthreads();
  for (int bucket = threadIdx.x; bucket < bucket_count; bucket += partition_threads) {
    const unsigned size = pairs[bucket / 2] >> bucket % 2 * 16 & 0xffff;
    if (size > 0) atomicAdd(&sizes[bucket], size);
  }
}

// One pass. Each row of the grid scatters one segment by a digit.
template <class W>
struct RadixScatter {
  const W* words;
  const Row* rows;  // null: each word's row is its position
  W* to_words;
  Row* to_rows;
  const unsigned* bounds;  // of the segments
  unsigned* cursors;       // for each segment and digit
  int shift;
};

// Bare 32-bit words leave the registers and shared memory for a second block on a multiprocessor.
template <class W, bool with_order>
inline constexpr int resident_scatters = sizeof(W) == 4 && !with_order
                                             ? resident_threads / partition_threads
                                             : 1;

template <class W, bool with_order>
__global__ void __launch_bounds__(partition_threads, (resident_scatters<W, with_order>))
    radix_scatter_kernel(const RadixScatter<W> scatter) {
  using Scan = cub::BlockScan<unsigned, partition_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scan_space;
  __shared__ unsigned starts[digits];  // in the tile; at first, their counts
  __shared__ unsigned moves[digits];   // from there to the output
  extern __shared__ uint4 shared[];
  W* const words = reinterpret_cast<W*>(shared);
  auto* const origins = reinterpret_cast<std::uint16_t*>(words + scatter_rows);

  const int begin = scatter.bounds[blockIdx.y] + blockIdx.x * scatter_rows;
  const int count = min(int(scatter.bounds[blockIdx.y + 1]) - begin, scatter_rows);
  if (count <= 0) return;
  const auto digit_of = [&](W word) {
    return static_cast<unsigned>(word >> scatter.shift) % digits;
  };
  const auto for_each_item = [&](auto body) {
#pragma unroll
    for (int item = 0; item < scatter_items; ++item) {
      const int at = threadIdx.x + item * partition_threads;
      if (at < count) body(item, at);
    }
  };

  W word[scatter_items];
  for_each_item([&](int item, int at) { word[item] = scatter.words[begin + at]; });
  const bool has_digit = threadIdx.x < digits;
  if (has_digit) starts[threadIdx.x] = 0;
  __syncthreads();
  for_each_item([&](int item, int) { atomicAdd(&starts[digit_of(word[item])], 1u); });
  __syncthreads();

  const unsigned size = has_digit ? starts[threadIdx.x] : 0;
  const unsigned claimed =
      size > 0 ? atomicAdd(&scatter.cursors[blockIdx.y * digits + threadIdx.x], size) : 0;
  unsigned start = 0;
  Scan(scan_space).ExclusiveSum(size, start);
  if (has_digit) starts[threadIdx.x] = start;
  __syncthreads();

  // Going through shared memory makes each digit's writes contiguous.
  for_each_item([&](int item, int at) {
    const unsigned to = atomicAdd(&starts[digit_of(word[item])], 1u);
    words[to] = word[item];
    if constexpr (with_order) origins[to] = at;
  });
  if (has_digit) moves[threadIdx.x] = claimed - start;
  __syncthreads();
  if constexpr (with_order) {
    Row row[scatter_items];
    for_each_item([&](int item, int at) {
      const int origin = begin + origins[at];
      row[item] = scatter.rows == nullptr ? origin : __ldg(&scatter.rows[origin]);
    });
    for_each_item(
        [&](int item, int at) { scatter.to_rows[moves[digit_of(words[at])] + at] = row[item]; });
  }
  for_each_item(
      [&](int, int at) { scatter.to_words[moves[digit_of(words[at])] + at] = words[at]; });
}

// Where the passes read and write.
struct PartitionTable {
  unsigned bucket_cursors[bucket_count + 1];
  unsigned digit_cursors[digits];
  unsigned digit_bounds[digits + 1];
  unsigned chunk_bounds[2];
};

// Buckets too large for a tile are left out, so that the total shows them.
struct SizeIfItFits {
  Index tile_rows;

  __host__ __device__ unsigned operator()(unsigned size) const {
    return size <= tile_rows ? size : 0;
  }
};

// Turns the buckets' sizes into their starts, and notes those of the first pass's digits.
inline void scan_buckets(PartitionTable* table, Index tile_rows, Arena<Space::device>& temporaries,
                         cudaStream_t stream) {
  unsigned* const cursors = table->bucket_cursors;
  const auto sizes = thrust::make_transform_iterator(cursors, SizeIfItFits{tile_rows});
  thrust::exclusive_scan(on(stream, temporaries), sizes, sizes + bucket_count + 1, cursors, 0u);
  thrust::for_each_n(on(stream), counting(), digits + 1, [=] __device__(Index digit) {
    const unsigned start = table->digit_bounds[digit] = table->bucket_cursors[digit * digits];
    (digit < digits ? table->digit_cursors[digit] : table->chunk_bounds[1]) = start;
  });
}

template <class W, bool with_order>
class Partition {
 public:
  Partition(Arena<Space::device>& workspace, bool needed)
      : table_(workspace.take<PartitionTable>(needed ? 1 : 0).data()),
        scan_space_(workspace.take(needed ? scan_bytes() : 0)) {}

  // Follows a tiled route of two passes, and numbers the rows. It returns false, with nothing
  // changed, unless every bucket fits a tile. The `words` may be the chunk's.
  bool run(const W* words, Items<W, with_order>& chunk, const Route& route, Index tile_rows,
           int multiprocessors, cudaStream_t stream) {
    check(cudaMemsetAsync(table_, 0, sizeof(PartitionTable), stream), "counting keys");
    launch(histogram_kernel<W>, multiprocessors, partition_threads, histogram_shared_bytes, stream,
           words, chunk.count, route.low_bit, &table_->bucket_cursors[0]);
    Arena<Space::device> temporaries(scan_space_);
    scan_buckets(table_, tile_rows, temporaries, stream);
    std::vector<unsigned> bounds = fetch(&table_->digit_bounds[0], digits + 1, stream);
    if (bounds.back() != static_cast<unsigned>(chunk.count)) return false;
    std::adjacent_difference(bounds.begin(), bounds.end(), bounds.begin());

    scatter({words, nullptr, chunk.words.Alternate(), chunk.rows.Alternate(), table_->chunk_bounds,
             table_->digit_cursors, route.low_bit + radix_bits},
            1, chunk.count, stream);
    scatter({chunk.words.Alternate(), chunk.rows.Alternate(), chunk.words.Current(),
             chunk.rows.Current(), table_->digit_bounds, table_->bucket_cursors, route.low_bit},
            digits, *std::max_element(bounds.begin(), bounds.end()), stream);
    return true;
  }

 private:
  static Bytes scan_bytes() {
    static PartitionTable unused;
    return temporary_bytes([](auto& sizing) { scan_buckets(&unused, 0, sizing, nullptr); });
  }

  static void scatter(const RadixScatter<W>& pass, int segments, Index longest,
                      cudaStream_t stream) {
    launch(radix_scatter_kernel<W, with_order>, dim3(ceil_div(longest, scatter_rows), segments),
           partition_threads, scatter_shared_bytes(size_of<W>, with_order), stream, pass);
  }

  PartitionTable* table_;
  DeviceBytes scan_space_;
};

}  // namespace ladle::sort::cuda
