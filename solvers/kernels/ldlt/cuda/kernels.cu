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
constexpr Index narrowest_staged = 8;  // narrower strips lose more in launches than they gain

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

// Each pivot is a chain of dependent reads. If the strip is `Staged`, all but one of them are from
// shared memory.
template <class N, bool Staged>
__global__ void __launch_bounds__(most_threads<N>) factor_one_strip(Strip<N> strip) {
  extern __shared__ __align__(16) Index stage[];
  __shared__ Bid bids[2 * warp];
  const ThreadBlock team(bids);
  Index* const order = strip.order;
  if constexpr (Staged) {
    team.each(2 * strip.n, [&](int i) { stage[i] = order[i]; });
    strip.order = stage;
    strip.coefficients = reinterpret_cast<N*>(stage + 2 * strip.n);
    strip.candidates = strip.coefficients + widest_strip;
    strip.recent.data = strip.candidates + 2 * strip.n;
    strip.recent.stride = strip.n;
  }
  strip.factor(team);
  if constexpr (Staged) team.each(2 * strip.n, [&](int i) { order[i] = stage[i]; });
}

template <class N>
Bytes stage_bytes(Index order, Index columns) {
  return 2 * order * size_of<Index> + (widest_strip + (2 + columns) * order) * size_of<N>;
}

Bytes most_staged() {
  int device = 0;
  int bytes = 0;
  cuda::check(cudaGetDevice(&device), "asking for the GPU");
  cuda::check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
              "asking for the GPU's shared memory");
  return bytes - 2 * warp * size_of<Bid>;
}

__device__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

// A thread has a row. Each swap must wait for the one before, so 32 at a time are first brought
// into the cache.
template <class N>
__global__ void swap_in_rows(gpu::View<N> a, Entries<N> footer) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int lane = threadIdx.x % warp;
  for (int first = 0; first < a.columns; first += warp) {
    const int of_lane = first + lane < a.columns
                            ? static_cast<int>(real_of(footer(swap_distances, first + lane)))
                            : 0;
    const auto for_each_swap = [&](auto visit) {
      for (int k = 0; k < warp; ++k) {
        const int distance = __shfl_sync(gpu::whole_warp, of_lane, k);
        if (distance != 0 && i < a.rows) visit(a(i, first + k), a(i, first + k + distance));
      }
    };
    for_each_swap([](N& one, N& other) {
      prefetch(&one);
      prefetch(&other);
    });
    for_each_swap([](N& one, N& other) {
      const N displaced = one;
      one = other;
      other = displaced;
    });
  }
}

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
  Index strip_columns(Index order) const override {
    const Index fitting = (most_staged() - stage_bytes<N>(order, 0)) / (order * size_of<N>);
    return fitting < narrowest_staged ? widest_strip : std::min<Index>(fitting, widest_strip);
  }

  void factor_strip(const Elimination<T>& block, Index first, Stream& stream) const override {
    const Index threads = std::min<Index>(round_up(block.a.rows(), warp), most_threads<N>);
    const Bytes stage = stage_bytes<N>(block.a.rows(), block.w.columns());
    const Strip<N> strip(block, first);
    if (const Bytes most = most_staged(); stage <= most) {
      cuda::check(
          cudaFuncSetAttribute(factor_one_strip<N, true>,
                               cudaFuncAttributeMaxDynamicSharedMemorySize, checked_int(most)),
          "reserving shared memory");
      factor_one_strip<N, true><<<1, threads, stage, cuda::native(stream)>>>(strip);
    } else {
      factor_one_strip<N, false><<<1, threads, 0, cuda::native(stream)>>>(strip);
    }
    cuda::check_launch("factoring a diagonal block");
  }

  void swap_columns(Matrix<T> a, Matrix<T> footer, Stream& stream) const override {
    constexpr int threads = 512;
    if (a.empty()) return;
    swap_in_rows<<<ceil_div(a.rows(), threads), threads, 0, cuda::native(stream)>>>(
        gpu::view(a), Entries<N>(footer));
    cuda::check_launch("swapping columns");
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
  static const OnGpu<T> kernels{};
  return kernels;
}

#define LADLE_INSTANTIATE(T) template const Kernels<T>& cuda_kernels()
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers::ldlt
