#include "solvers/factor/factorization.hpp"
#include "solvers/kernels/products.hpp"

namespace ladle::solvers {
namespace {

// M = L L^H, from the lower triangle. U is not stored: solve with L^H in its place.
template <class T>
class Cholesky final : public Factorization<T> {
  using Factorization<T>::kernels_;

 public:
  using Factorization<T>::Factorization;

  void factor_panel(const Panel<T>& panel, Queue<T>& queue) const override {
    if (panel.has_diagonal()) factor(panel.diagonal(), queue);
    if (panel.diagonal_copy.empty()) solve_below(panel.diagonal(), panel.below(), queue);
  }

  void finish_split_panel(const Panel<T>& panel, Queue<T>& queue) const override {
    if (panel.has_diagonal()) copy(panel.diagonal_copy, panel.diagonal(), *queue.stream);
    this->column_of(panel, queue).broadcast_footer();
    solve_below(panel.diagonal_copy, panel.below(), queue);
  }

  void factor_whole(const Panel<T>& whole, Index /*width*/, Library<T>& library,
                    Queue<T>& queue) const override {
    library.potrf(whole.body, *queue.stream);
  }

  void apply_panel(const Panel<T>& panel, const PanelStore<T>& panels, Range range,
                   Queue<T>& queue) const override {
    const std::vector<Panel<T>> runs = panels.runs(range);
    Products<T> products(kernels_, queue.split, *queue.stream);
    if (!runs.empty()) products.hold(panel.from(runs.front().diagonal_rows.begin));
    this->column_of(panel, queue).spread_rows(runs, [&](const Panel<T>& a, Matrix<T> l1) {
      // A11 -= L1 L1^H;  A21 -= L2 L1^H
      const Matrix<T> l = panel.from(a.diagonal_rows.begin);
      if (a.has_diagonal()) return products.subtract_lower(a.lower(), l, l1);
      products.multiply(-1, Op::plain, l, Op::adjoint, l1, 1, a.lower());
    });
  }

  void solve_lower(const Panel<T>& panel, Op op, Matrix<T> x, Queue<T>& queue) const override {
    ProcessColumn<T> column = this->column_of(panel, queue);
    const Range below{panel.diagonal_rows.end, x.rows()};
    // X1 -= L21^H X2;  X1 = op(L11)^-1 X1;  X2 -= L21 X1
    if (op == Op::adjoint) column.subtract_adjoint_product(below, x);
    kernels_.solve(Side::left, Part::lower, op, panel.diagonal(), x.rows(panel.diagonal_rows),
                   *queue.stream);
    if (op == Op::plain) column.subtract_product(below, x);
  }

  Pivots inspect(const Panel<T>& panel, const MatrixTransfer<T>& transfer) const override {
    Pivots found = this->inspect_diagonal(panel, transfer, [](T l) { return std::real(l) > 0; });
    found.determinant.logarithm *= 2;
    return found;
  }

 private:
  // potrf2
  void factor(Matrix<T> a, Queue<T>& queue) const {
    Stream& stream = *queue.stream;
    const Index leaf = kernels_.small_triangle();
    if (a.rows() <= leaf) return kernels_.factor_cholesky(a, stream);
    const Index half = round_up(a.rows() / 2, leaf);
    const Matrix<T> a11 = a.left(half).top(half);
    const Matrix<T> a21 = a.left(half).below(half);
    const Matrix<T> a22 = a.right_of(half).below(half);
    factor(a11, queue);
    solve_below(a11, a21, queue);
    kernels_.subtract_gram(a22, a21, stream);
    factor(a22, queue);
  }

  // L21 = A21 L11^-H
  void solve_below(Matrix<T> l11, Matrix<T> a21, Queue<T>& queue) const {
    Products<T>(kernels_, queue.split, *queue.stream)
        .solve(Side::right, Part::lower, Op::adjoint, l11, a21);
  }
};

}  // namespace

MethodTraits cholesky_traits() {
  return {.name = "cholesky",
          .title = "Cholesky",
          .hermitian = true,
          .definite = true,
          .splits = true,
          .fallback = Method::lu,
          .routine = Routine::potrf,
          .footer = [](Index) { return Footer{}; },
          .flops = [](double m, double n) { return n * n * (m - 2 * n / 3); },
          .make = constructors<Cholesky>()};
}

}  // namespace ladle::solvers
