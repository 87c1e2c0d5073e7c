#include "solvers/solve/tall/kernels.hpp"

#include "framework/device/cuda/cuda.hpp"
#include "solvers/kernels/cuda/numbers.cuh"

// A small product of long columns gives one block too little to do, so each block sums a part of
// the rows, and a second launch adds the parts in a fixed order. With these a narrow problem needs
// no cuBLAS, which takes longer to start than gigabytes take to read.
namespace ladle::solvers {
namespace gpu {
namespace {

constexpr int side = 16;  // of a block of threads
constexpr int threads = side * side;
constexpr int gram_tile = 64;
constexpr Index enough_blocks = 1024;

// Shared memory may hold nothing that has a constructor.
template <class N, int rows, int columns>
struct SharedTile {
  __device__ N& operator()(int row, int column) {
    return reinterpret_cast<N*>(bytes)[row * (columns + 1) + column];
  }
  alignas(N) char bytes[rows * (columns + 1) * sizeof(N)];
};

// This block's part of the rows.
__device__ Range own_part(Index rows) {
  const Index step = (rows + gridDim.z * Index{warp} - 1) / (gridDim.z * Index{warp}) * warp;
  return intersect(Range{0, rows}, Range{blockIdx.z * step, (blockIdx.z + 1) * step});
}

// Its sum for that entry of a result with so many rows and columns.
template <class N>
__device__ N& own_sum(N* parts, int row, int column, int rows, int columns) {
  return parts[(Index{blockIdx.z} * columns + column) * rows + row];
}

// A tile of A^H A, of which each thread has 4 x 4 entries. Above the diagonal it is zero.
template <class N>
__global__ void __launch_bounds__(threads) gram_parts(View<N> a, N* parts) {
  constexpr int each = gram_tile / side;
  __shared__ SharedTile<N, side, gram_tile> u, v;
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int top = blockIdx.x * gram_tile;
  const int left = blockIdx.y * gram_tile;
  const Range rows = top < left ? Range{} : own_part(a.rows);
  N sums[each][each] = {};
  for (Index first = rows.begin; first < rows.end; first += side) {
    const auto entry = [&](int column) {
      return first + x < rows.end && column < a.columns ? a(first + x, column) : N{};
    };
    for (int j = y; j < gram_tile; j += side) {
      u(x, j) = conjugate(entry(top + j));
      v(x, j) = entry(left + j);
    }
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < side; ++k) {
      for (int i = 0; i < each; ++i) {
        for (int j = 0; j < each; ++j) sums[i][j] += u(k, x + i * side) * v(k, y + j * side);
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < each; ++i) {
    for (int j = 0; j < each; ++j) {
      const int row = top + x + i * side;
      const int column = left + y + j * side;
      if (row < a.columns && column < a.columns)
        own_sum(parts, row, column, a.columns, a.columns) = sums[i][j];
    }
  }
}

// One entry of A^H R.
template <class N>
__global__ void __launch_bounds__(threads) inner_product_parts(View<N> a, View<N> r, N* parts) {
  __shared__ SharedTile<Wide<N>, 1, threads / warp> of_warps;
  const Range rows = own_part(a.rows);
  Wide<N> sum{};
#pragma unroll 8
  for (Index row = rows.begin + threadIdx.x; row < rows.end; row += threads) {
    sum += Wide<N>(conjugate(a(row, blockIdx.x)) * r(row, blockIdx.y));
  }
  sum = warp_sum(sum);
  if (threadIdx.x % warp == 0) of_warps(0, threadIdx.x / warp) = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int k = 1; k < threads / warp; ++k) sum += of_warps(0, k);
  own_sum(parts, blockIdx.x, blockIdx.y, a.columns, r.columns) = N(sum);
}

template <class N>
__global__ void add_parts(View<N> c, const N* parts, int count) {
  const Index entries = Index{c.rows} * c.columns;
  const Index entry = Index{blockIdx.x} * threads + threadIdx.x;
  if (entry >= entries) return;
  Wide<N> sum{};
  for (int part = 0; part < count; ++part) sum += Wide<N>(parts[part * entries + entry]);
  c(entry % c.rows, entry / c.rows) += N(sum);
}

template <class N>
__global__ void subtract_rows(View<N> r, View<N> a, View<N> x) {
  const Index row = Index{blockIdx.x} * threads + threadIdx.x;
  if (row >= r.rows) return;
  Wide<N> sum{};
#pragma unroll 8
  for (int j = 0; j < a.columns; ++j) sum += Wide<N>(a(row, j) * x(j, blockIdx.y));
  r(row, blockIdx.y) -= N(sum);
}

template <Scalar T>
class CudaTallKernels final : public TallKernels<T> {
 public:
  CudaTallKernels(Kernels<T>& kernels, DeviceSpan<T> partial_sums)
      : TallKernels<T>(kernels), parts_(partial_sums) {}

