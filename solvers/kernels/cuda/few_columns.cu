#include "solvers/kernels/cuda/few_columns.hpp"

#include "framework/device/cuda/cuda.hpp"
#include "solvers/kernels/cuda/numbers.cuh"

namespace ladle::solvers {
namespace gpu::few {
namespace {

constexpr int width = FewColumnKernels<float>::most_columns;
constexpr int warps = 16;

template <class N>
struct Product {
  N alpha;
  View<N> a;
  View<N> b;
  N beta;
  View<N> c;

  // The columns that B lacks repeat its last, so that no load needs a branch.
  __device__ N in_b(int i, int j) const { return b(i, min(j, b.columns - 1)); }
  __device__ void finish(int i, int j, N sum) const {
    if (i >= c.rows || j >= c.columns) return;
    c(i, j) = beta == N(0) ? alpha * sum : alpha * sum + beta * c(i, j);
  }
};

template <class N>
constexpr int rows_of_lane = sizeof(N) > sizeof(double) ? 1 : 2;

// gemm with A: a block has a few rows, whose columns go to its warps in turn.
template <class N>
__global__ void __launch_bounds__(warps* warp) multiply_plain(Product<N> p) {
  constexpr int rows = rows_of_lane<N>;
  __shared__ N terms[warps][width][rows * warp];
  const int lane = threadIdx.x % warp;
  const int top = blockIdx.x * rows * warp;
  N sums[rows][width] = {};
#pragma unroll 8
  for (int k = threadIdx.x / warp; k < p.a.columns; k += warps) {
    for (int i = 0; i < rows; ++i) {
      const N entry = p.a(min(top + i * warp + lane, p.a.rows - 1), k);
      for (int j = 0; j < width; ++j) sums[i][j] += entry * p.in_b(k, j);
    }
  }
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < width; ++j) terms[threadIdx.x / warp][j][i * warp + lane] = sums[i][j];
  }
  __syncthreads();
  const int i = threadIdx.x % (rows * warp);
  const int j = threadIdx.x / (rows * warp);
  if (j >= width) return;
  N sum = 0;
  for (int w = 0; w < warps; ++w) sum += terms[w][j][i];
  p.finish(top + i, j, sum);
}

template <class N>
constexpr int columns_of_block = sizeof(N) > sizeof(double) ? 4 : 8;

// gemm with A^H: a block has a few columns, which share each row of B that it loads.
template <class N>
__global__ void __launch_bounds__(warps* warp) multiply_adjoint(Product<N> p) {
  constexpr int columns = columns_of_block<N>;
  constexpr int in_flight = sizeof(N) > sizeof(float) ? 2 : 4;
  __shared__ N terms[warps][width][columns];
  const int left = blockIdx.x * columns;
  N sums[columns][width] = {};
#pragma unroll in_flight
  for (int k = threadIdx.x; k < p.a.rows; k += warps * warp) {
    for (int i = 0; i < columns; ++i) {
      const N entry = conjugate(p.a(k, min(left + i, p.a.columns - 1)));
      for (int j = 0; j < width; ++j) sums[i][j] += entry * p.in_b(k, j);
    }
  }
#pragma unroll
  for (int at = 0; at < columns * width; ++at) {
    N sum = sums[at % columns][at / columns];
    for (int step = 1; step < warp; step *= 2) sum += shuffle(sum, (threadIdx.x % warp) ^ step);
    if (threadIdx.x % warp == 0) terms[threadIdx.x / warp][at / columns][at % columns] = sum;
  }
  __syncthreads();
  const int i = threadIdx.x % columns;
  const int j = threadIdx.x / columns;
  if (j >= width) return;
  N sum = 0;
  for (int w = 0; w < warps; ++w) sum += terms[w][j][i];
  p.finish(left + i, j, sum);
}

// Any triangle as a lower one, whose entries lie `down` and `across` apart.
template <class N>
struct Lower {
  const N* data;
  Index down;
  Index across;
  int order;
  bool unit;
  bool conjugated;
  bool reversed;  // so are the vectors' entries

