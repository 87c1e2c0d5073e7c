#include "solvers/kernels/kernels.hpp"

#include <cblas.h>

#include <array>
#include <cmath>
#include <vector>

#include "solvers/kernels/cpu/launch.hpp"
#include "solvers/kernels/cpu/narrow_product.hpp"
#include "solvers/kernels/cpu/splitter.hpp"

namespace ladle::solvers {
namespace {

constexpr int leaf_columns = 32;
constexpr Index lower_band = 256;         // the columns of a triangle that one gemm covers
constexpr Index cost_of_streaming = 128;  // an element from main memory, in multiplications

CBLAS_TRANSPOSE blas(Op op) { return op == Op::plain ? CblasNoTrans : CblasConjTrans; }

// CBLAS takes complex factors by address.
template <Scalar T>
auto factor(const T& value) {
  if constexpr (is_complex<T>) {
    return &value;
  } else {
    return value;
  }
}

template <Scalar T>
double magnitude(T value) {
  if constexpr (is_complex<T>) {
    const double re = value.real();
    const double im = value.imag();
    const double square = re * re + im * im;
    return std::isnormal(square) || value == T{} ? std::sqrt(square) : std::hypot(re, im);
  } else {
    return std::abs(value);
  }
}

void add_to(HostMatrix<double> table, Index line, double sum, double squares, double largest) {
  table(line, sum_of_magnitudes) += sum;
  table(line, sum_of_squares) += squares;
  table(line, largest_magnitude) =
      std::isnan(sum) ? INFINITY : std::max(table(line, largest_magnitude), largest);
}

template <Scalar T>
void measure_columns(HostMatrix<T> a, HostMatrix<double> table) {
#pragma omp parallel for
  for (Index j = 0; j < a.columns(); ++j) {
    double sum = 0, squares = 0, largest = 0;
#pragma omp simd reduction(+ : sum, squares) reduction(max : largest)
    for (Index i = 0; i < a.rows(); ++i) {
      const double size = magnitude(a(i, j));
      sum += size;
      squares += size * size;
      largest = size > largest ? size : largest;
    }
    add_to(table, j, sum, squares, largest);
  }
}

template <Scalar T>
void measure_rows(HostMatrix<T> a, HostMatrix<double> table) {
  constexpr Index band = 512;
#pragma omp parallel for
  for (Index first = 0; first < a.rows(); first += band) {
    const Index count = std::min(band, a.rows() - first);
    std::array<double, band> sum{}, squares{}, largest{};
    for (Index j = 0; j < a.columns(); ++j) {
#pragma omp simd
      for (Index i = 0; i < count; ++i) {
        const double size = magnitude(a(first + i, j));
        sum[i] += size;
        squares[i] += size * size;
        largest[i] = size > largest[i] ? size : largest[i];
      }
    }
    for (Index i = 0; i < count; ++i) add_to(table, first + i, sum[i], squares[i], largest[i]);
  }
}

template <Scalar T>
void swap_rows_now(HostMatrix<T> a, HostMatrix<T> pivots, Op op) {
  const Index count = pivots.columns();
  std::vector<Index> partners(count);
  for (Index j = 0; j < count; ++j) partners[j] = j + static_cast<Index>(std::real(pivots(0, j)));
#pragma omp parallel for
  for (Index column = 0; column < a.columns(); ++column) {
    const Index next = std::min(column + 1, a.columns() - 1);
    for (Index step = 0; step < count; ++step) {
      const Index j = op == Op::plain ? step : count - 1 - step;
      __builtin_prefetch(&a(partners[j], next), 1);  // each row is a cache miss of its own
      std::swap(a(j, column), a(partners[j], column));
    }
  }
}

// Calls visit(entry of `dense`, entry of `spread`), for the `rows` of the latter.
template <Scalar T, class Visit>
void pair_rows(Matrix<T> dense, Matrix<T> spread, DeviceSpan<Index> rows, Stream& stream,
               Visit visit) {
  if (dense.empty()) return;
  launch(stream, dense, 64, [a = view(dense), b = view(spread), at = cpu::view(rows), visit] {
#pragma omp parallel for
    for (Index j = 0; j < a.columns(); ++j) {
      for (Index i = 0; i < a.rows(); ++i) visit(a(i, j), b(at[i], j));
    }
  });
}

// Turns what geqrt3 left in `v` and `t` into V, R and S.
template <Scalar T>
void unpack_reflectors(HostMatrix<T> v, HostMatrix<T> t, HostMatrix<T> r, HostMatrix<T> s) {
  const Index width = v.columns();
  for (Index j = 0; j < width; ++j) {
    // S cannot hold the identity, which LAPACK uses for a column that is finished already.
    // Reflect that one row instead.
    const bool identity = t(j, j) == T{0};
    s(j, j) = T{1} / conjugate(identity ? T{2} : t(j, j));
    for (Index c = j; c < width; ++c) {
      r(j, c) = identity ? -v(j, c) : v(j, c);
      v(j, c) = c == j ? 1 : 0;
    }
  }
}

template <Scalar T>
void multiply_now(T alpha, Op op_a, BlasMatrix<T> a, Op op_b, BlasMatrix<T> b, T beta,
                  BlasMatrix<T> c) {
  constexpr auto gemm = routine_for<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm);
  gemm(CblasColMajor, blas(op_a), blas(op_b), c.rows, c.columns,
       op_a == Op::plain ? a.columns : a.rows, factor(alpha), a.data, a.stride, b.data, b.stride,
       factor(beta), c.data, c.stride);
}

template <Scalar T>
class CpuKernels final : public Kernels<T> {
 public:
  Backend backend() const override { return Backend::cpu; }

