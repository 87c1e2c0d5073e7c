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
__global__ void __launch_bounds__(warps* warp, 1) multiply_adjoint(Product<N> p) {
  constexpr int columns = columns_of_block<N>;
  constexpr int in_flight = sizeof(N) > sizeof(double) ? 1 : 16 / sizeof(N);
  __shared__ N terms[warps][width][columns];
  const int left = blockIdx.x * columns;
  N sums[columns][width] = {};
#pragma unroll 1
  for (int top = threadIdx.x; top < p.a.rows; top += in_flight * warps * warp) {
    // All loads come first, since few threads must cover the memory's latency.
    N entries[in_flight][columns];
    N factors[in_flight][width];
#pragma unroll
    for (int step = 0; step < in_flight; ++step) {
      const int k = top + step * warps * warp;
      for (int i = 0; i < columns; ++i) {
        entries[step][i] = k < p.a.rows ? p.a(k, min(left + i, p.a.columns - 1)) : N(0);
      }
      for (int j = 0; j < width; ++j) factors[step][j] = k < p.a.rows ? p.in_b(k, j) : N(0);
    }
#pragma unroll
    for (int step = 0; step < in_flight; ++step) {
      for (int i = 0; i < columns; ++i) {
        for (int j = 0; j < width; ++j)
          sums[i][j] += conjugate(entries[step][i]) * factors[step][j];
      }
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

  // Rows and columns past the last repeat it.
  __device__ const N* at(int i, int j) const {
    return data + min(i, order - 1) * down + min(j, order - 1) * across;
  }
  __device__ N as_used(N stored) const { return conjugated ? conjugate(stored) : stored; }
  __device__ N as_used(N stored, int i, int j) const {
    return i >= order || j > i || (j == i && unit) ? N(i == j) : as_used(stored);
  }
};

// x = L^-1 (x - the sum of the terms), for a square on the diagonal. A lane has one row.
template <class N>
__device__ N solve_square(const N* row, const N* terms, N x) {
  const int lane = threadIdx.x % warp;
  N sums[4] = {};
#pragma unroll
  for (int k = 0; k < warp; ++k) sums[k % 4] += terms[k];
  const N reciprocal = N(1) / row[lane];
  x = (x - ((sums[0] + sums[1]) + (sums[2] + sums[3]))) * reciprocal;
  // Each step is one shuffle and one multiplication, with no branch.
#pragma unroll
  for (int k = 0; k < warp - 1; ++k) {
    const N factor = row[k] * (k == lane ? N(0) : reciprocal);
    x -= factor * shuffle(x, k);
  }
  return x;
}

// trsv, for one column in each block, by bands of 32 rows. The last warp solves for a band. The
// others meanwhile load the next into their registers, two entries of each square to a thread.
template <class N, int Bands>
__global__ void __launch_bounds__((warps + 1) * warp, 1) substitute(Lower<N> l, View<N> b) {
  constexpr int share = warp / warps;
  constexpr int group = 4;  // of squares, that one branch skips
  __shared__ N x[Bands * warp];
  __shared__ N terms[warp][warp + 1];
  __shared__ N square[warp][warp + 1];  // on the diagonal
  const int lane = threadIdx.x % warp;
  const bool solves = threadIdx.x >= warps * warp;
  const bool by_columns = l.down == 1 || l.down == -1;
  const auto row = [&](int s) -> int { return by_columns ? lane : threadIdx.x / warp + s * warps; };
  const auto column = [&](int s) -> int {
    return by_columns ? threadIdx.x / warp + s * warps : lane;
  };
  const auto in_b = [&](int k) -> N& { return b(l.reversed ? l.order - 1 - k : k, blockIdx.x); };
  for (int k = threadIdx.x; k < Bands * warp; k += blockDim.x) x[k] = k < l.order ? in_b(k) : N(0);

  N entries[share][Bands] = {};
  N on_diagonal[share] = {};
  const auto load = [&](int band) {
#pragma unroll
    for (int s = 0; s < share; ++s) {
      on_diagonal[s] = *l.at(band * warp + row(s), band * warp + column(s));
      const N* entry = l.at(band * warp + row(s), column(s));
#pragma unroll
      for (int k = 0; k < Bands - 1; ++k, entry += warp * l.across) {
        if (k % group == 0 && k >= band) break;
        if (k < band) entries[s][k] = *entry;
      }
    }
  };
  if (!solves) load(0);
#pragma unroll 1
  for (int band = 0; band * warp < l.order; ++band) {
    const int top = band * warp;
#pragma unroll
    for (int s = 0; s < share; ++s) {
      if (solves) break;
      N term = 0;
#pragma unroll
      for (int k = 0; k < Bands - 1; ++k) {
        if (k % group == 0 && k >= band) break;
        if (k < band) term += l.as_used(entries[s][k]) * x[k * warp + column(s)];
      }
      terms[row(s)][column(s)] = top + row(s) < l.order ? term : N(0);
      square[row(s)][column(s)] = l.as_used(on_diagonal[s], top + row(s), top + column(s));
    }
    __syncthreads();
    if (solves) {
      x[top + lane] = solve_square(square[lane], terms[lane], x[top + lane]);
    } else if (top + warp < l.order) {
      load(band + 1);
    }
    __syncthreads();
  }
  for (int k = threadIdx.x; k < l.order; k += blockDim.x) in_b(k) = x[k];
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
      <<<b.columns(), (gpu::few::warps + 1) * gpu::warp, 0, cuda::native(stream)>>>(l,
                                                                                    gpu::view(b));
  cuda::check_launch("solving with a triangle");
}

#define LADLE_INSTANTIATE(T) template struct FewColumnKernels<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
