#include "solvers/batch/cuda/stages.hpp"

#include <algorithm>
#include <bit>

#include "framework/device/cuda/cuda.hpp"
#include "solvers/batch/cuda/teams.cuh"
#include "solvers/batch/system.hpp"

namespace ladle::solvers::batch {
namespace {

// What each system keeps from one kernel to the next.
template <class N>
struct Kept {
  static constexpr Bytes header = round_up(size_of<Standing>, Work<N>::line);

  __host__ __device__ static Bytes bytes(int n) { return header + Work<N>::bytes(n, true); }

  __device__ Kept(std::byte* all, int n)
      : standing(reinterpret_cast<Standing*>(all + blockIdx.x * bytes(n))),
        work(all + blockIdx.x * bytes(n) + header, n, true) {}

  Standing* standing;
  Work<N> work;
};

enum class Stage { prepare, factor, conclude };

template <Stage stage, class N>
__global__ void __launch_bounds__(largest_team)
    run_stage(const __grid_constant__ Parameters parameters,
              const __grid_constant__ Systems systems, std::byte* temporary, Factorization kind,
              Interval panel) {
  const Kept<N> kept(temporary, parameters.n);
  Standing standing;
  standing.kind = kind;
  if (stage != Stage::prepare || kind != parameters.factorization) standing = *kept.standing;
  if (standing.done) return;
  const WholeBlock team;
  System<WholeBlock, N> system(team, kept.work, parameters, systems, blockIdx.x, standing);
  if constexpr (stage == Stage::prepare) system.prepare();
  if constexpr (stage == Stage::factor) system.factor(panel);
  if constexpr (stage == Stage::conclude) system.conclude();
  once(team, [&] { *kept.standing = standing; });
}

// In apply_panel each warp has a strip of columns to itself, and a lane for each row of the panel.
static_assert(panel_width == warp);
constexpr int strips_in_block = 4;
template <class N>
constexpr int strip_width = sizeof(N) > 8 ? 4 : 8;

// The row that holds, before the panel's swaps, what `row` holds after them.
__device__ int source_of(int row, int own_pivot, Interval panel) {
  for (int k = panel.end - 1; k >= panel.begin; --k) {
    const int pivot = __shfl_sync(whole_warp, own_pivot, k - panel.begin);
    row = row == k ? pivot : row == pivot ? k : row;
  }
  return row;
}

// laswp. Each lane is left with its row of the panel, and has yet to store it.
template <class N, int width>
__device__ void swap_rows(const Work<N>& work, Interval panel, Interval strip, N (&own)[width]) {
  const Square<N> f = work.factors;
  const int row = min(panel.begin + static_cast<int>(threadIdx.x), panel.end - 1);
  const int pivot = work.pivots[row];
  const int row_source = source_of(row, pivot, panel);
  const int pivot_source = source_of(pivot, pivot, panel);
  N displaced[width];
#pragma unroll
  for (int j = 0; j < width; ++j) {
    const int column = min(strip.begin + j, strip.end - 1);
    own[j] = f(row_source, column);
    displaced[j] = f(pivot_source, column);
  }
  __syncwarp();
#pragma unroll
  for (int j = 0; j < width; ++j) {
    if (pivot >= panel.end && j < strip.size()) f(pivot, strip.begin + j) = displaced[j];
  }
}

// trsm: U12 = L11^-1 A12
template <class N, int width>
__device__ void solve_for_u(Square<N> f, Interval panel, N (&own)[width]) {
  const int lane = threadIdx.x;
#pragma unroll 8
  for (int k = 0; k < panel_width; ++k) {
    const N l = f(panel.begin + lane, panel.begin + k);
#pragma unroll
    for (int j = 0; j < width; ++j) {
      const N known = from_lane(own[j], k);
      if (lane > k) own[j] = own[j] - l * known;
    }
  }
}

// gemm: A22 -= L21 U12
template <class N, int width>
__device__ void subtract_product(const Work<N>& work, Interval panel, Interval strip,
                                 const N (&u)[panel_width][width]) {
  constexpr int height = 4;  // rows for each lane
  const Square<N> f = work.factors;
#pragma unroll 1
  for (int top = panel.end + threadIdx.x; top < work.n; top += height * warp) {
    int rows[height];
    N tile[height][width];
#pragma unroll
    for (int r = 0; r < height; ++r) {
      rows[r] = min(top + r * warp, work.n - 1);
#pragma unroll
      for (int j = 0; j < width; ++j) {
        const bool own = top + r * warp < work.n && j < strip.size();
        tile[r][j] = own ? f(rows[r], strip.begin + j) : number<N>(0);
      }
    }
#pragma unroll 4
    for (int k = 0; k < panel_width; ++k) {
#pragma unroll
      for (int r = 0; r < height; ++r) {
        const N l = f(rows[r], panel.begin + k);
#pragma unroll
        for (int j = 0; j < width; ++j) tile[r][j] = tile[r][j] - l * u[k][j];
      }
    }
#pragma unroll
    for (int r = 0; r < height; ++r) {
#pragma unroll
      for (int j = 0; j < width; ++j) {
        if (top + r * warp < work.n && j < strip.size()) f(rows[r], strip.begin + j) = tile[r][j];
      }
    }
  }
}

// Gives the other columns the steps of a factored panel. A library would pick its kernels by the
// number of systems, and so the results would depend on the budget.
template <class N>
__global__ void __launch_bounds__(strips_in_block* warp, 3)
    apply_panel(std::byte* temporary, int n, Interval panel) {
  constexpr int width = strip_width<N>;
  __shared__ __align__(16) N u[strips_in_block][panel_width][width];
  const Kept<N> kept(temporary, n);
  const Interval strip = up_to((blockIdx.y * strips_in_block + threadIdx.y) * width, width, n);
  const bool in_panel = strip.begin >= panel.begin && strip.begin < panel.end;
  if (strip.begin >= n || in_panel || kept.standing->done || kept.standing->info != solved) return;

  const int lane = threadIdx.x;
  const bool on_right = strip.begin >= panel.end;
  N own[width];
  swap_rows(kept.work, panel, strip, own);
  if (on_right) solve_for_u(kept.work.factors, panel, own);
#pragma unroll
  for (int j = 0; j < width; ++j) {
    u[threadIdx.y][lane][j] = own[j];
    if (lane < panel.size() && j < strip.size())
      kept.work.factors(panel.begin + lane, strip.begin + j) = own[j];
  }
  __syncwarp();
  if (on_right) subtract_product(kept.work, panel, strip, u[threadIdx.y]);
}

template <class N>
class StagedKernels : public Kernels {
 public:
  explicit StagedKernels(const Parameters& parameters) : parameters_(parameters) {}

