#include "solvers/factor/factorization.hpp"
#include "solvers/factor/tournament.hpp"
#include "solvers/kernels/products.hpp"

namespace ladle::solvers {
namespace {

// LU with partial pivoting, or on several process rows with tournament pivoting. The footer holds
// the pivots. A panel's swaps never reach the panels on its left, so a finished panel never
// changes.
template <class T>
class Lu final : public Factorization<T> {
  using Factorization<T>::kernels_;

 public:
  using Factorization<T>::Factorization;

  void factor_panel(const Panel<T>& panel, Queue<T>& queue) const override {
    if (queue.grid != nullptr) return tournament(panel, queue).nominate();
    factor(panel.lower(), pivots(panel), queue);
  }

  void finish_split_panel(const Panel<T>& panel, Queue<T>& queue) const override {
    Stream& stream = *queue.stream;
    tournament(panel, queue).elect(pivots(panel));
    // A = P A, whose top the tournament has factored;  L21 = A21 U11^-1
    this->column_of(panel, queue).swap_rows(pivots(panel), panel.body, {});
    if (panel.has_diagonal()) copy(panel.diagonal(), panel.diagonal_copy, stream);
    products_of(queue).solve(Side::right, Part::upper, Op::plain, panel.diagonal_copy,
                             panel.below());
  }

  void factor_whole(const Panel<T>& whole, Index width, Library<T>& library,
                    Queue<T>& queue) const override {
    library.getrf(whole.body, pivots(whole), *queue.stream);
    // getrf swaps the rows of earlier panels too. Undo that, from the last panel to the second.
    for (Index k = ceil_div(whole.width(), width) - 1; k > 0; --k) {
      const Range columns = chunk_of(whole.width(), width, k);
      kernels_.swap_rows(whole.body.left(columns.begin).below(columns.begin),
                         pivots(whole).columns(columns), Op::adjoint, *queue.stream);
    }
  }

  void apply_panel(const Panel<T>& panel, const PanelStore<T>& panels, Range range,
                   Queue<T>& queue) const override {
    Products<T> products = products_of(queue);
    // Several process rows update a part of the columns at a time.
    if (queue.grid != nullptr) products.hold(panel.below());
    swap_and_eliminate(panel, panels.resident(range).top(panels.local_rows()), products, queue);
  }

  void solve_lower(const Panel<T>& panel, Op op, Matrix<T> x, Queue<T>& queue) const override {
    Stream& stream = *queue.stream;
    if (op == Op::plain) {
      const SplitMemory none;
      Products<T> plain(kernels_, none, stream);
      return swap_and_eliminate(panel, x, plain, queue);
    }
    ProcessColumn<T> column = this->column_of(panel, queue);
    const Range below{panel.diagonal_rows.end, x.rows()};
    // X1 -= L21^H X2;  X1 = L11^-H X1;  X = P^H X
    column.subtract_adjoint_product(below, x);
    kernels_.solve(Side::left, Part::unit_lower, op, panel.diagonal(), x.rows(panel.diagonal_rows),
                   stream);
    column.unswap_rows(pivots(panel), x);
  }

  Pivots inspect(const Panel<T>& panel, const MatrixTransfer<T>& transfer) const override {
    Pivots found = this->inspect_diagonal(panel, transfer, [](T pivot) { return pivot != T{0}; });
    for (const T distance : this->download_row(pivots(panel), transfer)) {
      if (distance != T{0}) found.determinant.sign *= -1;
    }
    return found;
  }

 private:
  static Matrix<T> pivots(const Panel<T>& panel) { return panel.footer.top(1); }

  Products<T> products_of(Queue<T>& queue) const { return {kernels_, queue.split, *queue.stream}; }

  Tournament<T> tournament(const Panel<T>& panel, Queue<T>& queue) const {
    return {panel, kernels_, queue,
            [this, &queue](Matrix<T> a, Matrix<T> swaps) { factor(a, swaps, queue); }};
  }

  // getrf2
  void factor(Matrix<T> a, Matrix<T> swaps, Queue<T>& queue) const {
    Stream& stream = *queue.stream;
    Products<T> products = products_of(queue);
    const Index half = this->split(a.columns(), kernels_.leaf_width(a.rows()));
    if (half == 0) return kernels_.factor_lu(a, swaps, stream);
    factor(a.left(half), swaps.left(half), queue);
    kernels_.swap_rows(a.right_of(half), swaps.left(half), Op::plain, stream);
    eliminate(a.left(half).top(half), a.left(half).below(half), a.right_of(half).top(half),
              a.right_of(half).below(half), products);
    factor(a.right_of(half).below(half), swaps.right_of(half), queue);
    kernels_.swap_rows(a.left(half).below(half), swaps.right_of(half), Op::plain, stream);
  }

  void swap_and_eliminate(const Panel<T>& panel, Matrix<T> x, Products<T>& products,
                          Queue<T>& queue) const {
    this->column_of(panel, queue).swap_rows(pivots(panel), x, [&](Matrix<T> x1, Matrix<T> part) {
      eliminate(panel.shared_diagonal(), panel.below(), x1, part.below(panel.diagonal_rows.end),
                products);
    });
  }

  // X1 = L11^-1 X1;  X2 -= L21 X1
  static void eliminate(Matrix<T> l11, Matrix<T> l21, Matrix<T> x1, Matrix<T> x2,
                        Products<T>& products) {
    products.solve(Side::left, Part::unit_lower, Op::plain, l11, x1);
    products.multiply(-1, Op::plain, l21, Op::plain, x1, 1, x2);
  }
};

}  // namespace

MethodTraits lu_traits() {
  return {.name = "lu",
          .title = "LU",
          .may_grow = true,
          .splits = true,
          .fallback = Method::qr,
          .routine = Routine::getrf,
          .footer = [](Index) { return Footer{.rows = 1}; },
          .flops = [](double m, double n) { return n * n * (m - n / 3); },
          .make = constructors<Lu>()};
}

}  // namespace ladle::solvers
