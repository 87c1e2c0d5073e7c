#include "solvers/kernels/cuda/few_columns.hpp"
#include "solvers/kernels/cuda/launches.hpp"
#include "solvers/kernels/cuda/libraries.hpp"

namespace ladle::solvers {
namespace {

using cuda::native;

// herk is much slower than gemm, so a triangle is covered with squares down to this size.
constexpr Index smallest_square = 256;
constexpr Index widest_band = 1024;

cublasOperation_t blas(Op op) { return op == Op::plain ? CUBLAS_OP_N : CUBLAS_OP_C; }

template <Scalar T>
class CudaKernels final : public Kernels<T> {
  using Few = FewColumnKernels<T>;

 public:
  CudaKernels(Device& device, DeviceBytes workspace)
      : device_(device),
        splitter_(device),
        leaves_{{device.info(), size_of<T>, is_complex<T>}, workspace} {}

  Backend backend() const override { return Backend::cuda; }

  // cuBLAS is slow to load, and takes another sixth of a second for what its first product needs.
  void warm_up(Stream& stream) override {
    if (leaves_.stamps_used > 0) return;  // the workspace is taken, and the time is past
    const DeviceSpan<T> memory = leaves_.workspace.template as<T>();
    const auto order = std::min<Index>(64, static_cast<Index>(std::sqrt(memory.size() / 2)));
    const Matrix<T> both(memory, order, 2 * order);
    stream.zero(leaves_.workspace);
    multiply(1, Op::plain, both.left(order), Op::plain, both.left(order), 1, both.right_of(order),
             stream);
  }

  void multiply(T alpha, Op op_a, Matrix<T> a, Op op_b, Matrix<T> b, T beta, Matrix<T> c,
                Stream& stream) override {
    if (c.empty()) return;
    // cuBLAS is as fast with plain doubles, and faster with a few long rows.
    const bool by_library = op_a == Op::plain && (std::same_as<Real<T>, double> ||
                                                  a.columns() > std::max<Index>(a.rows(), 4096));
    if (op_b == Op::plain && Few::suit(a, b) && !by_library) {
      return Few::multiply(alpha, op_a, a, b, beta, c, stream);
    }
    const cuda::Cublas& api = cuda::Cublas::loaded();
    const auto gemm =
        routine_for<T>(api.cublasSgemm, api.cublasDgemm, api.cublasCgemm, api.cublasZgemm);
    // The library's complex types are more strictly aligned than std::complex.
    alignas(16) const T factors[] = {alpha, beta};
    cuda::check(
        gemm(cuda::cublas(device_, stream), blas(op_a), blas(op_b), checked_int(c.rows()),
             checked_int(c.columns()), checked_int(op_a == Op::plain ? a.columns() : a.rows()),
             native(&factors[0]), native(a.data()), checked_int(a.stride()), native(b.data()),
             checked_int(b.stride()), native(&factors[1]), native(c.data()),
             checked_int(c.stride())),
        "multiplying matrices");
  }

  void subtract_lower(Matrix<T> c, Matrix<T> a, Matrix<T> b, Stream& stream) override {
    const Index n = c.columns();
    // A small triangle leaves the GPU idle, so it costs less as part of the rows below.
    if (n <= 2 * widest_band) {
      for (Index band = 0; band < ceil_div(n, widest_band); ++band) {
        const Range columns = chunk_of(n, widest_band, band);
        multiply(-1, Op::plain, a.below(columns.begin), Op::adjoint, b.rows(columns), 1,
                 c.columns(columns).below(columns.begin), stream);
      }
      return;
    }
    subtract_squares(c.top(n), a, b, {.size = smallest_square, .step = smallest_square}, stream);
    for (Index size = smallest_square; size < n; size *= 2) {
      subtract_squares(c.top(n), a, b, {.size = size, .step = 2 * size, .drop = size}, stream);
    }
    multiply(-1, Op::plain, a.below(n), Op::adjoint, b, 1, c.below(n), stream);
  }

  split::Splitter& splitter() override { return splitter_; }

  void narrow(Matrix<Single<T>> to, Matrix<T> from, Stream& stream) override {
    if (!to.empty()) RowKernels<T>::narrow(to, from, stream);
  }

  void zero(Matrix<T> a, Stream& stream) override {
    if (a.empty()) return;
    cuda::check(cudaMemset2DAsync(a.data(), a.stride() * sizeof(T), 0, a.rows() * sizeof(T),
                                  a.columns(), native(stream)),
                "clearing memory");
  }

