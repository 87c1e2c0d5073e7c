#include "solvers/sweep/factors.hpp"

#include "solvers/sweep/host_factors.hpp"

namespace ladle::solvers {
namespace {

bool runs_backward(Factor factor, Op op) { return (factor == Factor::upper) == (op == Op::plain); }

}  // namespace

template <Scalar T>
void Factors<T>::solve(Op op, Matrix<T> x, Sharing sharing, Index first_row) const {
  if (op == Op::plain && method() != Method::cholesky) {
    pass(Factor::lower, op, x, sharing);
    pass(Factor::upper, op, x, sharing);
  } else {
    solve_half(x, sharing, first_row);
    kernels_.zero(x.below(panels_.deal().columns), *panels_.bulk().stream);
    pass(Factor::lower, Op::adjoint, x, sharing);
  }
}

template <Scalar T>
void Factors<T>::solve_half(Matrix<T> x, Sharing sharing, Index first_row) const {
  const Index first_panel = first_row / panels_.deal().width;
  if (method() == Method::cholesky) {
    pass(Factor::lower, Op::plain, x, sharing, first_panel);  // U^H is L
  } else {
    pass(Factor::upper, Op::adjoint, x, sharing, first_panel);
  }
}

template <Scalar T>
void Factors<T>::pass(Factor factor, Op op, Matrix<T> x, Sharing sharing, Index first_panel) const {
  const Index end = panels_.deal().panels();
  if (on_host_ == nullptr || x.columns() > few_columns) {
    return take_steps(factor, op, x, sharing, {first_panel, end});
  }
  const Range at_hand{std::max(first_panel, panels_.first_at_hand()), end};
  if (runs_backward(factor, op)) take_steps(factor, op, x, sharing, at_hand);
  panels_.synchronize();
  on_host_->take_steps(factor, op, x, {first_panel, at_hand.begin});
  if (!runs_backward(factor, op)) take_steps(factor, op, x, sharing, at_hand);
}

template <Scalar T>
void Factors<T>::take_steps(Factor factor, Op op, Matrix<T> x, Sharing sharing,
                            Range panels) const {
  Lane<T>& lane = panels_.bulk();
  const bool upper = factor == Factor::upper;
  const bool travels = sharing == Sharing::same_block;
  const Pass pass{.panels = panels,
                  .backward = runs_backward(factor, op),
                  .audience = travels ? Audience::owner : Audience::everyone,
                  .upper = upper};
  std::optional<int> holder;  // of the latest X, once the ranks' copies differ
  panels_.for_each(pass, [&](Index k, const Panel<T>* panel) {
    const int owner = panels_.deal().owner(k);
    if (travels && holder.value_or(owner) != owner) {
      lane.stream->synchronize();
      panels_.mover().transfer(x, *holder, owner);
    }
    holder = owner;
    if (panel == nullptr || x.empty()) return;
    if (upper) {
      method_.solve_upper(*panel, op, x, lane);
    } else {
      method_.solve_lower(*panel, op, x, lane);
    }
  });
  lane.stream->synchronize();
  if (travels && holder) panels_.mover().broadcast(x, *holder);
}

#define LADLE_INSTANTIATE(T) template class Factors<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
