#pragma once

#include <climits>

#include "framework/device/cuda/cuda.hpp"
#include "solvers/cuda/launches.hpp"
#include "solvers/cuda/letters.cuh"

// The narrow leaves of a panel's factorization. A leaf's rows are split among as few thread blocks
// as can hold them in shared memory, so most of the GPU stays free for the trailing update.
// The blocks exchange letters once for each column.
namespace ladle::solvers::gpu {

inline constexpr int widest = warp;  // a lane, or a warp, for each column
inline constexpr int narrowest = 4;
inline constexpr int block_size = widest * warp;
inline constexpr Bytes static_shared_memory = 2 * KiB;

// A row that might be the pivot.
struct Candidate {
  double size;
  Index row;

  __device__ static Candidate none() { return {0, INT_MAX}; }
};

// What one block tells the others of a column.
template <class N>
struct Post {
  Letter<Wide<N>> values[widest];
  Letter<Candidate> candidate;
};

template <class N>
struct Leaf {
  View<N> all;
  int rows_per_block;
  // A post for each block and one for the diagonal's row, twice over, so that one column's can be
  // written while slower blocks still read the last's.
  Post<N>* posts;
  Stamp first_stamp;

  __device__ Post<N>* posts_for(int column) const { return posts + column % 2 * (gridDim.x + 1); }
  __device__ int first_row() const { return blockIdx.x * rows_per_block; }

  __device__ View<N> share() const {
    return {&all(first_row(), 0), all.stride, min(rows_per_block, all.rows - first_row()),
            all.columns};
  }

  // This block's rows, where it will work on them.
  template <bool on_chip>
  __device__ View<N> load() const {
    extern __shared__ __align__(16) char memory[];
    if (!on_chip) return share();
    // An odd stride puts a row's entries in different banks.
    const View<N> tile{reinterpret_cast<N*>(memory), rows_per_block | 1, share().rows, all.columns};
    copy(tile, share());
    return tile;
  }

  template <bool on_chip>
  __device__ void store(View<N> tile) const {
    __syncthreads();
    if (on_chip) copy(share(), tile);
  }

  __device__ static void copy(View<N> to, View<N> from) {
    for (int i = threadIdx.x; i < to.rows; i += block_size) {
#pragma unroll 8
      for (int j = 0; j < to.columns; ++j) to(i, j) = from(i, j);
    }
    __syncthreads();
  }
};

// a(i, j+1:) -= multiplier * row(j+1:), with four loads in flight.
template <class N>
__device__ void eliminate(View<N> a, int i, int j, N multiplier, const N* row) {
  int c = j + 1;
  for (; c + 4 <= a.columns; c += 4) {
    N values[4];
    for (int k = 0; k < 4; ++k) values[k] = a(i, c + k) - multiplier * row[c + k];
    for (int k = 0; k < 4; ++k) a(i, c + k) = values[k];
  }
  for (; c < a.columns; ++c) a(i, c) -= multiplier * row[c];
}

template <class N>
Index rows_on_chip(const DeviceInfo& info, Index width) {
  return (info.shared_memory - static_shared_memory) / (width * size_of<N>)-1;
}

// A leaf too tall for the chip is worked on where it lies.
template <Scalar T, class... Results>
void launch(void (*on_chip)(Leaf<Number<T>>, Results...),
            void (*in_place)(Leaf<Number<T>>, Results...), LeafKernels<T>& kernels, Stream& stream,
            View<Number<T>> a, Results... results) {
  using N = Number<T>;
  static_assert(2 * 2 * size_of<Post<N>> <= leaf_workspace(1));
  const DeviceInfo& info = kernels.info;
  const DeviceSpan<Post<N>> posts = kernels.workspace.template as<Post<N>>();
  const Index most_blocks = std::min<Index>(info.multiprocessors, posts.size() / 2 - 1);
  LADLE_ASSERT(a.columns <= widest && most_blocks >= 1);
  const Index capacity = rows_on_chip<N>(info, a.columns);
  const Index blocks =
      std::min(ceil_div(a.rows, std::min<Index>(capacity, 2 * block_size)), most_blocks);
  const int rows_per_block = checked_int(ceil_div(a.rows, blocks));
  const bool fits = rows_per_block <= capacity;
  const auto kernel = fits ? on_chip : in_place;
  const Bytes shared = fits ? (rows_per_block | 1) * a.columns * size_of<N> : 0;

  if (kernels.stamps_used > INT_MAX) kernels.stamps_used = 0;
  if (kernels.stamps_used == 0) stream.zero(kernels.workspace);
  Leaf<N> leaf{a, rows_per_block, posts.data(), kernels.stamps_used + 1};
  kernels.stamps_used += a.columns;

  cudaStream_t queue = cuda::native(stream);
  cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   checked_int(info.shared_memory - static_shared_memory)),
              "factoring a panel");
  // A cooperative launch runs all blocks at once, so they can wait for each other.
  void* arguments[] = {&leaf, &results...};
  cuda::check(cudaLaunchCooperativeKernel(kernel, ceil_div(a.rows, rows_per_block), block_size,
                                          arguments, shared, queue),
              "factoring a panel");
}

}  // namespace ladle::solvers::gpu
