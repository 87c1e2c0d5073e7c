#include "solvers/kernels/kernels.hpp"

namespace ladle::solvers {

// Halving the triangle leaves nearly all the work to products, which every back end does best.
template <Scalar T>
void Kernels<T>::solve(Side side, Part part, Op op, Matrix<T> a, Matrix<T> b, Stream& stream,
                       const Subtract& subtract) {
  if (b.empty()) return;
  const Index leaf = solved_at_once(side, b);
  if (a.rows() <= leaf) return solve_small(side, part, op, a, b, stream);

  Range first{0, round_up(a.rows() / 2, leaf)};
  Range second{first.end, a.rows()};
  const Matrix<T> corner = part == Part::upper ? a.block(first, second) : a.block(second, first);
  if (!runs_forward(side, part, op)) std::swap(first, second);
  const Matrix<T> b1 = side == Side::left ? b.rows(first) : b.columns(first);
  const Matrix<T> b2 = side == Side::left ? b.rows(second) : b.columns(second);

  const auto update = [&](Op op_x, Matrix<T> x, Op op_y, Matrix<T> y) {
    subtract ? subtract(op_x, x, op_y, y, b2) : multiply(-1, op_x, x, op_y, y, 1, b2, stream);
  };

  solve(side, part, op, a.block(first, first), b1, stream, subtract);
  side == Side::left ? update(op, corner, Op::plain, b1) : update(Op::plain, b1, op, corner);
  solve(side, part, op, a.block(second, second), b2, stream, subtract);
}

#define LADLE_INSTANTIATE(T) template class Kernels<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
