#include "solvers/solve/solutions.hpp"

#include "framework/core/threads/background.hpp"
#include "solvers/checks/condition.hpp"
#include "solvers/checks/injection.hpp"
#include "solvers/checks/range.hpp"
#include "solvers/checks/rank.hpp"
#include "solvers/solve/factor_io.hpp"

namespace ladle::solvers {

template <Scalar T>
Solutions<T>::Solutions(const SweepPlan& plan, const SweepJobMemory& memory, const Input<T>& input,
                        BlockOperators<T>& blocks, const Results<T>& results, JobContext& job)
    : problem_(input.problem()),
      plan_(plan),
      memory_(memory),
      input_(input),
      blocks_(blocks),
      results_(results),
      job_(job),
      null_vector_(memory.null_vector.as<T>()),
      tolerances_(problem_) {}

template <Scalar T>
void Solutions<T>::start_early() {
  started_ = make_first_block();
  blocks_.transfer().upload(early_block().top(problem_.rows), started_->b);
}

template <Scalar T>
void Solutions<T>::advance(const Panel<T>& panel) const {
  if (!started_) return;
  blocks_.factors().advance_solve(problem_.on_factored(op_), panel, early_block());
}

template <Scalar T>
Outcome Solutions<T>::solve_all(Summary& summary, Norm norm, bool may_fall_back) {
  a_norm_ = norm;
  JobLog& log = job_.log;
  const Index leading = plan_.leading_rhs(problem_);
  const Bytes rhs_bytes = problem_.rows * size_of<T>;
  log.begin_stage("solve", static_cast<double>((problem_.nrhs + probe_count) * rhs_bytes), "B");
  Block first = solve_first_block();
  const double error = check_and_estimate(first, summary);
  if (problem_.saved) {
    outcome_.mismatched = problem_.a && are_mismatched(input_, probe_error_);
    if (!problem_.square()) flags_ = recall_rank(problem_, summary, log);
  } else {
    summary.probe_error = probe_error_;
    summary.flags = flags_ = problem_.square() ? RankFlags{} : examine_columns(summary.rcond);
  }
  refine_first_block(first, error, summary, may_fall_back);
  if (!accept(first)) return outcome_;
  log.advance(static_cast<double>((leading + probe_count) * rhs_bytes));

  blocks_.for_each_round({leading, problem_.nrhs}, plan_.block_columns, [&](Range rhs, Index) {
    Block block = make_block(rhs, 0, Sharing::distributed);
    log.advance(static_cast<double>(rhs.size() * job_.comm.size() * rhs_bytes));
    blocks_.solve(op_, block.b, block.x, block.sharing);
    refine(block, check(block), may_fall_back);
    return accept(block);
  });
  if (problem_.a && problem_.b && !outcome_.gave_up) {
    outcome_.given = job_.comm.all_reduce_value(largest_error_, Reduction::max);
  }
  return outcome_;
}

template <Scalar T>
typename Solutions<T>::Block Solutions<T>::make_block(Range rhs, Index probes,
                                                      Sharing sharing) const {
  const auto phase = job_.log.phase("read");
  const Index count = rhs.size() + probes;
  Block block{rhs,
              sharing,
              blocks_.on_host(BlockOperators<T>::of_rhs, problem_.rows, count),
              blocks_.on_host(BlockOperators<T>::of_solutions, problem_.columns, count),
              std::vector<BackwardError>(count, {.given = NAN}),
              std::vector<double>(count, NAN)};
  const Index step = std::max<Index>(256, ceil_div(rhs.size(), job_.threads.size()));
  job_.threads.for_each(ceil_div(rhs.size(), step), [&](Index index) {
    const Range part = chunk_of(rhs.size(), step, index);
    input_.read_scaled_rhs(shifted(part, rhs.begin), block.b.columns(part));
    if (problem_.system != SystemOp::transposed) return;
    for (T& value : block.b.columns(part).span()) value = conjugate(value);
  });
  if (probes > 0) fill_probes(block.b.right_of(rhs.size()));
  return block;
}

template <Scalar T>
typename Solutions<T>::Block Solutions<T>::make_first_block() const {
  return make_block({0, plan_.leading_rhs(problem_)}, probe_count, Sharing::replicated);
}

template <Scalar T>
typename Solutions<T>::Block Solutions<T>::solve_first_block() {
  Block block = started_ ? *started_ : make_first_block();
  if (started_) {
    const auto phase = job_.log.phase("solve");
    blocks_.factors().finish_solve(problem_.on_factored(op_), early_block(), block.sharing);
    blocks_.transfer().download(block.x, early_block().top(block.x.rows()));
  } else {
    blocks_.solve(op_, block.b, block.x, block.sharing);
  }
  return block;
}

// The shortest solution is orthogonal to A's null space. A random vector of that space, by the
// factors, joins the first probe's solution, whose check then shows that A agrees.
template <Scalar T>
void Solutions<T>::add_null_vector(Block& first) {
  blocks_.make_null_vector({null_vector_, problem_.columns, 1});
  const HostSpan<T> x = first.x.column(first.rhs.size());
  const auto weight = static_cast<Real<T>>(two_norm(x) / two_norm(null_vector_));
  for (Index i = 0; i < x.size(); ++i) x[i] += weight * null_vector_[i];
}

// Returns what check() does. The check needs only the host if it is made there, and the estimate on
// one rank only the device, so they then run side by side.
template <Scalar T>
double Solutions<T>::check_and_estimate(Block& first, Summary& summary) {
  const Index nrhs = first.rhs.size();
  HostMatrix<T> probes;
  HostMatrix<T> solutions;
  if (!problem_.saved) {
    const HostSpan<T> memory = memory_.estimate_blocks.as<T>();
    probes = {memory, problem_.rows, probe_count};
    solutions = {memory.from(probes.span().size()), problem_.columns, probe_count};
    copy(probes, first.b.right_of(nrhs));
    copy(solutions, first.x.right_of(nrhs));
  }
  if (!null_vector_.empty()) add_null_vector(first);
  const auto estimate = [&] {
    if (problem_.saved) return;
    summary.rcond = estimate_rcond<T>(
        op_ == Op::plain ? norms_.one_norm() : norms_.infinity_norm(), probes, solutions,
        [&](Op op, HostMatrix<T> from, HostMatrix<T> to, Index first_row) {
          blocks_.solve(op == Op::plain ? op_ : opposite(op_), from, to, Sharing::replicated,
                        first_row);
        });
  };
  Background beside;
  if (plan_.estimates_beside_check(problem_)) {
    beside.submit(estimate);
  } else {
    estimate();
  }
  const double error = check(first);
  beside.finish();
  probe_error_ = std::max(first.errors[nrhs].scaled, first.errors[nrhs + 1].scaled);
  return error;
}

template <Scalar T>
RankFlags Solutions<T>::examine_columns(double rcond) {
  const HostSpan<T> memory = memory_.estimate_blocks.as<T>();
  const HostMatrix<T> vectors(memory, problem_.order(), 2);
  const HostMatrix<T> product(memory.from(vectors.span().size()), problem_.height(), 1);
  const RankOperators<T> operators{
      .solve_triangle =
          [&](Op op, HostMatrix<T> v) { blocks_.solve_triangle(op, v, Sharing::replicated); },
      .gram =
          [&](HostMatrix<T> v) {
            blocks_.multiply(problem_.on_factored(Op::plain), v, product, Sharing::replicated);
            blocks_.multiply(problem_.on_factored(Op::adjoint), product, v, Sharing::replicated);
            return two_norm(product.column(0));
          }};
  return examine_rank(problem_, norms_, rcond, vectors, operators, job_.log);
}

// Single factors hide a singular value under their rounding errors, but refinement brings it out:
// the solution for the random probe then grows.
template <Scalar T>
void Solutions<T>::refine_first_block(Block& first, double error, Summary& summary,
                                      bool may_fall_back) {
  constexpr double most_growth = 100;
  const Index probe = first.x.columns() - 1;
  const double before = one_norm(first.x.column(probe));
  refine(first, error, may_fall_back);
  if (!problem_.mixed || outcome_.gave_up || outcome_.mismatched) return;
  const double after = one_norm(first.x.column(probe));
  summary.rcond = std::min(
      summary.rcond, one_norm(first.b.column(probe)) / after / static_cast<double>(a_norm_.scaled));
  outcome_.gave_up = outcome_.beyond_single = job_.comm.any(after > most_growth * before);
  // Factors with the wrong sign turn a part of the solution round, which refinement must undo.
  outcome_.rough_determinant = first.all_changes > 0.5;
}

// For a block that has been checked.
template <Scalar T>
void Solutions<T>::refine(Block& block, double error, bool may_fall_back) {
  const bool mismatched = outcome_.mismatched;
  // Where the probes' solutions are finite, the fault lies with the size of `b`.
  if (std::isinf(error) && std::isfinite(probe_error_) && !mismatched && !problem_.mixed) {
    outcome_.needs_scaling = problem_.tall() && !problem_.saved && !scaling_.active();
    if (!outcome_.needs_scaling) fail_overflow("x", problem_.type);
  }
  outcome_.unrefined = std::max(outcome_.unrefined, error);
  const bool hopeless =
      std::isinf(error) || (may_fall_back && error > Tolerances::of_factors(problem_).stable);
  if (!hopeless && (!flags_.dependent || mismatched)) {
    const double goal = mismatched ? 0 : tolerances_.good;
    if (problem_.mixed || traits_of(blocks_.method()).perturbs) {
      error = refine_by_gmres(block, error, goal);
    } else {
      error = refine_while_it_pays(error, goal, [&] {
        correct_directly(block);
        return check(block);
      });
    }
  }
  outcome_.refined = std::max(outcome_.refined, error);
  outcome_.steps = std::max(outcome_.steps, block.steps);
  // A nearby matrix's solution has a small backward error too, so it must be seen to converge.
  const bool unsettled = mismatched && !(block.change < std::cbrt(epsilon<T>));
  outcome_.gave_up = hopeless || unsettled || error > tolerances_.bound(flags_);
}

// In cycles, for as long as their pace would reach the bound in time. Returns the last error.
template <Scalar T>
double Solutions<T>::refine_by_gmres(Block& block, double error, double goal) {
  constexpr Index most_steps = 100;  // they take about as long as a large factorization in double
  while (error > goal && block.steps < most_steps) {
    const Index steps = correct_by_gmres(block);
    const double before = std::exchange(error, check(block));
    if (!(error <= before / 2)) break;
    const double cycles = std::log(error / tolerances_.acceptable) / std::log(before / error);
    if (cycles * static_cast<double>(steps) > static_cast<double>(most_steps - block.steps)) break;
  }
  return error;
}

// x += A^-1 r, or for least squares (R^H R)^-1 A^H r.
template <Scalar T>
void Solutions<T>::correct_directly(Block& block) {
  const Index count = block.x.columns();
  const HostMatrix<T> correction = spare_block(problem_.columns, count);
  if (problem_.tall()) {
    blocks_.solve_triangle(Op::adjoint, correction, block.sharing);
    blocks_.solve_triangle(Op::plain, correction, block.sharing);
  } else {
    blocks_.solve(op_, spare_block(problem_.rows, count), correction, block.sharing);
  }
  ++block.steps;
  add_corrections(block);
}

// Returns how many steps the cycle took.
template <Scalar T>
Index Solutions<T>::correct_by_gmres(Block& block) {
  std::vector<double> reductions(block.errors.size());
  std::ranges::transform(block.errors, reductions.begin(), [&](const BackwardError& error) {
    return std::min(tolerances_.aim / error.scaled, 0.1);
  });
  Gmres<T> gmres(spare_block(problem_.rows, block.x.columns()), reductions, memory_.krylov.as<T>(),
                 plan_.krylov_depth, job_.threads);
  const Index steps = gmres.run(
      [&](HostMatrix<T> from, HostMatrix<T> to) { blocks_.solve(op_, from, to, block.sharing); },
      [&](HostMatrix<T> from, HostMatrix<T> to) {
        const auto phase = job_.log.phase("refine");
        blocks_.multiply(op_, from, to, block.sharing);
      },
      job_.comm);
  block.steps += steps;
  add_corrections(block);
  return steps;
}

// They have taken the residuals' place.
template <Scalar T>
void Solutions<T>::add_corrections(Block& block) {
  const Index count = block.x.columns();
  const HostMatrix<T> correction = spare_block(problem_.columns, count);
  std::vector<double> changes(count + 1);
  job_.threads.for_each(count, [&](Index j) {
    for (Index i = 0; i < block.x.rows(); ++i) block.x(i, j) += correction(i, j);
    const double size = two_norm(block.x.column(j));
    changes[j] = size > 0 ? two_norm(correction.column(j)) / size : 0;
  });
  block.change = job_.comm.all_reduce_value(std::ranges::max(changes), Reduction::max);
  block.all_changes += block.change;
}

// Writes a block, if refinement has made it good enough.
template <Scalar T>
bool Solutions<T>::accept(const Block& block) {
  if (outcome_.gave_up) return false;
  if (block.sharing == Sharing::distributed || job_.comm.is_root()) write(block);
  return true;
}

// Returns the largest error of all ranks, or 0 if there is no A to check against. It leaves the
// residuals r in their block, or for least squares A^H r.
template <Scalar T>
double Solutions<T>::check(Block& block) {
  if (!problem_.a) return 0;
  const auto phase = job_.log.phase("check");
  InjectedError::strike(InjectedError::solution, block.x);
  const Index count = block.x.columns();
  HostMatrix<T> residuals = spare_block(problem_.rows, count);
  blocks_.multiply(op_, block.x, residuals, block.sharing);
  job_.threads.for_each(count, [&](Index j) {
    for (Index i = 0; i < residuals.rows(); ++i) residuals(i, j) = block.b(i, j) - residuals(i, j);
    if (problem_.tall())
      block.residual_norms[j] = two_norm(residuals.column(j).from(problem_.added_rows));
  });
  if (problem_.tall()) {
    const HostMatrix<T> normal = spare_block(problem_.columns, count);
    blocks_.multiply(Op::adjoint, std::exchange(residuals, normal), normal, block.sharing);
  }
  job_.threads.for_each(count, [&](Index j) {
    const HostSpan<T> x = block.x.column(j);
    const Norm b = norm_of(block.b.column(j), problem_, scaling_.of_equations(op_), -1);
    block.errors[j] =
        solution_error(problem_, norms_, scaling_, a_norm_, b, x, residuals.column(j));
    if (problem_.wide() && j < block.rhs.size()) block.errors[j].include(cosine(null_vector_, x));
  });
  double largest = 0;
  for (const BackwardError& error : block.errors) largest = std::max(largest, error.scaled);
  return job_.comm.all_reduce_value(largest, Reduction::max);
}

template <Scalar T>
void Solutions<T>::write(const Block& block) {
  const Index count = block.rhs.size();
  if (count == 0) return;
  JobLog& log = job_.log;
  const auto phase = log.phase("write");
  const HostMatrix<T> x = block.x.left(count);
  std::vector<double> errors(count);
  job_.threads.for_each(count, [&](Index j) {
    errors[j] = block.errors[j].given;
    results_.check_range(x.column(j), largest_of(block.b.column(j)) / a_norm_.scaled);
    if (problem_.tall() && !problem_.saved && !flags_.dependent) {
      check_for_swamping(problem_, norms_, scaling_, x.column(j), log);
    }
  });
  results_.write_solutions(block.rhs, x, errors, block.residual_norms,
                           spare_block(x.rows(), count).span());
  if (problem_.want.quadratic_form) results_.write_quadratic_forms(block.rhs, block.b, x);
  largest_error_ = std::max(largest_error_, std::ranges::max(errors));
}

template <Scalar T>
Matrix<T> Solutions<T>::early_block() const {
  return {memory_.early_block.as<T>(), plan_.layout.rows.length, started_->b.columns(),
          plan_.layout.stride};
}

#define LADLE_INSTANTIATE(T) template class Solutions<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
