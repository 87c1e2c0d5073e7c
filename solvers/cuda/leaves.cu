// The narrow leaves of a panel's factorization. A leaf's rows are split among as few thread blocks
// as can hold them in shared memory, so most of the GPU stays free for the trailing update.
// The blocks exchange letters once for each column.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <climits>

#include "framework/device/cuda/cuda.hpp"
#include "solvers/cuda/launches.hpp"
#include "solvers/cuda/letters.cuh"

namespace ladle::solvers {
namespace gpu {
namespace {

constexpr int widest = warp;  // a lane, or a warp, for each column
constexpr int narrowest = 4;
constexpr int block_size = widest * warp;
constexpr Bytes static_shared_memory = 2 * KiB;

// A row that might be the pivot.
struct Candidate {
  double size;
  Index row;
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

// As in LAPACK, the first of the largest wins.
__device__ Candidate better(Candidate a, Candidate b) {
  return b.size > a.size || (b.size == a.size && b.row < a.row) ? b : a;
}

// Sizes are not negative, so their bits are ordered as they are. The hardware reduces 32 at a time.
__device__ Candidate warp_best(Candidate mine) {
  namespace cg = cooperative_groups;
  const auto lanes = cg::tiled_partition<warp>(cg::this_thread_block());
  const unsigned my_high = __double2hiint(mine.size);
  const unsigned my_low = __double2loint(mine.size);
  const unsigned high = cg::reduce(lanes, my_high, cg::greater<unsigned>());
  const unsigned low = cg::reduce(lanes, my_high == high ? my_low : 0, cg::greater<unsigned>());
  const int row = my_high == high && my_low == low ? static_cast<int>(mine.row) : INT_MAX;
  return {__hiloint2double(high, low), cg::reduce(lanes, row, cg::less<int>())};
}

template <class N>
__device__ double pivot_size(N value) {
  const double size = fabs(double{real_part(value)}) + fabs(double{imaginary_part(value)});
  return isnan(size) ? INFINITY : size;
}

template <class N, bool on_chip>
__global__ void __launch_bounds__(block_size) factor_lu(Leaf<N> leaf, View<N> pivots) {
  __shared__ Candidate of_warps[block_size / warp];
  __shared__ N pivot_row[widest];
  constexpr Candidate none{0, INT_MAX};
  const View<N> a = leaf.template load<on_chip>();
  const int first = leaf.first_row();
  const int lane = threadIdx.x % warp;
  const bool leading = threadIdx.x < warp;

  for (int j = 0; j < a.columns; ++j) {
    // Each block posts its best row, and the first block also the row that the pivot displaces.
    Post<N>* const posts = leaf.posts_for(j);
    const Stamp stamp = leaf.first_stamp + j;
    Candidate best = none;
    for (int i = threadIdx.x; i < a.rows; i += block_size) {
      if (first + i >= j) best = better(best, {pivot_size(a(i, j)), first + i});
    }
    best = warp_best(best);
    if (lane == 0) of_warps[threadIdx.x / warp] = best;
    __syncthreads();
    if (leading) {
      best = warp_best(of_warps[lane]);
      if (lane == 0) posts[blockIdx.x].candidate.send(best, stamp);
      if (lane < a.columns) {
        posts[blockIdx.x].values[lane].send(a(best.row - first, lane), stamp);
        if (blockIdx.x == 0) posts[gridDim.x].values[lane].send(a(j, lane), stamp);
      }

      // All pick the same pivot, and the two rows' blocks swap them.
      best = none;
      for (int block = lane; block < gridDim.x; block += warp) {
        best = better(best, posts[block].candidate.receive(stamp));
      }
      best = warp_best(best);
      const int winner = static_cast<int>(best.row) / leaf.rows_per_block;
      if (lane < a.columns) {
        const bool won = blockIdx.x == winner;
        // The winner has the pivot's row, so every block waits for one letter only.
        const N letter = N(posts[won ? gridDim.x : winner].values[lane].receive(stamp));
        pivot_row[lane] = won ? a(best.row - first, lane) : letter;
        if (won) a(best.row - first, lane) = letter;
        if (blockIdx.x == 0) a(j, lane) = pivot_row[lane];
      }
      if (blockIdx.x == 0 && lane == 0) pivots(0, j) = best.row - j;
    }
    __syncthreads();

    const N pivot = pivot_row[j];
    for (int i = threadIdx.x; i < a.rows; i += block_size) {
      if (first + i <= j || pivot == N(0)) continue;
      a(i, j) /= pivot;
      eliminate(a, i, j, a(i, j), pivot_row);
    }
  }
  leaf.template store<on_chip>(a);
}

// H = I - tau v v^H, with v = (1, scale * tail), such that H^H (alpha, tail) = (beta, 0).
template <class W>
struct Reflector {
  W beta;
  W tau;
  W scale;

