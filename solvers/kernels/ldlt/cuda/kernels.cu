#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>

#include "framework/device/cuda/cuda.hpp"
#include "solvers/kernels/cuda/numbers.cuh"
#include "solvers/kernels/ldlt/strip.hpp"

namespace ladle::solvers::ldlt {
namespace {

using gpu::warp;

template <class N>
constexpr int most_threads = sizeof(N) > sizeof(double) ? 512 : 1024;
constexpr Bytes most_staged = 47 * KiB;

class ThreadBlock {
 public:
  // `bids` has two for each lane.
  __device__ explicit ThreadBlock(Bid* bids) : bids_(bids) {}

  template <class Body>
  __device__ void each(int count, Body body) const {
    for (int i = threadIdx.x; i < count; i += blockDim.x) body(i);
    __syncthreads();
  }

  // Rounds take turns at the two halves of `bids`, so that one barrier is enough.
  template <class Offer>
  __device__ Bid highest(int count, Offer bid) const {
    const unsigned lane = threadIdx.x % warp;
    Bid* const of_warps = bids_ + rounds_++ % 2 * warp;
    Bid best = 0;
    for (int i = threadIdx.x; i < count; i += blockDim.x) best = max(best, bid(i));
    best = highest_in_warp(best);
    if (lane == 0) of_warps[threadIdx.x / warp] = best;
    __syncthreads();
    return highest_in_warp(lane < blockDim.x / warp ? of_warps[lane] : 0);
  }

 private:
  __device__ static Bid highest_in_warp(Bid bid) {
#if __CUDA_ARCH__ >= 800
    const unsigned size = __reduce_max_sync(gpu::whole_warp, static_cast<unsigned>(bid >> 32));
    const unsigned row = bid >> 32 == size ? static_cast<unsigned>(bid) : 0;
    return Bid{size} << 32 | __reduce_max_sync(gpu::whole_warp, row);
#else
    for (int distance = warp / 2; distance > 0; distance /= 2) {
      bid = max(bid, __shfl_xor_sync(gpu::whole_warp, bid, distance));
    }
    return bid;
#endif
  }

  Bid* bids_;
  mutable unsigned rounds_ = 0;
};

// Each pivot is a chain of dependent reads of the order and the candidates. If they are `staged`,
// those lie in shared memory.
template <class N>
__global__ void __launch_bounds__(most_threads<N>) factor_one_strip(Strip<N> strip, bool staged) {
  extern __shared__ __align__(16) Index stage[];
  __shared__ Bid bids[2 * warp];
  const ThreadBlock team(bids);
  Index* const order = strip.order;
  if (staged) {
    team.each(2 * strip.n, [&](int i) { stage[i] = order[i]; });
    strip.order = stage;
    strip.candidates = reinterpret_cast<N*>(stage + 2 * strip.n);
  }
  strip.factor(team);
  if (staged) team.each(2 * strip.n, [&](int i) { order[i] = stage[i]; });
}

template <class N>
struct SwapInRow {
  Entries<N> a;
  Entries<N> footer;
  int columns;

  __device__ void operator()(int i, int /*j*/) const {
    for (int j = 0; j < columns; ++j) {
      const int other = j + static_cast<int>(real_of(footer(swap_distances, j)));
      if (other == j) continue;
      const N displaced = a(i, j);
      a(i, j) = a(i, other);
      a(i, other) = displaced;
    }
  }
};

template <class Visit>
struct AtPosition {
  Index rows;
  Visit visit;

  __device__ void operator()(Index position) const { visit(position % rows, position / rows); }
};

template <Scalar T, class Visit>
void visit_entries(Matrix<T> a, Stream& stream, Visit visit) {
  if (a.empty()) return;
  thrust::for_each_n(thrust::cuda::par_nosync.on(cuda::native(stream)),
                     thrust::counting_iterator<Index>(0), a.rows() * a.columns(),
                     AtPosition<Visit>{a.rows(), visit});
}

template <Scalar T>
class OnGpu final : public Kernels<T> {
  using N = gpu::Number<T>;

 public:
  void factor_strip(const Elimination<T>& block, Index first, Stream& stream) const override {
    const Index threads = std::min<Index>(round_up(block.a.rows(), warp), most_threads<N>);
    const Bytes stage = 2 * block.a.rows() * (size_of<Index> + size_of<T>);
    const bool staged = stage <= most_staged;
    factor_one_strip<<<1, threads, staged ? stage : 0, cuda::native(stream)>>>(
        Strip<N>(block, first), staged);
    cuda::check_launch("factoring a diagonal block");
  }

  void swap_columns(Matrix<T> a, Matrix<T> footer, Stream& stream) const override {
    visit_entries(a.left(1), stream,
                  SwapInRow<N>{Entries<N>(a), Entries<N>(footer), checked_int(a.columns())});
  }

  void apply_d(ByD how, Matrix<T> footer, bool hermitian, Matrix<T> a, Matrix<T> b,
               Stream& stream) const override {
    visit_entries(a, stream,
                  ApplyD<N>{how, Entries<N>(footer), hermitian, Entries<N>(a), Entries<N>(b)});
  }

  void mirror(Matrix<T> a, bool hermitian, Stream& stream) const override {
    visit_entries(a, stream, Mirror<N>{Entries<N>(a), hermitian});
  }

  void conjugate(Matrix<T> a, Stream& stream) const override {
    if constexpr (is_complex<T>) visit_entries(a, stream, Conjugate<N>{Entries<N>(a)});
  }
};

}  // namespace

template <Scalar T>
const Kernels<T>& cuda_kernels() {
  static const OnGpu<T> kernels;
  return kernels;
}

#define LADLE_INSTANTIATE(T) template const Kernels<T>& cuda_kernels()
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers::ldlt
