#include <cub/block/block_reduce.cuh>

#include "framework/device/cuda/cuda.hpp"
#include "solvers/kernels/cuda/launches.hpp"
#include "solvers/kernels/cuda/numbers.cuh"

namespace ladle::solvers {
namespace gpu {
namespace {

constexpr int block_size = 256;
constexpr int most_swaps = 1024;  // in one launch

// Swap j exchanges row j with its partner, which is not above it. The swaps are hashed by partner,
// so that a row can be traced through the few that touch it.
struct SwapTable {
  int partners[most_swaps];
  int buckets[most_swaps];
  int next[most_swaps];  // in the same bucket

  // Where the values were at first that `row` holds just before swap `end`, which is not past it.
  __device__ int origin(int row, int end) const {
    for (;;) {
      int last = -1;
      for (int j = buckets[row % most_swaps]; j >= 0; j = next[j]) {
        if (partners[j] == row && j < end) last = max(last, j);
      }
      if (last < 0) return row;
      row = end = last;
    }
  }
};

// laswp: a sequence of swaps is a permutation of the rows that it touches. Each thread traces the
// two rows of its swap back through the sequence, after which all rows can move at once.
template <class N>
__global__ void __launch_bounds__(most_swaps) swap_rows(View<N> a, View<N> pivots, bool undo) {
  __shared__ SwapTable table;
  const int count = pivots.columns;
  const int mine = threadIdx.x;
  const int partner = mine < count ? mine + static_cast<int>(real_part(pivots(0, mine))) : mine;
  for (int bucket = mine; bucket < most_swaps; bucket += blockDim.x) table.buckets[bucket] = -1;
  __syncthreads();
  if (mine < count) {
    table.partners[mine] = partner;
    table.next[mine] = atomicExch(&table.buckets[partner % most_swaps], mine);
  }
  __syncthreads();

  // Rows among the first `count` move with their own threads.
  const bool moves[2] = {mine < count, mine < count && partner >= count};
  const int places[2] = {mine, partner};
  const int origins[2] = {moves[0] ? table.origin(partner, mine) : mine,
                          moves[1] ? table.origin(partner, count) : partner};
  int to[2];
  int from[2];
  for (int k = 0; k < 2; ++k) {
    to[k] = undo ? origins[k] : places[k];
    from[k] = undo ? places[k] : origins[k];
  }

  for (int column = blockIdx.x; column < a.columns; column += gridDim.x) {
    N values[2] = {};
    for (int k = 0; k < 2; ++k) {
      if (moves[k] && from[k] != to[k]) values[k] = a(from[k], column);
    }
    __syncthreads();
    for (int k = 0; k < 2; ++k) {
      if (moves[k] && from[k] != to[k]) a(to[k], column) = values[k];
    }
  }
}

struct Sizes {
  double sum;
  double squares;
  double largest;

  __device__ Sizes operator+(const Sizes& other) const {
    return {sum + other.sum, squares + other.squares, fmax(largest, other.largest)};
  }

  template <class N>
  __device__ static Sizes of(N value) {
    const double re = real_part(value);
    const double size =
        std::is_floating_point_v<N> ? fabs(re) : hypot(re, double{imaginary_part(value)});
    return {size, size * size, isnan(size) ? INFINITY : size};
  }

