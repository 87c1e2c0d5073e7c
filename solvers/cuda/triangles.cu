#include "framework/device/cuda/cuda.hpp"
#include "solvers/cuda/launches.hpp"
#include "solvers/cuda/numbers.cuh"

namespace ladle::solvers {
namespace gpu {
namespace {

constexpr int warps_per_block = 8;
constexpr int entries_per_lane = small_triangle / warp;

// Forward substitution. Each warp holds one vector in its registers: a column of B, or with
// `by_rows` the conjugate of a row, since X L^H = B is L X^H = B^H.
template <class N>
__global__ void __launch_bounds__(warps_per_block* warp)
    substitute(View<N> l, View<N> b, bool unit, bool by_rows) {
  const int vector = blockIdx.x * warps_per_block + threadIdx.x / warp;
  const int lane = threadIdx.x % warp;
  const int n = l.rows;
  if (vector >= (by_rows ? b.rows : b.columns)) return;

  N x[entries_per_lane];
#pragma unroll
  for (int k = 0; k < entries_per_lane; ++k) {
    const int i = k * warp + lane;
    x[k] = i >= n ? N(0) : by_rows ? conjugate(b(vector, i)) : b(i, vector);
  }
#pragma unroll
  for (int k = 0; k < entries_per_lane; ++k) {
    const int first = k * warp;
    if (first >= n) break;
    const int mine = first + lane;
    const N reciprocal = unit || mine >= n ? N(1) : N(1) / l(mine, mine);
    // Out of range, loads are clamped and not skipped, so that many can be in flight.
    const auto entry = [&](int i, int j) { return l(min(i, n - 1), min(first + j, n - 1)); };
    // Complex numbers would not fit the registers.
    constexpr int batch = sizeof(N) > 8 ? warp / 2 : warp;
#pragma unroll 1
    for (int start = 0; start < warp; start += batch) {
      N row[batch];
#pragma unroll
      for (int j = 0; j < batch; ++j) row[j] = entry(mine, start + j);
#pragma unroll
      for (int j = 0; j < batch; ++j) {
        const N known = shuffle(x[k] * reciprocal, start + j);
        if (lane > start + j) x[k] -= row[j] * known;
      }
    }
    x[k] *= reciprocal;
    if (mine < n) (by_rows ? b(vector, mine) : b(mine, vector)) = by_rows ? conjugate(x[k]) : x[k];
#pragma unroll
    for (int later = k + 1; later < entries_per_lane; ++later) {
      if (later * warp >= n) break;
#pragma unroll 16
      for (int j = 0; j < warp; ++j) x[later] -= entry(later * warp + lane, j) * shuffle(x[k], j);
    }
  }
}

}  // namespace
}  // namespace gpu

template <Scalar T>
void solve_small_triangle(Side side, Part part, Matrix<T> l, Matrix<T> b, Stream& stream) {
  LADLE_ASSERT(l.rows() <= small_triangle && part != Part::upper);
  const Index vectors = side == Side::left ? b.columns() : b.rows();
  gpu::substitute<<<ceil_div(vectors, gpu::warps_per_block), gpu::warps_per_block * gpu::warp, 0,
                    cuda::native(stream)>>>(gpu::view(l), gpu::view(b), part == Part::unit_lower,
                                            side == Side::right);
  cuda::check_launch("solving with a triangle");
}

#define LADLE_INSTANTIATE(T) \
  template void solve_small_triangle(Side, Part, Matrix<T>, Matrix<T>, Stream&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
