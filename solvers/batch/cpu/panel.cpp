#include "solvers/batch/cpu/panel.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "solvers/batch/factors.hpp"

namespace ladle::solvers::batch {
namespace {

// For a processor with vectors of `vector_bytes`, and registers for 3 of them by `tile_columns`.
// Complex numbers go as real ones: L U is [L, i L] times U's real and imaginary parts.
template <class N, int vector_bytes, int tile_columns>
class PanelUpdate {
 public:
  PanelUpdate(const Work<N>& work, Interval panel)
      : work_(work), f_(work.factors), panel_(panel), right_{panel.end, work.n} {}

  void run() {
    swap_rows({0, panel_.begin});
    swap_rows(right_);
    if (right_.size() == 0) return;
    for (int first = panel_.begin; first < panel_.end; first += leaf) {  // U12 = L11^-1 A12
      subtract_product({first, first + leaf}, {panel_.begin, first});
      substitute(first);
    }
    subtract_product(right_, panel_);  // A22 -= L21 U12
  }

 private:
  using R = Part<N>;
  typedef R Vector __attribute__((vector_size(vector_bytes)));  // NOLINT(modernize-use-using)
  static constexpr int parts = is_real<N> ? 1 : 2;
  static constexpr int vector_rows = vector_bytes / size_of<N>;
  static constexpr int tile_vectors = 3;
  static constexpr int band_vectors = 8 * tile_vectors;  // of L, which stay in the first cache
  static constexpr int leaf = std::max(8, vector_rows);
  static_assert(panel_width % leaf == 0);

  void swap_rows(Interval columns) const {
    for (int first = columns.begin; first < columns.end; first += 4) {
      const Interval few = up_to(first, 4, columns.end);
      for (int k = panel_.begin; k < panel_.end; ++k) {
        const int other = work_.pivots[k];
        if (other == k) continue;
        for (int j = few.begin; j < few.end; ++j) std::swap(f_(k, j), f_(other, j));
      }
    }
  }

  void substitute(int first) const {
    for (int j = right_.begin; j < right_.end; ++j) {
      std::array<N, leaf> u;
#pragma GCC unroll 16
      for (int i = 0; i < leaf; ++i) {
        N value = f_(first + i, j);
#pragma GCC unroll 16
        for (int k = 0; k < i; ++k) value = value - f_(first + i, first + k) * u[k];
        f_(first + i, j) = u[i] = value;
      }
    }
  }

  // f(rows, right) -= f(rows, inner) f(inner, right). Rows start on a whole vector, and the last
  // vector may reach into the padding of the columns.
  void subtract_product(Interval rows, Interval inner) {
    if (inner.size() == 0) return;
    for (int top = rows.begin; top < rows.end; top += band_vectors * vector_rows) {
      const Interval band = up_to(top, band_vectors * vector_rows, rows.end);
      const int vectors = (band.size() + vector_rows - 1) / vector_rows;
      pack(band, vectors, inner);
      int j = right_.begin;
      for (; j + tile_columns <= right_.end; j += tile_columns) {
        subtract_band<tile_columns>(top, vectors, inner, j);
      }
      for (; j < right_.end; ++j) subtract_band<1>(top, vectors, inner, j);
    }
  }

  // Zeros stand for the padding, which holds anything, and stays as it is.
  void pack(Interval band, int vectors, Interval inner) {
    for (int k = 0; k < inner.size(); ++k) {
      for (int v = 0; v < vectors; ++v) {
        const int top = band.begin + v * vector_rows;
        Vector l;
        std::memcpy(&l, &f_(top, inner.begin + k), vector_bytes);
        for (int lane = parts * (band.end - top); lane < parts * vector_rows; ++lane) l[lane] = 0;
        packed_[v][parts * k] = l;
        if constexpr (!is_real<N>) {
#pragma GCC unroll 8
          for (int lane = 0; lane < 2 * vector_rows; lane += 2) {
            packed_[v][2 * k + 1][lane] = -l[lane + 1];
            packed_[v][2 * k + 1][lane + 1] = l[lane];
          }
        }
      }
    }
  }

  template <int columns>
  void subtract_band(int top, int vectors, Interval inner, int j) const {
    int v = 0;
    for (; v + tile_vectors <= vectors; v += tile_vectors) {
      subtract_tile<tile_vectors, columns>(top, v, inner, j);
    }
    for (; v < vectors; ++v) subtract_tile<1, columns>(top, v, inner, j);
  }

  template <int vectors, int columns>
  void subtract_tile(int top, int first, Interval inner, int left) const {
    const R* const u = reinterpret_cast<const R*>(&f_(inner.begin, left));
    const Index stride = parts * f_.stride;
    Vector sums[columns][vectors];
#pragma GCC unroll 24
    for (int i = 0; i < columns * vectors; ++i) sums[i / vectors][i % vectors] = Vector{};
    for (int k = 0; k < parts * inner.size(); ++k) {
#pragma GCC unroll 8
      for (int j = 0; j < columns; ++j) {
#pragma GCC unroll 3
        for (int v = 0; v < vectors; ++v) sums[j][v] += packed_[first + v][k] * u[k + j * stride];
      }
    }
    N* const corner = &f_(top + first * vector_rows, left);
#pragma GCC unroll 8
    for (int j = 0; j < columns; ++j) {
#pragma GCC unroll 3
      for (int v = 0; v < vectors; ++v) {
        N* const c = corner + j * (stride / parts) + v * vector_rows;
        Vector rest;
        std::memcpy(&rest, c, vector_bytes);
        rest -= sums[j][v];
        std::memcpy(static_cast<void*>(c), &rest, vector_bytes);
      }
    }
  }

  const Work<N>& work_;
  Square<N> f_;
  Interval panel_;
  Interval right_;
  Vector packed_[band_vectors][parts * panel_width];
};

#ifdef __x86_64__
template <class N>
[[gnu::target("avx512f,fma"), gnu::flatten]] void with_avx512(const Work<N>& work, Interval panel) {
  PanelUpdate<N, 64, 8>(work, panel).run();
}

template <class N>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(const Work<N>& work, Interval panel) {
  PanelUpdate<N, 32, 4>(work, panel).run();
}
#endif

}  // namespace

template <class N>
void apply_panel_on_cpu(const Work<N>& work, Interval panel, [[maybe_unused]] int widest) {
#ifdef __x86_64__
  if (widest >= 64 && __builtin_cpu_supports("avx512f")) return with_avx512(work, panel);
  if (widest >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return with_avx2(work, panel);
#endif
  PanelUpdate<N, 16, 4>(work, panel).run();
}

#define LADLE_INSTANTIATE(T) template void apply_panel_on_cpu(const Work<Number<T>>&, Interval, int)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers::batch
