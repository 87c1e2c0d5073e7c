#include "solvers/kernels/cpu/launch.hpp"
#include "solvers/kernels/ldlt/strip.hpp"

namespace ladle::solvers::ldlt {
namespace {

constexpr Index cost_of_entry = 64;  // in multiplications

struct OneThread {
  template <class Body>
  void each(int count, Body body) const {
    for (int i = 0; i < count; ++i) body(i);
  }

  template <class Offer>
  Bid highest(int count, Offer bid) const {
    Bid best = 0;
    for (int i = 0; i < count; ++i) best = std::max(best, bid(i));
    return best;
  }
};

template <Scalar T, class Visit>
void visit_entries(Matrix<T> a, Stream& stream, Visit visit) {
  launch(stream, a, cost_of_entry,
         [visit, m = checked_int(a.rows()), n = checked_int(a.columns())] {
#pragma omp parallel for
           for (int j = 0; j < n; ++j) {
             for (int i = 0; i < m; ++i) visit(i, j);
           }
         });
}

template <Scalar T>
class OnCpu final : public Kernels<T> {
 public:
  void factor_strip(const Elimination<T>& block, Index first, Stream& stream) const override {
    cpu::launch(stream, [strip = Strip<T>(block, first)] { Strip<T>(strip).factor(OneThread{}); });
  }

  void swap_columns(Matrix<T> a, Matrix<T> footer, Stream& stream) const override {
    launch(stream, a, cost_of_entry, [all = view(a), pivots = view(footer)] {
      constexpr Index band = 256;
#pragma omp parallel for
      for (Index top = 0; top < all.rows(); top += band) {
        const Index count = std::min(band, all.rows() - top);
        for (Index j = 0; j < all.columns(); ++j) {
          const Index other = j + static_cast<Index>(std::real(pivots(swap_distances, j)));
          if (other != j) std::swap_ranges(&all(top, j), &all(top, j) + count, &all(top, other));
        }
      }
    });
  }

  void apply_d(ByD how, Matrix<T> footer, bool hermitian, Matrix<T> a, Matrix<T> b,
               Stream& stream) const override {
    visit_entries(a, stream,
                  ApplyD<T>{how, Entries<T>(footer), hermitian, Entries<T>(a), Entries<T>(b)});
  }

  void mirror(Matrix<T> a, bool hermitian, Stream& stream) const override {
    visit_entries(a, stream, Mirror<T>{Entries<T>(a), hermitian});
  }

  void conjugate(Matrix<T> a, Stream& stream) const override {
    visit_entries(a, stream, Conjugate<T>{Entries<T>(a)});
  }
};

}  // namespace

template <Scalar T>
const Kernels<T>& cpu_kernels() {
  static const OnCpu<T> kernels;
  return kernels;
}

#define LADLE_INSTANTIATE(T) template const Kernels<T>& cpu_kernels()
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers::ldlt
