#include "solvers/factor/factorization.hpp"

namespace ladle::solvers {

template <Scalar T>
void Factorization<T>::solve_upper(const Panel<T>& panel, Op op, Matrix<T> x, Queue<T>& queue,
                                   Index first_row) const {
  ProcessColumn<T> column = column_of(panel, queue);
  const Range above{std::min(first_row, panel.diagonal_rows.begin), panel.diagonal_rows.begin};
  // X1 -= U01^H X0;  X1 = op(U11)^-1 X1;  X0 -= U01 X1
  if (op == Op::adjoint) column.subtract_adjoint_product(above, x);
  kernels_.solve(Side::left, Part::upper, op, triangle(panel), x.rows(panel.diagonal_rows),
                 *queue.stream);
  if (op == Op::plain) column.subtract_product(above, x);
}

template <Scalar T>
std::vector<T> Factorization<T>::download_row(Matrix<T> row, const MatrixTransfer<T>& transfer) {
  std::vector<T> values(row.columns());
  transfer.download(HostMatrix<T>(values, 1, row.columns()), row);
  return values;
}

template <Scalar T>
Pivots Factorization<T>::inspect_diagonal(const Panel<T>& panel, const MatrixTransfer<T>& transfer,
                                          bool (*usable)(T)) const {
  Pivots pivots;
  double least = HUGE_VAL;
  Index position = panel.columns.begin;
  const Matrix<T> block = panel.has_diagonal() ? triangle(panel) : panel.diagonal_copy;
  for (const T pivot : download_row(block.diagonal(), transfer)) {
    const bool finite = std::isfinite(std::abs(pivot));
    if (!finite || !usable(pivot)) return {.breakdown = Breakdown{position, finite, least}};
    least = std::min<double>(least, std::abs(pivot));
    pivots.determinant *= Determinant::of(pivot);
    ++position;
  }
  return pivots;
}

#define LADLE_INSTANTIATE(T) template class Factorization<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