  bool blocked() const override { return true; }

  Bytes temporary_bytes(Index count) const override {
    return checked_multiply(count, Kept<N>::bytes(parameters_.n));
  }

  // Systems that are done sit out the later attempts.
  void solve(const Systems& systems, DeviceBytes temporary, Stream& stream) const override {
    LADLE_ASSERT(temporary.size() >= temporary_bytes(systems.count));
    if (systems.count == 0) return;
    load_kernels();
    for (Factorization kind = parameters_.factorization;; kind = after(kind)) {
      attempt(kind, systems, temporary.data(), cuda::native(stream));
      if (!parameters_.fall_back || kind == Factorization::qr) return;
    }
  }

 private:
  // A kernel that is loaded at its first launch holds up all streams, and so the reading, until the
  // work queued before it is done.
  static void load_kernels() {
    const auto load = [](auto kernel) {
      cudaFuncAttributes attributes{};
      cuda::check(cudaFuncGetAttributes(&attributes, kernel), "loading a batch's kernels");
    };
    load(run_stage<Stage::factor, N>);
    load(apply_panel<N>);
    load(run_stage<Stage::conclude, N>);
  }

  void attempt(Factorization kind, const Systems& systems, std::byte* temporary,
               cudaStream_t queue) const {
    const int n = parameters_.n;
    const int count = checked_int(systems.count);
    const unsigned threads = std::clamp<unsigned>(std::bit_ceil<unsigned>(n), warp, largest_team);
    const auto launch = [&](auto kernel, Interval panel) {
      kernel<<<count, threads, 0, queue>>>(parameters_, systems, temporary, kind, panel);
      cuda::check_launch("solving a batch");
    };
    const dim3 strips(count, ceil_div(n, strips_in_block * strip_width<N>));
    const int width = kind == Factorization::qr ? n : panel_width;

    launch(run_stage<Stage::prepare, N>, {});
    for (int first = 0; first < n; first += width) {
      const Interval panel = up_to(first, width, n);
      launch(run_stage<Stage::factor, N>, panel);
      if (width >= n) break;
      apply_panel<N><<<strips, dim3(warp, strips_in_block), 0, queue>>>(temporary, n, panel);
      cuda::check_launch("applying the panels of a batch");
    }
    launch(run_stage<Stage::conclude, N>, {});
  }

  Parameters parameters_;
};

}  // namespace

std::unique_ptr<Kernels> make_staged_kernels(const Parameters& parameters) {
  return dispatch(parameters.type, [&](auto zero) -> std::unique_ptr<Kernels> {
    return std::make_unique<StagedKernels<Number<decltype(zero)>>>(parameters);
  });
}

}  // namespace ladle::solvers::batch
