#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "solvers/factor/determinant.hpp"
#include "solvers/factor/method.hpp"
#include "solvers/factor/process_column.hpp"
#include "solvers/matrix/panel_store.hpp"

namespace ladle::solvers {

// The first pivot that a factorization cannot use.
struct Breakdown {
  Index position = 0;
  bool finite = true;
  double least_before = HUGE_VAL;  // the smallest modulus among the panel's earlier pivots
};

// What a factored panel's pivots show.
struct Pivots {
  Determinant determinant;
  std::optional<Breakdown> breakdown;
};

// One method, as the sweep sees it. It gives M = F U, where U is upper triangular and F is a
// product with one factor for each panel: P L for LU, L for Cholesky and Q for QR.
// Each rank has its own rows of a panel and of X, and a process column makes the calls together.
template <Scalar T>
class Factorization {
 public:
  Factorization(Method method, Kernels<T>& kernels, const Variant& variant)
      : kernels_(kernels), variant_(variant), method_(method) {}
  virtual ~Factorization() = default;

  Method method() const { return method_; }
  const MethodTraits& traits() const { return traits_of(method_); }

  // Factors a panel that has had all earlier panels applied to it. Of one that is split, this only
  // queues what needs no messages. The second call does the rest, and is the queue's next.
  virtual void factor_panel(const Panel<T>& panel, Queue<T>& queue) const = 0;
  virtual void finish_split_panel(const Panel<T>& /*panel*/, Queue<T>& /*queue*/) const {
    fail("internal error: {} needs whole columns. Please report it.", traits().title);
  }

  // Factors the `whole` matrix by the library, and leaves it as factor_panel and apply_panel would,
  // in panels of `width` columns.
  virtual void factor_whole(const Panel<T>& /*whole*/, Index /*width*/, Library<T>& /*library*/,
                            Queue<T>& /*queue*/) const {
    fail("internal error: no library has {}. Please report it.", traits().title);
  }

  // Applies a factored panel to this rank's share of some panels on its right.
  virtual void apply_panel(const Panel<T>& panel, const PanelStore<T>& panels, Range range,
                           Queue<T>& queue) const {
    solve_lower(panel, Op::plain, panels.resident(range).top(panels.local_rows()), queue);
  }

  // The panel's step of X = op(F)^-1 X. It reads the panel's lower() and footer.
  virtual void solve_lower(const Panel<T>& panel, Op op, Matrix<T> x, Queue<T>& queue) const = 0;

  // The panel's step of X = op(U)^-1 X. It reads the panel's triangle(), and the rows above.
  // The adjoint skips the rows above `first_row`, where X is zero.
  void solve_upper(const Panel<T>& panel, Op op, Matrix<T> x, Queue<T>& queue,
                   Index first_row = 0) const;

  // What X = op(M)^-1 X takes before the first panel's step, and after the last.
  virtual void begin_solve(Op /*op*/, Matrix<T> /*x*/, Queue<T>& /*queue*/) const {}
  virtual void end_solve(Op /*op*/, Matrix<T> /*x*/, Queue<T>& /*queue*/) const {}

  // U's diagonal block, in the upper triangle.
  virtual Matrix<T> triangle(const Panel<T>& panel) const { return panel.diagonal(); }

  // For a panel whose factorization has finished.
  virtual Pivots inspect(const Panel<T>& panel, const MatrixTransfer<T>& transfer) const = 0;

 protected:
  // Where the recursion cuts `width` columns, or 0 if they are a leaf.
  static Index split(Index width, Index leaf_width) {
    return width <= leaf_width ? 0 : round_up(width / 2, leaf_width);
  }

  // What `usable` finds of the diagonal of triangle(), and the diagonal's product.
  Pivots inspect_diagonal(const Panel<T>& panel, const MatrixTransfer<T>& transfer,
                          bool (*usable)(T)) const;
  ProcessColumn<T> column_of(const Panel<T>& panel, Queue<T>& queue) const {
    return {panel, kernels_, queue};
  }
  static std::vector<T> download_row(Matrix<T> row, const MatrixTransfer<T>& transfer);

  Kernels<T>& kernels_;
  Variant variant_;

 private:
  Method method_;
};

// MethodTraits::make, for a class template that derives from Factorization.
template <template <class> class Derived>
PerScalar<MakeFactorization> constructors() {
  return per_scalar([]<Scalar T>(T) -> MakeFactorization<T> {
    return [](Method method, Kernels<T>& kernels,
              const Variant& variant) -> std::unique_ptr<Factorization<T>> {
      return std::make_unique<Derived<T>>(method, kernels, variant);
    };
  });
}

template <Scalar T>
std::unique_ptr<Factorization<T>> make_factorization(Method method, Kernels<T>& kernels,
                                                     const Variant& variant = {}) {
  return std::get<MakeFactorization<T>>(traits_of(method).make)(method, kernels, variant);
}

}  // namespace ladle::solvers
