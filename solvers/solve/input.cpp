#include "solvers/solve/input.hpp"

#include "solvers/checks/accuracy.hpp"
#include "solvers/checks/diagnosis.hpp"
#include "solvers/checks/range.hpp"
#include "solvers/matrix/sources/shifted.hpp"

namespace ladle::solvers {

template <Scalar T>
Input<T>::Input(const Problem& problem, const Scaling& scaling, const MatrixTransfer<T>& transfer,
                ReadContext& reading)
    : problem_(problem), scaling_(scaling), transfer_(transfer), log_(reading.log()) {
  if (problem.b) b_ = problem.b->open(transfer, reading);
  if (!problem.a) return;
  m_ = a_ = problem.a->open(transfer, reading);
  // A Hermitian matrix is its own adjoint.
  const bool adjoint = problem.adjoint && !(problem.triangle && problem.declared_hermitian());
  if (adjoint) m_ = std::make_shared<Adjoint<T>>(m_);
  if (problem.triangle) {
    m_ = std::make_shared<Symmetric<T>>(m_, (problem.triangle == Triangle::lower) != adjoint,
                                        problem.symmetry == Symmetry::hermitian);
  }
  const Diagonal shift{problem.shifts ? 1.0 : std::complex(problem.shift, problem.imaginary_shift),
                       problem.shifts, problem.adjoint};
  m_ = with_shift(m_, shift, reading, &lost_shifts_);
  m_ = std::make_shared<Scaled<T>>(m_, problem.adjoint ? scaling.columns : scaling.rows,
                                   problem.adjoint ? scaling.rows : scaling.columns);
}

template <Scalar T>
void Input<T>::read_rhs(const Box& box, HostMatrix<T> to) const {
  if (to.empty()) return;
  b_->read(box, Layout::column_major, to.span());
  for (Index j = 0; j < to.columns(); ++j) {
    for (Index i = 0; i < to.rows(); ++i) {
      const Index row = box.rows.begin + i - problem_.added_rows;
      if (!is_finite(to(i, j)))
        fail_not_finite(*problem_.b, problem_.type, to(i, j), row, box.columns.begin + j);
    }
  }
}

template <Scalar T>
void Input<T>::read_scaled_rhs(Range columns, HostMatrix<T> to) const {
  read_rhs({{0, problem_.rows}, columns}, to);
  for (Index j = 0; j < to.columns(); ++j) scale_rhs(to.column(j));
}

template <Scalar T>
void Input<T>::scale_rhs(HostSpan<T> rhs) const {
  const bool narrowed = problem_.weights || narrows(problem_.b, problem_.type);
  const Exponents& exponents = scaling_.of_equations(problem_.system_op());
  if (!exponents.active()) {
    if (narrowed) check_underflow("b", largest_of(rhs) / least_normal<T>, problem_.type, log_);
    return;
  }
  long double largest = 0;
  long double blurred = 0;  // entries under this, as scaled, lost digits when they were narrowed
  bool flushed = false;
  for (Index i = 0; i < rhs.size(); ++i) {
    const int exponent = exponents[i];
    const long double given = modulus_of(rhs[i]);
    if (given == 0) continue;
    const long double size = std::ldexp(given, exponent);
    largest = std::max(largest, size);
    if (narrowed && given < least_normal<T>) {
      blurred = std::max(blurred, std::ldexp(least_normal<T>, exponent));
    }
    flushed |= size < least_normal<T> && given >= least_normal<T>;
    rhs[i] = scale(rhs[i], exponent);
    // With entries of A near 1, x is at least about as large as b.
    if (!is_finite(rhs[i])) fail_overflow("x", problem_.type);
  }
  if (blurred > 0) check_underflow("b", largest / blurred, problem_.type, log_);
  check_underflow("x", largest / least_normal<T>, problem_.type, log_);
  if (flushed && largest >= least_normal<T>) warn_of_underflow("x", problem_.type, log_);
}

#define LADLE_INSTANTIATE(T) template class Input<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