  __device__ N operator()(int i, int j) const {
    if (i >= order || j > i || (j == i && unit)) return N(i == j);
    const N entry = data[i * down + j * across];
    return conjugated ? conjugate(entry) : entry;
  }
};

// trsv, for one column in each block, by bands of 32 rows. A thread has one entry of each of the
// band's squares in its registers. It loads those of the next band while one warp solves for this.
template <class N, int Bands>
__global__ void __launch_bounds__(warp* warp) substitute(Lower<N> l, View<N> b) {
  __shared__ N x[Bands * warp];
  __shared__ N terms[warp][warp + 1];
  __shared__ N square[warp][warp + 1];  // on the diagonal
  const int lane = threadIdx.x % warp;
  const bool by_columns = l.down == 1 || l.down == -1;
  const int i = by_columns ? lane : threadIdx.x / warp;
  const int j = by_columns ? threadIdx.x / warp : lane;
  const auto in_b = [&](int k) -> N& { return b(l.reversed ? l.order - 1 - k : k, blockIdx.x); };
  if (threadIdx.x < Bands * warp) x[threadIdx.x] = threadIdx.x < l.order ? in_b(threadIdx.x) : N(0);

  N entries[Bands - 1];
  N on_diagonal = l(i, j);
#pragma unroll 1
  for (int band = 0; band * warp < l.order; ++band) {
    N term = 0;
#pragma unroll
    for (int k = 0; k < Bands - 1; ++k) {
      if (k < band) term += entries[k] * x[k * warp + j];
    }
    terms[i][j] = term;
    square[i][j] = on_diagonal;
    __syncthreads();
    const int next = (band + 1) * warp;
    on_diagonal = l(next + i, next + j);
    const N* const row = l.data + min(next + i, l.order - 1) * l.down + j * l.across;
#pragma unroll
    for (int k = 0; k < Bands - 1; ++k) {
      if (k > band || next >= l.order) continue;
      entries[k] = l.conjugated ? conjugate(row[k * warp * l.across]) : row[k * warp * l.across];
    }
    if (threadIdx.x < warp) {
      N sum = 0;
#pragma unroll 8
      for (int k = 0; k < warp; ++k) sum += terms[lane][k];
      const N reciprocal = N(1) / square[lane][lane];
      N value = band * warp + lane < l.order ? x[band * warp + lane] - sum : N(0);
#pragma unroll 8
      for (int k = 0; k < warp; ++k) {
        const N known = shuffle(value * reciprocal, k);
        if (lane > k) value -= square[lane][k] * known;
      }
      x[band * warp + lane] = value * reciprocal;
    }
    __syncthreads();
  }
  if (threadIdx.x < l.order) in_b(threadIdx.x) = x[threadIdx.x];
}

}  // namespace
}  // namespace gpu::few

template <Scalar T>
void FewColumnKernels<T>::multiply(T alpha, Op op, Matrix<T> a, Matrix<T> b, T beta, Matrix<T> c,
                                   Stream& stream) {
  namespace few = gpu::few;
  using N = gpu::Number<T>;
  const few::Product<N> product{N(alpha), gpu::view(a), gpu::view(b), N(beta), gpu::view(c)};
  const Index share = op == Op::plain ? few::rows_of_lane<N> * gpu::warp : few::columns_of_block<N>;
  const auto kernel = op == Op::plain ? few::multiply_plain<N> : few::multiply_adjoint<N>;
  kernel<<<ceil_div(c.rows(), share), few::warps * gpu::warp, 0, cuda::native(stream)>>>(product);
  cuda::check_launch("multiplying matrices");
}

template <Scalar T>
void FewColumnKernels<T>::solve(Part part, Op op, Matrix<T> a, Matrix<T> b, Stream& stream) {
  using N = gpu::Number<T>;
  LADLE_ASSERT(a.rows() <= largest_order);
  const gpu::View<N> all = gpu::view(a);
  const bool reversed = !runs_forward(Side::left, part, op);
  const Index direction = reversed ? -1 : 1;
  gpu::few::Lower<N> l{all.data + (reversed ? (all.rows - 1) * (all.stride + 1) : 0),
                       direction,
                       direction * all.stride,
                       all.rows,
                       part == Part::unit_lower,
                       op == Op::adjoint,
                       reversed};
  if (op == Op::adjoint) std::swap(l.down, l.across);
  gpu::few::substitute<N, largest_order / gpu::warp>
      <<<b.columns(), gpu::warp * gpu::warp, 0, cuda::native(stream)>>>(l, gpu::view(b));
  cuda::check_launch("solving with a triangle");
}

#define LADLE_INSTANTIATE(T) template struct FewColumnKernels<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