  __device__ static Reflector of(W alpha, double tail_squares) {
    const double squares = real_part(conjugate(alpha) * alpha) + tail_squares;
    // Equilibration keeps columns far above this, so what is left of one here is rounding error.
    if (squares < 1e-290) return {-alpha, W(2), W(0)};
    const W beta = -copysign(sqrt(squares), real_part(alpha));
    return {beta, (beta - alpha) / beta, W(1) / (alpha - beta)};
  }
};

template <class N, bool on_chip>
__global__ void __launch_bounds__(block_size) factor_qr(Leaf<N> leaf, View<N> r, View<N> s) {
  using W = Wide<N>;
  __shared__ W dots[widest];
  __shared__ W tops[widest];  // row j
  __shared__ N factors[widest];
  __shared__ W scale;
  const View<N> a = leaf.template load<on_chip>();
  const int first = leaf.first_row();
  const int lane = threadIdx.x % warp;
  const int c = threadIdx.x / warp;

  for (int j = 0; j < a.columns; ++j) {
    // Warp c takes the product of column j's tail with column c's.
    Post<N>* const posts = leaf.posts_for(j);
    const Stamp stamp = leaf.first_stamp + j;
    if (c < a.columns) {
      W dot = 0;
#pragma unroll 4
      for (int i = max(j + 1 - first, 0) + lane; i < a.rows; i += warp) {
        dot += conjugate(W(a(i, j))) * W(a(i, c));
      }
      dot = warp_sum(dot);
      if (lane == 0) posts[blockIdx.x].values[c].send(dot, stamp);
      if (lane == 0 && blockIdx.x == 0) posts[gridDim.x].values[c].send(a(j, c), stamp);
      dot = 0;
      for (int block = lane; block <= gridDim.x; block += warp) {
        const W value = posts[block].values[c].receive(stamp);
        if (block == gridDim.x) tops[c] = value;
        if (block < gridDim.x) dot += value;
      }
      dot = warp_sum(dot);
      if (lane == 0) dots[c] = dot;
    }
    __syncthreads();

    // Those products give the reflector, v^H V for row j of S, and v^H A for row j of R.
    if (c == 0 && lane < a.columns) {
      const W top = tops[lane];
      const auto reflector = Reflector<W>::of(tops[j], real_part(dots[j]));
      const W product = top + conjugate(reflector.scale) * dots[lane];
      const W factor = conjugate(reflector.tau) * product;
      factors[lane] = N(factor);
      if (lane == j) scale = reflector.scale;
      if (blockIdx.x == 0) {
        if (lane <= j) s(j, lane) = N(lane < j ? product : W(1) / conjugate(reflector.tau));
        if (lane >= j) r(j, lane) = N(lane > j ? top - factor : reflector.beta);
        if (lane >= j) a(j, lane) = lane == j ? 1 : 0;
      }
    }
    __syncthreads();

    for (int i = threadIdx.x; i < a.rows; i += block_size) {
      if (first + i <= j) continue;
      a(i, j) = N(W(a(i, j)) * scale);
      eliminate(a, i, j, a(i, j), factors);
    }
    __syncthreads();
  }
  leaf.template store<on_chip>(a);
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

}  // namespace
}  // namespace gpu

template <Scalar T>
Index LeafKernels<T>::width(Index rows) const {
  Index columns = gpu::widest;
  while (columns > gpu::narrowest &&
         rows > gpu::rows_on_chip<T>(info, columns) * (info.multiprocessors / 2)) {
    columns /= 2;
  }
  return columns;
}

template <Scalar T>
void LeafKernels<T>::lu(Matrix<T> leaf, Matrix<T> pivots, Stream& stream) {
  using N = gpu::Number<T>;
  gpu::launch(gpu::factor_lu<N, true>, gpu::factor_lu<N, false>, *this, stream, gpu::view(leaf),
              gpu::view(pivots));
}

template <Scalar T>
void LeafKernels<T>::qr(Matrix<T> leaf, Matrix<T> r, Matrix<T> s, Stream& stream) {
  using N = gpu::Number<T>;
  gpu::launch(gpu::factor_qr<N, true>, gpu::factor_qr<N, false>, *this, stream, gpu::view(leaf),
              gpu::view(r), gpu::view(s));
}

#define LADLE_INSTANTIATE(T) template struct LeafKernels<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
