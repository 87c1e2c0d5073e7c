#include "solvers/solve/inverse.hpp"

#include "solvers/solve/identity.hpp"

namespace ladle::solvers {
namespace {

template <Scalar T>
InverseProbe<T> make_probe(BlockOperators<T>& blocks, Index n, bool from_half, bool squared,
                           Norm norm) {
  const HostMatrix<T> p = blocks.on_host(BlockOperators<T>::of_rhs, n, 1);
  const HostMatrix<T> z = blocks.on_host(BlockOperators<T>::of_solutions, n, 1);
  fill_random(p.column(0));
  copy(z, p);
  if (squared) blocks.solve_triangle(Op::adjoint, z, Sharing::replicated);
  if (from_half) {
    blocks.solve_triangle(Op::plain, z, Sharing::replicated);
  } else {
    blocks.solve(Op::plain, p, z, Sharing::replicated);
  }
  const long double size = std::max(norm.scaled, norm.infinity);
  const bool root = from_half && blocks.factors().traits().definite;
  return {p.column(0), z.column(0), root ? std::sqrt(size) : squared ? size * size : size};
}

}  // namespace

template <Scalar T>
double invert(const Problem& problem, const SweepPlan& plan, BlockOperators<T>& blocks,
              Kernels<T>& kernels, const Results<T>& results, Norm norm, JobLog& log) {
  if (!problem.want.inverse && !problem.want.inverse_diagonal && !problem.want.covariance) return 0;
  const Factors<T>& factors = blocks.factors();
  const Index n = problem.columns;
  const bool from_half = problem.tall() || (factors.traits().definite && !problem.want.inverse);
  const InverseProbe<T> probe = make_probe(blocks, n, from_half, problem.want.covariance, norm);

  const MatrixTransfer<T>& transfer = blocks.transfer();
  const auto phase = log.phase("invert");
  log.begin_stage("invert", static_cast<double>(n * n * size_of<T>), "B");
  double error = 0;
  blocks.for_each_round({0, n}, plan.inverse_columns, [&](Range range, Index first) {
    const Matrix<T> y = blocks.on_device(0, range.size());
    set_to_identity(y, range, kernels, transfer, blocks.stream());
    if (problem.want.covariance) {
      // (A^H A)^-1 = R^-1 R^-H
      factors.solve_half(y.top(n), Sharing::distributed, first);
      factors.finish_solve(Op::plain, y.top(n), Sharing::distributed);
      error = std::max(error, results.write_inverse(range, y.top(n), transfer, probe));
    } else if (from_half) {
      factors.solve_half(y, Sharing::distributed, first);
      error = std::max(error, results.write_gram_diagonal(range, y.top(n), transfer, probe));
    } else {
      // The output is in C order, so its rows are wanted: the columns of A^-H.
      factors.solve(problem.on_factored(Op::adjoint), y, Sharing::distributed, first);
      error = std::max(error, results.write_inverse(range, y, transfer, probe));
    }
    log.advance(static_cast<double>(range.size() * transfer.comm().size() * n * size_of<T>));
    return true;
  });
  return transfer.comm().all_reduce_value(error, Reduction::max);
}

#define LADLE_INSTANTIATE(T)                                                                \
  template double invert(const Problem&, const SweepPlan&, BlockOperators<T>&, Kernels<T>&, \
                         const Results<T>&, Norm, JobLog&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
