#include "solvers/factor/factors.hpp"

namespace ladle::solvers {
namespace {

Range hull(Range a, Range b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

}  // namespace

template <Scalar T>
void Factors<T>::solve(Op op, Matrix<T> x, Sharing sharing, Index first_row) const {
  on_own_rows(x, sharing, [&](Matrix<T> own) {
    method_.begin_solve(op, own, panels_.trailing());
    substitute(first_half(op, first_row), own, sharing);
    second_half(op, own, sharing);
  });
}

template <Scalar T>
void Factors<T>::solve_half(Matrix<T> x, Sharing sharing, Index first_row) const {
  on_own_rows(x, sharing,
              [&](Matrix<T> own) { substitute(first_half(Op::adjoint, first_row), own, sharing); });
}

template <Scalar T>
void Factors<T>::advance_solve(Op op, const Panel<T>& panel, Matrix<T> x) const {
  if (panel.columns.begin == 0) method_.begin_solve(op, x, panels_.trailing());
  take_step(first_half(op, 0), panel, x);
}

template <Scalar T>
void Factors<T>::finish_solve(Op op, Matrix<T> x, Sharing sharing) const {
  on_own_rows(x, sharing, [&](Matrix<T> own) { second_half(op, own, sharing); });
}

template <Scalar T>
void Factors<T>::on_own_rows(Matrix<T> x, Sharing sharing,
                             const std::function<void(Matrix<T>)>& work) const {
  OwnRows<T> own(x, sharing, panels_, spare_);
  work(own.rows());
  own.collect(own.rows(), x);
}

template <Scalar T>
typename Factors<T>::Substitution Factors<T>::first_half(Op op, Index first_row) const {
  if (traits().hermitian) return {Factor::lower, Op::plain, first_row};  // U^H is L
  // Swaps and reflections do not keep zeros.
  return op == Op::plain ? Substitution{Factor::lower, op}
                         : Substitution{Factor::upper, op, first_row};
}

template <Scalar T>
void Factors<T>::second_half(Op op, Matrix<T> x, Sharing sharing) const {
  if (op == Op::plain && !traits().hermitian) return substitute({Factor::upper, op}, x, sharing);
  kernels_.zero(x.below(panels_.local_row(panels_.layout().columns.length)),
                *panels_.trailing().stream);
  substitute({Factor::lower, Op::adjoint}, x, sharing);
  method_.end_solve(op, x, panels_.trailing());
  panels_.grid().wait(*panels_.trailing().stream);
}

// Either X travels along the process rows to each panel, or the panels travel to each X.
template <Scalar T>
void Factors<T>::substitute(const Substitution& by, Matrix<T> x, Sharing sharing) const {
  Stream& stream = *panels_.trailing().stream;
  const BlockCyclic& columns = panels_.layout().columns;
  const bool upper = by.factor == Factor::upper;
  const bool travels = sharing == Sharing::replicated;
  const Pass pass{.panels = {by.first_row / columns.width, columns.blocks()},
                  .backward = upper == (by.op == Op::plain),
                  .audience = travels ? Audience::owner : Audience::everyone,
                  .reads = upper ? Reads::upper : Reads::lower,
                  .first_row = round_down(by.first_row, columns.width)};
  std::optional<int> holder;  // of the latest X, once the process columns' copies differ
  std::vector<Range> stale(columns.ranks);  // the rows in which each one's does
  panels_.for_each(pass, [&](Index k, const Panel<T>* panel) {
    const int owner = columns.owner(k);
    if (travels && columns.ranks > 1) {
      if (holder) pass_on(x.rows(stale[owner]), *holder, owner);
      const Range changed = changed_rows(by, k);
      for (Range& rows : stale) rows = hull(rows, changed);
      stale[owner] = {};
      holder = owner;
    }
    if (panel != nullptr && x.columns() > 0) take_step(by, *panel, x);
  });
  panels_.grid().wait(stream);
  if (holder) panels_.grid().row().broadcast(x.span().bytes(), *holder);
  panels_.grid().finish_messages();
}

// Those of this rank's that a panel's step may write. Swaps and reflections reach all below.
template <Scalar T>
Range Factors<T>::changed_rows(const Substitution& by, Index panel) const {
  const Range columns = panels_.layout().columns.block(panel);
  const Range diagonal{panels_.local_row(columns.begin), panels_.local_row(columns.end)};
  if (by.factor == Factor::upper) return by.op == Op::plain ? Range{0, diagonal.end} : diagonal;
  if (traits().hermitian && by.op == Op::adjoint) return diagonal;
  return {diagonal.begin, panels_.local_rows()};
}

// Between two ranks of a process row. The others do nothing.
template <Scalar T>
void Factors<T>::pass_on(Matrix<T> x, int from, int to) const {
  Channel& row = panels_.grid().row();
  if (x.empty() || (row.rank() != from && row.rank() != to)) return;
  const Event idle = panels_.trailing().stream->record();
  for (Index j = 0; j < x.columns(); ++j) {
    const DeviceBytes bytes = x.column(j).bytes();
    row.rank() == from ? row.send(bytes, to, idle) : row.receive(bytes, from, idle);
  }
  row.finish();
}

template <Scalar T>
void Factors<T>::take_step(const Substitution& by, const Panel<T>& panel, Matrix<T> x) const {
  if (by.factor == Factor::lower) return method_.solve_lower(panel, by.op, x, panels_.trailing());
  method_.solve_upper(panel, by.op, x, panels_.trailing(), panels_.local_row(by.first_row));
}

#define LADLE_INSTANTIATE(T) template class Factors<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