  void multiply(T alpha, Op op_a, Matrix<T> a, Op op_b, Matrix<T> b, T beta, Matrix<T> c,
                Stream& stream) override {
    if (c.empty()) return;
    if (op_b == Op::plain && c.columns() <= few_columns) {
      return launch(stream, a, cost_of_streaming,
                    [=] { multiply_narrow(alpha, op_a, view(a), view(b), beta, view(c)); });
    }
    launch(stream, a, c.columns(), [=] {
      multiply_now(alpha, op_a, BlasMatrix(a), op_b, BlasMatrix(b), beta, BlasMatrix(c));
    });
  }

  void subtract_lower(Matrix<T> c, Matrix<T> a, Matrix<T> b, Stream& stream) override {
    if (c.empty()) return;
    const Index n = c.columns();
    if (a.data() == b.data()) {
      launch(stream, b, n / 2, [out = BlasMatrix(c), in = BlasMatrix(b)] {
        constexpr auto herk = routine_for<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk);
        herk(CblasColMajor, CblasLower, CblasNoTrans, in.rows, in.columns, -1, in.data, in.stride,
             1, out.data, out.stride);
      });
      return multiply(-1, Op::plain, a.below(n), Op::adjoint, b, 1, c.below(n), stream);
    }
    for (Index band = 0; band < ceil_div(n, lower_band); ++band) {
      const Range columns = chunk_of(n, lower_band, band);
      multiply(-1, Op::plain, a.below(columns.begin), Op::adjoint, b.rows(columns), 1,
               c.columns(columns).below(columns.begin), stream);
    }
  }

  split::Splitter& splitter() override { return splitter_; }

  void narrow(Matrix<Single<T>> to, Matrix<T> from, Stream& stream) override {
    launch(stream, from, 8, [out = view(to), in = view(from)] {
#pragma omp parallel for
      for (Index j = 0; j < in.columns(); ++j) {
        const auto* const wide = reinterpret_cast<const Real<T>*>(in.column(j).data());
        std::transform(wide, wide + in.rows() * (is_complex<T> ? 2 : 1),
                       reinterpret_cast<float*>(out.column(j).data()),
                       [](double value) { return to_normal_float(value); });
      }
    });
  }

  void zero(Matrix<T> a, Stream& stream) override {
    cpu::launch(stream, [all = view(a)] {
      for (Index j = 0; j < all.columns(); ++j) std::fill_n(all.column(j).data(), all.rows(), T{});
    });
  }

