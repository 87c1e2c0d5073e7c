#include "solvers/batch/request.hpp"

#include "solvers/checks/range.hpp"
#include "solvers/problem/datasets.hpp"

namespace ladle::solvers::batch {
namespace {

// The kernel has three factorizations of its own.
Factorization factorization_for(Method method) {
  const MethodTraits& traits = traits_of(method);
  return traits.definite   ? Factorization::cholesky
         : traits.reflects ? Factorization::qr
                           : Factorization::lu;
}

Parameters parameters_of(const Problem& problem) {
  const Stored half = problem.triangle == Triangle::lower ? Stored::lower : Stored::upper;
  return {
      .type = problem.type,
      .n = checked_int(problem.rows),
      .nrhs = problem.nrhs,
      .shared_rhs = problem.shared_rhs,
      .factorization = factorization_for(problem.planned_method()),
      .fall_back = problem.method == Method::automatic,
      .stored = problem.triangle ? half : Stored::whole,
      .hermitian = problem.symmetry == Symmetry::hermitian,
      .real_sign = !problem.complex_matrix,
      .transposed = problem.system != SystemOp::plain,
      .conjugated = problem.system == SystemOp::adjoint,
      .shift = problem.shift,
      .imaginary_shift = problem.imaginary_shift,
      .narrows_a = narrows(problem.a, problem.type) || (problem.type.single && problem.shifted()),
      .narrows_b = narrows(problem.b, problem.type)};
}

}  // namespace

Request::Request(const Problem& of_batch)
    : problem(of_batch),
      method(problem.planned_method()),
      parameters(parameters_of(problem)),
      columns(problem.nrhs +
              (problem.want.inverse || problem.want.inverse_diagonal ? problem.rows : 0)) {
  for (const auto& [kind, dataset] : result_datasets(problem)) {
    const Shape each(dataset.shape.begin() + 1, dataset.shape.end());
    results.push_back({kind, checked_multiply(element_count(each), dataset.type.size)});
  }
  results.push_back({Result::notes, size_of<Notes>});
}

Bytes Request::result_bytes() const {
  Bytes bytes = 0;
  for (const ResultSize& result : results) bytes = checked_add(bytes, result.bytes);
  return bytes;
}

}  // namespace ladle::solvers::batch