  void zero_below_diagonal(Matrix<T> a, Stream& stream) override {
    if (!a.empty()) EntryKernels<T>::zero_below_diagonal(a, stream);
  }

  void swap_rows(Matrix<T> a, Matrix<T> pivots, Op op, Stream& stream) override {
    if (!a.empty()) RowKernels<T>::swap(a, pivots, op, device_.info(), stream);
  }

  void gather_rows(Matrix<T> to, Matrix<T> from, DeviceSpan<Index> rows, Stream& stream) override {
    if (!to.empty()) EntryKernels<T>::gather_rows(to, from, rows, stream);
  }

  void scatter_rows(Matrix<T> to, Matrix<T> from, DeviceSpan<Index> rows, Stream& stream) override {
    if (!from.empty()) EntryKernels<T>::scatter_rows(to, from, rows, stream);
  }

  void measure(Matrix<T> a, Matrix<double> of_rows, Matrix<double> of_columns,
               Stream& stream) override {
    if (!a.empty()) RowKernels<T>::measure(a, of_rows, of_columns, stream);
  }

  Index leaf_width(Index rows) const override { return leaves_.shapes.width(rows); }
  Index leaf_multiprocessors(Index rows) const override {
    return leaves_.shapes.of(rows, leaf_width(rows), leaf_workspace(rows)).blocks;
  }

  void factor_lu(Matrix<T> leaf, Matrix<T> pivots, Stream& stream) override {
    leaves_.lu(leaf, pivots, stream);
  }
  Index small_triangle() const override { return largest_triangle<T>; }

  void factor_cholesky(Matrix<T> leaf, Stream& stream) override {
    TriangleKernels<T>::cholesky(leaf, stream);
  }
  void factor_qr(Matrix<T> leaf, Matrix<T> r, Matrix<T> s, Stream& stream) override {
    leaves_.qr(leaf, r, s, stream);
  }

 private:
  // Squares that lie `drop` below the diagonal, one every `step` columns. The last may be cut
  // short.
  struct Squares {
    Index size = 0;
    Index step = 0;
    Index drop = 0;
  };

  // C -= A B^H in those squares. They share a launch, since a small one leaves the GPU idle.
  void subtract_squares(Matrix<T> c, Matrix<T> a, Matrix<T> b, Squares squares, Stream& stream) {
    const auto [size, step, drop] = squares;
    const Index batch = c.rows() >= 2 * step ? c.rows() / step : 0;
    if (batch > 0) {
      const cuda::Cublas& api = cuda::Cublas::loaded();
      const auto gemms =
          routine_for<T>(api.cublasSgemmStridedBatched, api.cublasDgemmStridedBatched,
                         api.cublasCgemmStridedBatched, api.cublasZgemmStridedBatched);
      alignas(16) const T factors[] = {-1, 1};
      const int order = checked_int(size);
      cuda::check(gemms(cuda::cublas(device_, stream), CUBLAS_OP_N, CUBLAS_OP_C, order, order,
                        checked_int(a.columns()), native(&factors[0]), native(a.data() + drop),
                        checked_int(a.stride()), step, native(b.data()), checked_int(b.stride()),
                        step, native(&factors[1]), native(c.data() + drop), checked_int(c.stride()),
                        step * (c.stride() + 1), checked_int(batch)),
                  "updating a triangle");
    }
    for (Index left = batch * step; left + drop < c.rows(); left += step) {
      const Range rows{left + drop, std::min(left + drop + size, c.rows())};
      const Range columns{left, std::min(left + size, c.rows())};
      multiply(-1, Op::plain, a.rows(rows), Op::adjoint, b.rows(columns), 1, c.block(rows, columns),
               stream);
    }
  }

  static bool are_few(Side side, Matrix<T> b) {
    return side == Side::left && b.columns() <= Few::most_columns;
  }

  Index solved_at_once(Side side, Matrix<T> b) const override {
    return are_few(side, b) ? Few::largest_order : small_triangle();
  }

  void solve_small(Side side, Part part, Op op, Matrix<T> a, Matrix<T> b, Stream& stream) override {
    if (are_few(side, b)) return Few::solve(part, op, a, b, stream);
    TriangleKernels<T>::solve(side, part, op, a, b, stream);
  }

  Device& device_;
  split::CudaSplitter splitter_;
  LeafKernels<T> leaves_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Kernels<T>> make_cuda_kernels(Device& device, DeviceBytes workspace) {
  return std::make_unique<CudaKernels<T>>(device, workspace);
}

#define LADLE_INSTANTIATE(T) \
  template std::unique_ptr<Kernels<T>> make_cuda_kernels(Device&, DeviceBytes)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