  void zero_below_diagonal(Matrix<T> a, Stream& stream) override {
    cpu::launch(stream, [all = view(a)] {
      for (Index j = 0; j < all.columns(); ++j) {
        for (Index i = j + 1; i < all.rows(); ++i) all(i, j) = 0;
      }
    });
  }

  void swap_rows(Matrix<T> a, Matrix<T> pivots, Op op, Stream& stream) override {
    launch(stream, a.top(pivots.columns()), 64, [=] { swap_rows_now(view(a), view(pivots), op); });
  }

  void gather_rows(Matrix<T> to, Matrix<T> from, DeviceSpan<Index> rows, Stream& stream) override {
    pair_rows(to, from, rows, stream, [](T& dense, T& spread) { dense = spread; });
  }

  void scatter_rows(Matrix<T> to, Matrix<T> from, DeviceSpan<Index> rows, Stream& stream) override {
    pair_rows(from, to, rows, stream, [](T& dense, T& spread) { spread = dense; });
  }

  void measure(Matrix<T> a, Matrix<double> of_rows, Matrix<double> of_columns,
               Stream& stream) override {
    launch(stream, a, 8, [=] {
      measure_columns(view(a), view(of_columns));
      if (!of_rows.empty()) measure_rows(view(a), view(of_rows));
    });
  }

  Index leaf_width(Index /*rows*/) const override { return leaf_columns; }

  // LAPACK's products of a few long columns are plain sums, whose error on constant columns grows
  // as their length. The recursion's own are summed in bands.
  Index qr_leaf_width(Index rows) const override { return rows > 2048 ? 1 : leaf_columns; }

  void factor_lu(Matrix<T> leaf, Matrix<T> pivots, Stream& stream) override {
    LADLE_ASSERT(leaf.columns() <= leaf_columns);
    launch(stream, leaf, leaf.columns(), [leaf, pivots] {
      std::array<lapack_int, leaf_columns> partners{};
      getrf_now(leaf, partners.data(), pivots);
    });
  }

  Index small_triangle() const override { return 2 * leaf_columns; }

  void factor_cholesky(Matrix<T> leaf, Stream& stream) override {
    launch(stream, leaf, leaf.columns(), [leaf] { potrf_now(leaf); });
  }

  void factor_qr(Matrix<T> leaf, Matrix<T> r, Matrix<T> s, Stream& stream) override {
    LADLE_ASSERT(leaf.columns() <= leaf_columns);
    launch(stream, leaf, leaf.columns(), [=, v = BlasMatrix(leaf)] {
      std::vector<T> memory(v.columns * v.columns);
      const Matrix<T> small({memory.data(), std::ssize(memory)}, v.columns, v.columns);
      LADLE_ASSERT(lapack::geqrt3<T>(LAPACK_COL_MAJOR, v.rows, v.columns, v.data, v.stride,
                                     small.data(), v.columns) == 0);
      unpack_reflectors(view(leaf), view(small), view(r), view(s));
      multiply_now<T>(1, Op::adjoint, v, Op::plain, v, 0, BlasMatrix(small));  // S = V^H V below
      for (Index j = 0; j < v.columns; ++j) {
        for (Index i = j + 1; i < v.columns; ++i) view(s)(i, j) = view(small)(i, j);
      }
    });
  }

 private:
  void solve_small(Side side, Part part, Op op, Matrix<T> a, Matrix<T> b, Stream& stream) override {
    launch(stream, b, a.rows() / 2, [=, in = BlasMatrix(a), out = BlasMatrix(b)] {
      constexpr auto trsm = routine_for<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm);
      const T one = 1;
      trsm(CblasColMajor, side == Side::left ? CblasLeft : CblasRight,
           part == Part::upper ? CblasUpper : CblasLower, blas(op),
           part == Part::unit_lower ? CblasUnit : CblasNonUnit, out.rows, out.columns, factor(one),
           in.data, in.stride, out.data, out.stride);
    });
  }

  split::CpuSplitter splitter_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Kernels<T>> make_cpu_kernels() {
  return std::make_unique<CpuKernels<T>>();
}

#define LADLE_INSTANTIATE(T) template std::unique_ptr<Kernels<T>> make_cpu_kernels()
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
