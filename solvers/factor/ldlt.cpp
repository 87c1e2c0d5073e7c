#include "solvers/factor/factorization.hpp"
#include "solvers/kernels/ldlt/kernels.hpp"
#include "solvers/kernels/products.hpp"

namespace ladle::solvers {
namespace {

// The scratch holds a diagonal block's order, its candidates, W and L.
constexpr Index order_columns = 2 * size_of<Index> / size_of<float>;
constexpr Index candidate_columns = 3;

// M = F D F^H, from the lower triangle, where D has blocks of order 1 and 2. A panel's factor of F
// is [P^T L11; L21]. P stays inside the diagonal block, since a swap with a row below would reach
// columns that are not on the device. So nothing bounds L21, and the job must check the factors.
//
// A complex symmetric M is F D F^T, and its products with ^T are those with ^H, conjugated.
template <class T>
class Ldlt final : public Factorization<T> {
  using Factorization<T>::kernels_;
  using Factorization<T>::variant_;

 public:
  using Factorization<T>::Factorization;

  void factor_panel(const Panel<T>& panel, Queue<T>& queue) const override {
    if (panel.has_diagonal()) factor(panel.diagonal(), panel.footer, queue);
    if (panel.diagonal_copy.empty()) solve_below(panel, queue);
  }

  void finish_split_panel(const Panel<T>& panel, Queue<T>& queue) const override {
    if (panel.has_diagonal()) copy(panel.diagonal_copy, panel.diagonal(), *queue.stream);
    this->column_of(panel, queue).broadcast_footer();
    solve_below(panel, queue);
  }

  void apply_panel(const Panel<T>& panel, const PanelStore<T>& panels, Range range,
                   Queue<T>& queue) const override {
    Stream& stream = *queue.stream;
    std::vector<Panel<T>> targets;
    for (const Index k : panels.own(range)) targets.push_back(panels.panel_at(k));
    Products<T> products(kernels_, queue.split, stream);
    if (!targets.empty()) products.hold(panel.from(targets.front().diagonal_rows.begin));
    this->column_of(panel, queue).spread_rows(targets, [&](const Panel<T>& a, Matrix<T> l1) {
      // W = L1 D;  A -= L W^H
      const Matrix<T> w(queue.scratch, l1.rows(), l1.columns());
      own_.apply_d(ldlt::ByD::multiply, panel.footer, hermitian(), l1, w, stream);
      conjugate_if_symmetric(w, stream);
      const Matrix<T> l = panel.from(a.diagonal_rows.begin);
      if (a.has_diagonal()) return products.subtract_lower(a.lower(), l, w);
      products.multiply(-1, Op::plain, l, Op::adjoint, w, 1, a.lower());
    });
  }

  // The plain steps also divide by D.
  void solve_lower(const Panel<T>& panel, Op op, Matrix<T> x, Queue<T>& queue) const override {
    Stream& stream = *queue.stream;
    ProcessColumn<T> column = this->column_of(panel, queue);
    const Range below{panel.diagonal_rows.end, x.rows()};
    const Matrix<T> x1 = x.rows(panel.diagonal_rows);
    const auto swap = [&] {
      if (panel.has_diagonal()) kernels_.swap_rows(x1, panel.footer.top(1), op, stream);
    };
    if (op == Op::adjoint) {
      // X1 -= L21^H X2;  X1 = P^T L11^-H X1
      column.subtract_adjoint_product(below, x);
      kernels_.solve(Side::left, Part::unit_lower, op, panel.diagonal(), x1, stream);
      return swap();
    }
    // X1 = L11^-1 P X1;  X2 -= L21 X1;  X1 = D^-1 X1
    swap();
    kernels_.solve(Side::left, Part::unit_lower, op, panel.diagonal(), x1, stream);
    column.subtract_product(below, x);
    own_.apply_d(ldlt::ByD::divide_left, panel.footer, hermitian(), x1, x1, stream);
    conjugate_if_symmetric(x1, stream);
  }

  // The steps alone leave conj(M^-1 X) of a complex symmetric M, which is M^-H conj(X).
  void begin_solve(Op op, Matrix<T> x, Queue<T>& queue) const override {
    if (op == Op::adjoint) conjugate_if_symmetric(x, *queue.stream);
  }
  void end_solve(Op op, Matrix<T> x, Queue<T>& queue) const override {
    if (op == Op::plain) conjugate_if_symmetric(x, *queue.stream);
  }

