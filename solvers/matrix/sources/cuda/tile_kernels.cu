// A lane has a row of the kernel's matrix, and takes a few columns at a time: their points are the
// same for all its warp, and their chains of square roots and exponentials overlap.

#include "framework/device/cuda/cuda.hpp"
#include "solvers/matrix/sources/tile_steps.hpp"

namespace ladle::solvers {
namespace {

constexpr int lanes = 32;
constexpr int warps = 8;                              // of a thread block
constexpr int group = 4;                              // columns that a lane takes at once
constexpr int evaluated_columns = 8 * group * warps;  // by one thread block

// Thread blocks cover a matrix's rows first. Their number is one-dimensional, as only that is wide.
struct Cover {
  Cover(Index rows, Index columns, int block_columns)
      : down(checked_int(ceil_div(rows, lanes))),
        blocks(checked_int(down * ceil_div(columns, block_columns))) {}

  __device__ Index row() const { return Index{blockIdx.x % down} * lanes + threadIdx.x; }
  __device__ Index across() const { return blockIdx.x / down; }

  unsigned down;
  unsigned blocks;
};

// A block's square of entries keeps a transposed read within few cache lines.
template <class Step>
__global__ void each_entry(Cover cover, Index rows, Index columns,
                           const __grid_constant__ Step step) {
  const Index i = cover.row();
  if (i >= rows) return;
  for (int turn = 0; turn < group; ++turn) {
    const Index j = (cover.across() * group + turn) * warps + threadIdx.y;
    if (j < columns) step(i, j);
  }
}

struct GpuLoop {
  template <class Step>
  static void run(Index rows, Index columns, const Step& step, Stream& stream) {
    const Cover cover(rows, columns, group * warps);
    each_entry<<<cover.blocks, dim3(lanes, warps), 0, cuda::native(stream)>>>(cover, rows, columns,
                                                                              step);
    cuda::check_launch("changing a tile");
  }
};

// A KernelBlock as device code sees it.
struct Pairs {
  explicit Pairs(const KernelBlock<Space::device>& k)
      : radial(k.radial),
        scale(k.scale),
        row_points(k.rows.data()),
        column_points(k.columns.data()),
        inverse_lengths(k.inverse_lengths.data()),
        row_stride(k.rows.stride()),
        column_stride(k.columns.stride()),
        rows(k.rows.rows()),
        columns(checked_int(k.columns.rows())),
        axes(checked_int(k.rows.columns())) {}

  // Calls visit(column, phi) for `Count` columns of row i.
  template <class R, int Count, class Visit>
  __device__ __forceinline__ void visit_group(Index i, int j, Visit& visit) const {
    double values[Count] = {};
    const double* point = row_points + i;
    const double* others = column_points + j;
#pragma unroll 1
    for (int axis = 0; axis < axes; ++axis, point += row_stride, others += column_stride) {
      const double own = __ldg(point);
      const double inverse_length = __ldg(inverse_lengths + axis);
#pragma unroll
      for (int c = 0; c < Count; ++c) {
        const double difference = (own - __ldg(others + c)) * inverse_length;
        values[c] += difference * difference;
      }
    }
    apply_radial<R>(radial, values);
#pragma unroll
    for (int c = 0; c < Count; ++c) visit(j + c, values[c]);
  }

  // For this warp's share of the columns from `first` up to `end`.
  template <class R, class Visit>
  __device__ __forceinline__ void visit_row(Index i, int first, int end, Visit visit) const {
    int j = first + static_cast<int>(threadIdx.y) * group;
    for (; j + group <= end; j += group * warps) visit_group<R, group>(i, j, visit);
    for (; j < end; ++j) visit_group<R, 1>(i, j, visit);
  }

  Radial radial;
  double scale;
  const double* row_points;
  const double* column_points;
  const double* inverse_lengths;
  Index row_stride;
  Index column_stride;
  Index rows;
  int columns;
  int axes;
};

template <class R>
__global__ void __launch_bounds__(lanes* warps)
    evaluate_pairs(Pairs k, Cover cover, bool add, steps::Parts<R> a) {
  const Index i = cover.row();
  if (i >= k.rows) return;
  const int first = static_cast<int>(cover.across()) * evaluated_columns;
  k.visit_row<R>(i, first, min(first + evaluated_columns, k.columns), [&](int j, double phi) {
    R* const entry = a(i, j);
    entry[0] = (add ? entry[0] : 0) + static_cast<R>(k.scale * phi);
    if (a.count == 2 && !add) entry[1] = 0;
  });
}

// The warps share out the columns, and add up their sums in a fixed order.
template <class R, int Most>
__global__ void __launch_bounds__(lanes* warps)
    multiply_pairs(Pairs k, int vectors, steps::Parts<R> x, steps::Parts<R> y, double* norms) {
  __shared__ double shares[Most + 1][warps][lanes];
  const Index i = Index{blockIdx.x} * lanes + threadIdx.x;
  double sums[Most + 1] = {};  // and last the norm
  if (i < k.rows) {
    k.visit_row<R>(i, 0, k.columns, [&](int j, double phi) {
      const R* const weights = x(0, j);
#pragma unroll
      for (int v = 0; v < Most; ++v) {
        if (v < vectors) sums[v] += phi * __ldg(weights + v);
      }
      sums[Most] += fabs(phi);
    });
  }
#pragma unroll
  for (int v = 0; v <= Most; ++v) shares[v][threadIdx.y][threadIdx.x] = sums[v];
  __syncthreads();
  if (i >= k.rows) return;
  for (int v = static_cast<int>(threadIdx.y); v <= Most; v += warps) {
    double sum = 0;
    for (int warp = 0; warp < warps; ++warp) sum += shares[v][warp][threadIdx.x];
    if (v < vectors) y(0, i)[v] += static_cast<R>(k.scale * sum);
    if (v == Most) norms[i] += fabs(k.scale) * sum;
  }
}

template <Scalar T>
class CudaTileKernels final : public steps::EntrywiseKernels<T, GpuLoop> {
 public:
  void evaluate(const KernelBlock<Space::device>& k, bool add, Matrix<T> a,
                Stream& stream) const override {
    if (a.empty()) return;
    const Cover cover(a.rows(), a.columns(), evaluated_columns);
    evaluate_pairs<<<cover.blocks, dim3(lanes, warps), 0, cuda::native(stream)>>>(
        Pairs(k), cover, add, steps::parts_of(a));
    cuda::check_launch("evaluating a kernel");
  }

  void add_product(const KernelBlock<Space::device>& k, Matrix<T> x, Matrix<T> y,
                   DeviceSpan<double> norms, Stream& stream) const override {
    if (x.empty() || y.empty()) return;
    const int vectors = checked_int(x.rows()) * (is_complex<T> ? 2 : 1);
    LADLE_ASSERT(vectors <= most_fused_vectors);
    const auto kernel =
        vectors <= 4 ? multiply_pairs<Real<T>, 4> : multiply_pairs<Real<T>, most_fused_vectors>;
    kernel<<<checked_int(ceil_div(y.columns(), lanes)), dim3(lanes, warps), 0,
             cuda::native(stream)>>>(Pairs(k), vectors, steps::parts_of(x), steps::parts_of(y),
                                     norms.data());
    cuda::check_launch("multiplying by a kernel");
  }
};

}  // namespace

template <Scalar T>
const TileKernels<T>& cuda_tile_kernels() {
  static const CudaTileKernels<T> kernels{};
  return kernels;
}

#define LADLE_INSTANTIATE(T) template const TileKernels<T>& cuda_tile_kernels()
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
