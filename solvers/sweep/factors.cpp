#include "solvers/sweep/factors.hpp"

namespace ladle::solvers {

template <Scalar T>
void Factors<T>::solve(Op op, Matrix<T> x, Sharing sharing, Index first_row) const {
  divide(first_half(op, first_row), x, sharing);
  finish_solve(op, x, sharing);
}

template <Scalar T>
void Factors<T>::solve_half(Matrix<T> x, Sharing sharing, Index first_row) const {
  divide(first_half(Op::adjoint, first_row), x, sharing);
}

template <Scalar T>
void Factors<T>::advance_solve(Op op, const Panel<T>& panel, Matrix<T> x) const {
  take_step(first_half(op, 0), panel, x);
}

template <Scalar T>
void Factors<T>::finish_solve(Op op, Matrix<T> x, Sharing sharing) const {
  if (op == Op::plain && method() != Method::cholesky)
    return divide({Factor::upper, op}, x, sharing);
  kernels_.zero(x.below(panels_.deal().columns), *panels_.bulk().stream);
  divide({Factor::lower, Op::adjoint}, x, sharing);
}

template <Scalar T>
typename Factors<T>::Division Factors<T>::first_half(Op op, Index first_row) const {
  if (method() == Method::cholesky) return {Factor::lower, Op::plain, first_row};  // U^H is L
  // Swaps and reflections do not keep zeros.
  return op == Op::plain ? Division{Factor::lower, op} : Division{Factor::upper, op, first_row};
}

template <Scalar T>
void Factors<T>::divide(const Division& by, Matrix<T> x, Sharing sharing) const {
  Lane<T>& lane = panels_.bulk();
  const Deal& deal = panels_.deal();
  const bool upper = by.factor == Factor::upper;
  const bool travels = sharing == Sharing::same_block;
  const Pass pass{.panels = {by.first_row / deal.width, deal.panels()},
                  .backward = upper == (by.op == Op::plain),
                  .audience = travels ? Audience::owner : Audience::everyone,
                  .upper = upper,
                  .first_row = round_down(by.first_row, deal.width)};
  std::optional<int> holder;  // of the latest X, once the ranks' copies differ
  panels_.for_each(pass, [&](Index k, const Panel<T>* panel) {
    const int owner = deal.owner(k);
    if (travels && holder.value_or(owner) != owner) {
      lane.stream->synchronize();
      panels_.mover().transfer(x, *holder, owner);
    }
    holder = owner;
    if (panel != nullptr && !x.empty()) take_step(by, *panel, x);
  });
  lane.stream->synchronize();
  if (travels && holder) panels_.mover().broadcast(x, *holder);
}

template <Scalar T>
void Factors<T>::take_step(const Division& by, const Panel<T>& panel, Matrix<T> x) const {
  if (by.factor == Factor::lower) return method_.solve_lower(panel, by.op, x, panels_.bulk());
  method_.solve_upper(panel, by.op, x, panels_.bulk(), by.first_row);
}

#define LADLE_INSTANTIATE(T) template class Factors<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