  Pivots inspect(const Panel<T>& panel, const MatrixTransfer<T>& transfer) const override {
    std::vector<T> memory(ldlt::footer_height * panel.width());
    const HostMatrix<T> footer(memory, ldlt::footer_height, panel.width());
    transfer.download(footer, panel.footer);
    Pivots found;
    for (Index j = 0; j < panel.width(); ++j) {
      const Index position = panel.columns.begin + j;
      const std::complex<double> d = footer(ldlt::d_diagonal, j);
      const std::complex<double> beside = footer(ldlt::d_subdiagonal, j);
      const Determinant block =
          beside == 0.0 ? of_single(d) : of_pair(d, beside, footer(ldlt::d_diagonal, ++j));
      if (!std::isfinite(block.logarithm)) {
        return {.breakdown = Breakdown{position, d == 0.0 && beside == 0.0}};
      }
      found.determinant *= block;
    }
    return found;
  }

 private:
  bool hermitian() const { return !is_complex<T> || variant_.hermitian; }

  void conjugate_if_symmetric(Matrix<T> a, Stream& stream) const {
    if (!hermitian()) own_.conjugate(a, stream);
  }

  // sytrf_rook: P A P^T = L D L^H
  void factor(Matrix<T> a, Matrix<T> footer, Queue<T>& queue) const {
    Stream& stream = *queue.stream;
    const Index n = a.rows();
    const Index strip = std::min(n + 1, own_.strip_columns(n));
    const Matrix<T> scratch(queue.scratch.from(order_columns * n), n,
                            candidate_columns + strip + n);
    const ldlt::Elimination<T> block{
        .a = a,
        .footer = footer,
        .l = scratch.right_of(candidate_columns + strip),
        .w = scratch.right_of(candidate_columns).left(strip),
        .candidates = scratch.left(candidate_columns),
        .order = queue.scratch.bytes().first(2 * n * size_of<Index>).template as<Index>(),
        .hermitian = hermitian(),
        .least_pivot = variant_.least_pivot,
        .shift = variant_.shift};
    own_.mirror(a, hermitian(), stream);
    kernels_.zero(block.l, stream);
    for (Index first = 0; first < n; first += strip - 1) {
      own_.factor_strip(block, first, stream);
      if (first + strip > n) break;
      kernels_.multiply(-1, Op::plain, block.l.right_of(first).left(strip), Op::adjoint, block.w, 1,
                        a, stream);
    }
    kernels_.gather_rows(a, block.l, block.order.first(n), stream);
  }

  // L21 = A21 P^T L11^-H D^-1
  void solve_below(const Panel<T>& panel, Queue<T>& queue) const {
    Stream& stream = *queue.stream;
    const Matrix<T> a21 = panel.below();
    own_.swap_columns(a21, panel.footer, stream);
    conjugate_if_symmetric(a21, stream);
    Products<T>(kernels_, queue.split, stream)
        .solve(Side::right, Part::unit_lower, Op::adjoint, panel.shared_diagonal(), a21);
    conjugate_if_symmetric(a21, stream);
    own_.apply_d(ldlt::ByD::divide_right, panel.footer, hermitian(), a21, a21, stream);
  }

  Determinant of_single(std::complex<double> d) const {
    Determinant single = Determinant::of(d);
    single.negative = d.real() < 0 ? 1 : 0;
    single.perturbed = std::abs(d) == variant_.least_pivot ? 1 : 0;
    return single;
  }

  // Its diagonal is the smaller, so a Hermitian pair has an eigenvalue of each sign.
  Determinant of_pair(std::complex<double> first, std::complex<double> below,
                      std::complex<double> second) const {
    const std::complex<double> above = hermitian() ? std::conj(below) : below;
    Determinant pair = Determinant::of(first / below * (second / above) - 1.0);
    pair *= Determinant::of(below);
    pair *= Determinant::of(above);
    if (hermitian()) pair.sign = -1;
    pair.negative = 1;
    return pair;
  }

  const ldlt::Kernels<T>& own_ = ldlt::kernels_for<T>(kernels_.backend());
};

}  // namespace

MethodTraits ldlt_traits() {
  return {.name = "ldlt",
          .title = "LDLT",
          .hermitian = true,
          .may_grow = true,
          .perturbs = true,
          .splits = true,
          .widest = 1024,  // one thread block factors the diagonal block, with a thread to a row
          .fallback = Method::lu,
          .footer = [](Index) { return Footer{.rows = ldlt::footer_height}; },
          .scratch_columns =
              [](Index width) {
                return order_columns + candidate_columns +
                       std::min<Index>(width + 1, ldlt::widest_strip) + width;
              },
          .flops = [](double m, double n) { return n * n * (m - 2 * n / 3); },
          .make = constructors<Ldlt>()};
}

}  // namespace ladle::solvers