  void add_gram(Matrix<T> c, Matrix<T> a, Stream& stream) override {
    const Index tiles = ceil_div(a.columns(), gram_tile);
    const Index count = parts_for(c, a, tiles * tiles);
    // Cholesky of a larger one needs cuBLAS anyway.
    if (count == 0 || a.columns() > this->kernels_.small_triangle())
      return add_large_gram(c, a, stream);
    gram_parts<<<dim3(tiles, tiles, count), dim3(side, side), 0, cuda::native(stream)>>>(view(a),
                                                                                         parts());
    finish(c, count, stream);
  }

  void add_normal_residual(Matrix<T> y, Matrix<T> r, Matrix<T> a, Matrix<T> x,
                           Stream& stream) override {
    const Index count = parts_for(y, a, y.rows() * y.columns());
    if (count == 0 || y.columns() > few_columns)
      return TallKernels<T>::add_normal_residual(y, r, a, x, stream);
    cudaStream_t queue = cuda::native(stream);
    subtract_rows<<<dim3(ceil_div(r.rows(), threads), r.columns()), threads, 0, queue>>>(
        view(r), view(a), view(x));
    inner_product_parts<<<dim3(y.rows(), y.columns(), count), threads, 0, queue>>>(view(a), view(r),
                                                                                   parts());
    finish(y, count, stream);
  }

 private:
  Number<T>* parts() const { return reinterpret_cast<Number<T>*>(parts_.data()); }

  // In how many parts to sum A's rows into C, where each takes so many blocks. 0 if none has room.
  Index parts_for(Matrix<T> c, Matrix<T> a, Index blocks) const {
    return std::min({parts_.size() / (c.rows() * c.columns()), ceil_div(a.rows(), threads),
                     ceil_div(enough_blocks, blocks)});
  }

  void finish(Matrix<T> c, Index count, Stream& stream) const {
    add_parts<<<ceil_div(c.rows() * c.columns(), threads), threads, 0, cuda::native(stream)>>>(
        view(c), parts(), checked_int(count));
    cuda::check_launch("multiplying long columns");
  }

  // herk is much slower than gemm, so the triangle is covered with strips.
  void add_large_gram(Matrix<T> c, Matrix<T> a, Stream& stream) const {
    constexpr Index width = 1024;
    for (Index k = 0; k * width < a.columns(); ++k) {
      const Range strip = chunk_of(a.columns(), width, k);
      this->kernels_.multiply(1, Op::adjoint, a.right_of(strip.begin), Op::plain, a.columns(strip),
                              1, c.columns(strip).below(strip.begin), stream);
    }
  }

  DeviceSpan<T> parts_;
};

}  // namespace
}  // namespace gpu

template <Scalar T>
std::unique_ptr<TallKernels<T>> make_cuda_tall_kernels(Kernels<T>& kernels,
                                                       DeviceSpan<T> partial_sums) {
  return std::make_unique<gpu::CudaTallKernels<T>>(kernels, partial_sums);
}

#define LADLE_INSTANTIATE(T) \
  template std::unique_ptr<TallKernels<T>> make_cuda_tall_kernels(Kernels<T>&, DeviceSpan<T>)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
