#include "framework/device/cpu/cpu.hpp"
#include "solvers/matrix/sources/tile_steps.hpp"

namespace ladle::solvers {
namespace {

constexpr int strip = 32;                          // rows that are worked on at once
constexpr Index least_parallel_entries = 1 << 15;  // fewer are not worth starting a team for

struct CpuLoop {
  template <class Step>
  static void run(Index rows, Index columns, const Step& step, Stream& stream) {
    cpu::launch(stream, [=] {
#pragma omp parallel for if (rows * columns >= 16 * least_parallel_entries)
      for (Index j = 0; j < columns; ++j) {
        for (Index i = 0; i < rows; ++i) step(i, j);
      }
    });
  }
};

// Calls visit(i, value) for at most a strip of rows in column j.
template <class R, int Count, Space S, class Visit>
void visit_strip(const KernelBlock<S>& k, Index first, Index j, const Visit& visit) {
  double values[Count] = {};
  for (Index axis = 0; axis < k.rows.columns(); ++axis) {
    const double* const points = k.rows.column(axis).data() + first;
    const double other = k.columns.column(axis).data()[j];
    const double inverse_length = k.inverse_lengths.data()[axis];
#pragma omp simd
    for (int i = 0; i < Count; ++i) {
      const double difference = (points[i] - other) * inverse_length;
      values[i] += difference * difference;
    }
  }
  apply_radial<R>(k.radial, values);
  for (int i = 0; i < Count; ++i) visit(first + i, k.scale * values[i]);
}

template <class R, Space S, class Visit>
void visit_column(const KernelBlock<S>& k, Range rows, Index j, const Visit& visit) {
  Index i = rows.begin;
  for (; i + strip <= rows.end; i += strip) visit_strip<R, strip>(k, i, j, visit);
  for (; i < rows.end; ++i) visit_strip<R, 1>(k, i, j, visit);
}

template <Scalar T>
class CpuTileKernels final : public steps::EntrywiseKernels<T, CpuLoop> {
  using R = Real<T>;

 public:
  void evaluate(const KernelBlock<Space::device>& k, bool add, Matrix<T> a,
                Stream& stream) const override {
    constexpr Index band = 32 * strip;
    const Index bands = ceil_div(a.rows(), band);
    cpu::launch(stream, [=] {
#pragma omp parallel for if (a.rows() * a.columns() >= least_parallel_entries)
      for (Index task = 0; task < bands * a.columns(); ++task) {
        T* const column = a.column(task / bands).data();
        visit_column<R>(k, chunk_of(a.rows(), band, task % bands), task / bands,
                        [&](Index i, double value) {
                          column[i] = (add ? column[i] : T{0}) + static_cast<R>(value);
                        });
      }
    });
  }

  void add_product(const KernelBlock<Space::device>& k, Matrix<T> x, Matrix<T> y,
                   DeviceSpan<double> norms, Stream& stream) const override {
    const Index vectors = x.rows() * (is_complex<T> ? 2 : 1);
    LADLE_ASSERT(vectors <= most_fused_vectors);
    cpu::launch(stream, [=, from = steps::parts_of(x), to = steps::parts_of(y)] {
#pragma omp parallel for if (x.columns() * y.columns() >= least_parallel_entries)
      for (Index first = 0; first < y.columns(); first += strip) {
        const Range rows{first, std::min(first + strip, y.columns())};
        double sums[strip][most_fused_vectors] = {};
        for (Index j = 0; j < x.columns(); ++j) {
          const R* const weights = from(0, j);
          visit_column<R>(k, rows, j, [&](Index i, double value) {
            norms.data()[i] += std::abs(value);
            for (Index v = 0; v < vectors; ++v) sums[i - first][v] += value * weights[v];
          });
        }
        for (Index i = first; i < rows.end; ++i) {
          for (Index v = 0; v < vectors; ++v) to(0, i)[v] += static_cast<R>(sums[i - first][v]);
        }
      }
    });
  }
};

}  // namespace

template <Scalar T>
const TileKernels<T>& cpu_tile_kernels() {
  static const CpuTileKernels<T> kernels;
  return kernels;
}

template <Scalar T>
void add_on_host(const KernelBlock<Space::host>& k, HostMatrix<T> a) {
  for (Index j = 0; j < a.columns(); ++j) {
    visit_column<Real<T>>(k, {0, a.rows()}, j,
                          [&](Index i, double value) { a(i, j) += static_cast<Real<T>>(value); });
  }
}

#define LADLE_INSTANTIATE(T)                         \
  template const TileKernels<T>& cpu_tile_kernels(); \
  template void add_on_host(const KernelBlock<Space::host>&, HostMatrix<T>)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
