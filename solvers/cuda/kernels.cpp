#include "solvers/cuda/launches.hpp"
#include "solvers/cuda/libraries.hpp"

namespace ladle::solvers {
namespace {

using cuda::native;

constexpr Index few_rows = 2048;    // for more, cuBLAS solves from the right faster
constexpr Index small_gram = 2048;  // larger ones are split, since gemm is much faster than herk

cublasOperation_t blas(Op op) { return op == Op::plain ? CUBLAS_OP_N : CUBLAS_OP_C; }

template <Scalar T>
class CudaKernels final : public Kernels<T> {
 public:
  CudaKernels(Device& device, DeviceBytes workspace)
      : device_(device), leaves_{device.info(), workspace} {}

  void multiply(T alpha, Op op_a, Matrix<T> a, Op op_b, Matrix<T> b, T beta, Matrix<T> c,
                Stream& stream) override {
    if (c.empty()) return;
    constexpr auto gemm = routine_for<T>(cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm);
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

  void subtract_gram(Matrix<T> c, Matrix<T> a, Stream& stream) override {
    if (c.empty()) return;
    if (c.rows() > small_gram) {
      const Index half = round_up(c.rows() / 2, small_gram);
      multiply(-1, Op::plain, a.below(half), Op::adjoint, a.top(half), 1, c.left(half).below(half),
               stream);
      subtract_gram(c.left(half).top(half), a.top(half), stream);
      return subtract_gram(c.right_of(half).below(half), a.below(half), stream);
    }
    constexpr auto herk = routine_for<T>(cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk);
    const Real<T> alpha = -1;
    const Real<T> beta = 1;
    cuda::check(herk(cuda::cublas(device_, stream), CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                     checked_int(a.rows()), checked_int(a.columns()), &alpha, native(a.data()),
                     checked_int(a.stride()), &beta, native(c.data()), checked_int(c.stride())),
                "updating a triangle");
  }

  void solve(Side side, Part part, Op op, Matrix<T> a, Matrix<T> b, Stream& stream) override {
    if (b.empty()) return;
    const bool forward = part != Part::upper && (side == Side::left) == (op == Op::plain);
    if (forward && (side == Side::left || b.rows() <= few_rows))
      return substitute(side, part, a, b, stream);
    constexpr auto trsm = routine_for<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm);
    alignas(16) const T one = 1;
    cuda::check(
        trsm(cuda::cublas(device_, stream),
             side == Side::left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
             part == Part::upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER, blas(op),
             part == Part::unit_lower ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT,
             checked_int(b.rows()), checked_int(b.columns()), native(&one), native(a.data()),
             checked_int(a.stride()), native(b.data()), checked_int(b.stride())),
        "solving with a triangle");
  }

  void zero(Matrix<T> a, Stream& stream) override {
    if (a.empty()) return;
    cuda::check(cudaMemset2DAsync(a.data(), a.stride() * sizeof(T), 0, a.rows() * sizeof(T),
                                  a.columns(), native(stream)),
                "clearing memory");
  }

  void zero_below_diagonal(Matrix<T> a, Stream& stream) override {
    if (!a.empty()) RowKernels<T>::zero_below_diagonal(a, stream);
  }

  void swap_rows(Matrix<T> a, Matrix<T> pivots, Op op, Stream& stream) override {
    if (!a.empty()) RowKernels<T>::swap(a, pivots, op, device_.info(), stream);
  }

  void measure(Matrix<T> a, Matrix<double> of_rows, Matrix<double> of_columns,
               Stream& stream) override {
    if (!a.empty()) RowKernels<T>::measure(a, of_rows, of_columns, stream);
  }

  Index leaf_width(Index rows) const override { return leaves_.width(rows); }

  void factor_lu(Matrix<T> leaf, Matrix<T> pivots, Stream& stream) override {
    leaves_.lu(leaf, pivots, stream);
  }
  void factor_cholesky(Matrix<T> leaf, Stream& stream) override { leaves_.cholesky(leaf, stream); }
  void factor_qr(Matrix<T> leaf, Matrix<T> r, Matrix<T> s, Stream& stream) override {
    leaves_.qr(leaf, r, s, stream);
  }

 private:
  // Nearly all of this is gemm, and it takes few launches: while a trailing update fills the GPU,
  // each must wait its turn.
  void substitute(Side side, Part part, Matrix<T> l, Matrix<T> b, Stream& stream) {
    if (l.rows() <= small_triangle) return solve_small_triangle(side, part, l, b, stream);
    const Index half = round_up(l.rows() / 2, small_triangle);
    const Matrix<T> l21 = l.left(half).below(half);
    const Matrix<T> b1 = side == Side::left ? b.top(half) : b.left(half);
    const Matrix<T> b2 = side == Side::left ? b.below(half) : b.right_of(half);
    substitute(side, part, l.left(half).top(half), b1, stream);
    if (side == Side::left) {
      multiply(-1, Op::plain, l21, Op::plain, b1, 1, b2, stream);
    } else {
      multiply(-1, Op::plain, b1, Op::adjoint, l21, 1, b2, stream);
    }
    substitute(side, part, l.right_of(half).below(half), b2, stream);
  }

  Device& device_;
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