  __device__ void add_to(View<double> table, int line) const {
    table(line, sum_of_magnitudes) += sum;
    table(line, sum_of_squares) += squares;
    table(line, largest_magnitude) = fmax(table(line, largest_magnitude), largest);
  }
};

template <class N>
__global__ void measure_columns(View<N> a, View<double> table) {
  using Reduce = cub::BlockReduce<Sizes, block_size>;
  __shared__ typename Reduce::TempStorage storage;
  Sizes sizes{};
#pragma unroll 4
  for (int row = threadIdx.x; row < a.rows; row += block_size) {
    sizes = sizes + Sizes::of(a(row, blockIdx.x));
  }
  sizes = Reduce(storage).Sum(sizes);
  if (threadIdx.x == 0) sizes.add_to(table, blockIdx.x);
}

template <class N>
__global__ void measure_rows(View<N> a, View<double> table) {
  const int row = blockIdx.x * block_size + threadIdx.x;
  if (row >= a.rows) return;
  Sizes sizes{};
#pragma unroll 16
  for (int column = 0; column < a.columns; ++column) sizes = sizes + Sizes::of(a(row, column));
  sizes.add_to(table, row);
}

// A block takes `narrow_rows` of one column.
constexpr int narrow_loads = 8;
constexpr int narrow_rows = narrow_loads * block_size;

template <class R>
__global__ void narrow(View<float> to, View<R> from) {
  for (int top = blockIdx.y * narrow_rows; top < to.rows; top += gridDim.y * narrow_rows) {
    const auto row = [&](int k) { return top + k * block_size + static_cast<int>(threadIdx.x); };
    R values[narrow_loads];
    for (int k = 0; k < narrow_loads; ++k) values[k] = from(min(row(k), to.rows - 1), blockIdx.x);
    for (int k = 0; k < narrow_loads; ++k) {
      if (row(k) < to.rows) to(row(k), blockIdx.x) = to_normal_float(values[k]);
    }
  }
}

template <Scalar T>
View<Real<T>> real_view(Matrix<T> a) {
  constexpr int parts = is_complex<T> ? 2 : 1;
  return {reinterpret_cast<Real<T>*>(a.data()), parts * a.stride(), checked_int(parts * a.rows()),
          checked_int(a.columns())};
}

}  // namespace
}  // namespace gpu

template <Scalar T>
void RowKernels<T>::swap(Matrix<T> a, Matrix<T> pivots, Op op, const DeviceInfo& info,
                         Stream& stream) {
  const Index batches = ceil_div(pivots.columns(), gpu::most_swaps);
  for (Index step = 0; step < batches; ++step) {
    const Range swaps =
        chunk_of(pivots.columns(), gpu::most_swaps, op == Op::plain ? step : batches - 1 - step);
    const Index threads = round_up(swaps.size(), gpu::warp);
    // Blocks take several columns each, since tracing the rows is not free.
    const Index blocks =
        std::min(ceil_div(a.columns(), 1 + threads / 128),
                 info.multiprocessors * (info.threads_per_multiprocessor / threads));
    gpu::swap_rows<<<blocks, threads, 0, cuda::native(stream)>>>(
        gpu::view(a.below(swaps.begin)), gpu::view(pivots.columns(swaps)), op == Op::adjoint);
    cuda::check_launch("swapping rows");
  }
}

template <Scalar T>
void RowKernels<T>::measure(Matrix<T> a, Matrix<double> of_rows, Matrix<double> of_columns,
                            Stream& stream) {
  cudaStream_t queue = cuda::native(stream);
  gpu::measure_columns<<<a.columns(), gpu::block_size, 0, queue>>>(gpu::view(a),
                                                                   gpu::view(of_columns));
  if (!of_rows.empty()) {
    gpu::measure_rows<<<ceil_div(a.rows(), gpu::block_size), gpu::block_size, 0, queue>>>(
        gpu::view(a), gpu::view(of_rows));
  }
  cuda::check_launch("measuring the matrix");
}

template <Scalar T>
void RowKernels<T>::narrow(Matrix<Single<T>> to, Matrix<T> from, Stream& stream) {
  const gpu::View<float> out = gpu::real_view(to);
  const dim3 blocks(out.columns, std::min<Index>(ceil_div(out.rows, gpu::narrow_rows), 1024));
  gpu::narrow<<<blocks, gpu::block_size, 0, cuda::native(stream)>>>(out, gpu::real_view(from));
  cuda::check_launch("rounding the matrix");
}

#define LADLE_INSTANTIATE(T) template struct RowKernels<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
