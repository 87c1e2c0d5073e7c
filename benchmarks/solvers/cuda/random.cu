#include "benchmarks/solvers/cuda/random.hpp"
#include "framework/device/cuda/cuda.hpp"
#include "solvers/kernels/cuda/numbers.cuh"

namespace ladle::solvers {
namespace {

constexpr int fill_threads = 256;

template <class N>
__device__ N random_entry(std::uint64_t row, std::uint64_t column) {
  std::uint64_t bits = row << 32 | column;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15 + 1;
  const double re = static_cast<std::int32_t>(bits >> 32) * 0x1p-31;
  if constexpr (std::is_floating_point_v<N>) {
    return re;
  } else {
    return N(re, static_cast<std::int32_t>(bits) * 0x1p-31);
  }
}

template <class N>
__global__ void fill(gpu::View<N> to, Index first_row, Index first_column, double diagonal) {
  const Index j = first_column + blockIdx.x;
  for (int row = threadIdx.x; row < to.rows; row += fill_threads) {
    const Index i = first_row + row;
    to(row, blockIdx.x) = diagonal == 0 || i > j ? random_entry<N>(i, j)
                          : i < j                ? gpu::conjugate(random_entry<N>(j, i))
                                                 : N(diagonal);
  }
}

}  // namespace

template <Scalar T>
void fill_random(Matrix<T> to, Index first_row, Index first_column, Index n, bool definite,
                 Stream& stream) {
  // By the semicircle law, the other entries' eigenvalues reach 1.155 of this root.
  const double diagonal = 2 + 1.2 * std::sqrt((is_complex<T> ? 2.0 : 1.0) * n);
  fill<<<to.columns(), fill_threads, 0, cuda::native(stream)>>>(
      gpu::view(to), first_row, first_column, definite ? diagonal : 0);
  cuda::check_launch("making a matrix");
}

#define LADLE_INSTANTIATE(T) \
  template void fill_random(Matrix<T>, Index, Index, Index, bool, Stream&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
