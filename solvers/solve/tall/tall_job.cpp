#include "solvers/solve/tall/tall_job.hpp"

#include "solvers/checks/condition.hpp"
#include "solvers/checks/diagnosis.hpp"
#include "solvers/checks/injection.hpp"
#include "solvers/checks/range.hpp"
#include "solvers/checks/rank.hpp"
#include "solvers/solve/inspection.hpp"
#include "solvers/solve/results.hpp"
#include "solvers/solve/tall/row_passes.hpp"

namespace ladle::solvers {
namespace {

template <Scalar T>
class TallJob {
 public:
  TallJob(const Problem& problem, const TallPlan& plan, JobContext& job)
      : problem_(problem),
        plan_(plan),
        job_(job),
        n_(problem.columns),
        tolerances_(problem),
        rows_(problem, plan, job),
        results_(problem, scaling_, job) {}

  void run() {
    if (!plan_.tries_gram || !solve_by_gram()) {
      while (!solve_by_reflections()) norms_.equilibrate(rows_.rescale(), {});
    }
    job_.log.add_figures({.refinement_steps = most_steps_});
    if (job_.comm.is_root()) results_.write_summary({.rcond = rcond_});
    const auto phase = job_.log.phase("write");
    job_.output.finish();
  }

 private:
  // Returns false where A^H r overflows, as it need not once A's columns are scaled.
  bool solve_by_reflections() {
    factor([&] { rows_.factor_by_reflections(rows_.rhs_of(0)); });
    require_usable_pivots();
    inspect_triangle();
    flags_ = examine_rank(problem_, norms_, rcond_, rows_.on_host(TallBlock::solutions, 2),
                          rank_operators(), job_.log);
    for (Index block = 0; !rows_.rhs_of(block).empty(); ++block) {
      if (block > 0) rows_.factor_by_reflections(rows_.rhs_of(block));
      if (!solve_from_c(rows_.rhs_of(block))) return false;
    }
    if (problem_.want.covariance || problem_.want.inverse_diagonal) invert();
    if (factor_error_ > tolerances_.stable) {
      warn_of_inaccurate_factors(problem_, factor_error_, job_.log);
    }
    return true;
  }

  // Bjorck's corrected seminormal equations, with R from Cholesky. Each correction shrinks the
  // error by about epsilon times the squared condition number, down to that of QR. Returns false,
  // and has said nothing of its own, where that is not sure to happen.
  bool solve_by_gram() {
    bool definite = false;
    factor([&] { definite = rows_.factor_by_gram(); });
    if (!definite) return false;
    inspect_triangle();
    const double smallest =
        smallest_singular_value(norms_, rows_.on_host(TallBlock::solutions, 2), rank_operators());
    const double shrinking = usual_rounding(problem_) * epsilon<T> / (smallest * smallest);
    if (job_.comm.any(!(shrinking < 1.0 / 64 && factor_error_ <= tolerances_.stable))) return false;
    for (Index block = 0; !rows_.rhs_of(block).empty(); ++block) {
      if (!solve_seminormal(rows_.rhs_of(block), shrinking)) return false;
    }
    return true;
  }

  template <class Pass>
  void factor(Pass pass) {
    pass();
    if (!std::exchange(inspected_, true)) {
      inspect_matrix(rows_.input(), norms_, job_.log);
      if (norms_.badly_scaled()) {
        norms_.equilibrate(rows_.rescale(), {});
        pass();
      }
    }
    a_norm_ = norms_.frobenius_norm(scaling_);
  }

  void require_usable_pivots() {
    const HostMatrix<T> diagonal(rows_.on_host(TallBlock::spare, 1).span(), 1, n_);
    transfer_.download(diagonal, tsqr_.r().diagonal());
    for (Index j = 0; j < n_; ++j) {
      const bool finite = is_finite(diagonal(0, j));
      if (!finite || diagonal(0, j) == T{0})
        fail_broken_down(problem_, Method::qr, j, finite, false);
    }
  }

  // Estimates rcond. Q keeps the columns' lengths, which checks R even where there is no b.
  void inspect_triangle() {
    std::mutex mutex;
    const HostSpan<Real<T>> sums =
        rows_.on_host(TallBlock::spare, 1).span().template as<Real<T>>().first(n_);
    std::fill(sums.begin(), sums.end(), 0);
    ColumnSquares squares(n_);
    transfer_.download(tsqr_.r(), [&](const Box& box, HostMatrix<T> tile) {
      squares.add(box.columns, tile);
      for (Index j = 0; j < tile.columns(); ++j) {
        const double sum = one_norm(tile.column(j));
        const std::lock_guard lock(mutex);
        sums[box.columns.begin + j] += sum;
      }
    });
    factor_error_ = 0;
    for (Index j = 0; j < n_; ++j) {
      const auto length = static_cast<double>(std::sqrt(squares.sums()[j]));
      factor_error_ = std::max(factor_error_, std::abs(length / norms_.length(j) - 1));
    }
    rcond_ = estimate_rcond_of_r(
        job_.comm.broadcast_value<double>(*std::max_element(sums.begin(), sums.end()), 0));
  }

  double estimate_rcond_of_r(double norm) {
    const SolveWith<T> solve = [&](Op op, HostMatrix<T> from, HostMatrix<T> to,
                                   Index /*first_row*/) {
      copy(to, from);
      solve_triangle(op, to);
    };
    const HostMatrix<T> probes = rows_.on_host(TallBlock::normal_residuals, probe_count);
    const HostMatrix<T> solutions = rows_.on_host(TallBlock::solutions, probe_count);
    fill_probes(probes);
    solve(Op::plain, probes, solutions, 0);
    return estimate_rcond(norm, probes, solutions, solve);
  }

  RankOperators<T> rank_operators() {
    const auto gram = [this](HostMatrix<T> v) {
      const RhsNorms found = rows_.normal_residual({}, v, v);
      for (T& value : v.column(0)) value = -value;
      return static_cast<double>(found.residual[0]);
    };
    return {[this](Op op, HostMatrix<T> v) { solve_triangle(op, v); }, gram};
  }

  bool solve_from_c(Range rhs) {
    const HostMatrix<T> x = rows_.on_host(TallBlock::solutions, rhs.size());
    transfer_.download(x, tsqr_.c(rhs.size()));
    solve_triangle(Op::plain, x);
    double error = check(rhs);
    if (std::isinf(error) && !scaling_.active()) return false;
    if (std::isinf(error) && !flags_.dependent) fail_overflow("x", problem_.type);
    factor_error_ = std::max(factor_error_, error);
    Index steps = 0;
    error = refine_while_it_pays(error, flags_.dependent ? HUGE_VAL : tolerances_.good, [&] {
      most_steps_ = std::max(most_steps_, ++steps);
      correct(rhs);
      return check(rhs);
    });
    if (error > tolerances_.bound(flags_)) fail_inaccurate(problem_, Method::qr, error);
    if (job_.comm.is_root()) write(rhs);
    return true;
  }

  bool solve_seminormal(Range rhs, double shrinking) {
    const HostMatrix<T> x = rows_.on_host(TallBlock::solutions, rhs.size());
    const HostMatrix<T> normal = rows_.on_host(TallBlock::normal_residuals, rhs.size());
    std::ranges::fill(x.span(), T{0});
    // A^H b could underflow.
    for (const long double b : rows_.gradient(rhs, x, normal)) {
      if (b > 0 && b < std::cbrt(least_normal<T>)) return false;
    }
    correct(rhs);
    Index steps = 0;
    refine_while_it_pays(HUGE_VAL, epsilon<T> / shrinking, [&] {
      most_steps_ = std::max(most_steps_, ++steps);
      rows_.gradient(rhs, x, normal);
      return correct(rhs);
    });
    if (check(rhs) > tolerances_.acceptable) return false;
    if (job_.comm.is_root()) write(rhs);
    return true;
  }

  // x += (R^H R)^-1 A^H r. Returns the largest relative change, with A's columns at one length.
  double correct(Range rhs) {
    const HostMatrix<T> x = rows_.on_host(TallBlock::solutions, rhs.size());
    const HostMatrix<T> step = rows_.on_host(TallBlock::normal_residuals, rhs.size());
    solve_triangle(Op::adjoint, step);
    solve_triangle(Op::plain, step);
    long double largest = 0;
    for (Index j = 0; j < x.columns(); ++j) {
      long double change = 0;
      long double size = 0;
      for (Index i = 0; i < n_; ++i) {
        x(i, j) += step(i, j);
        change += norms_.length(i) * modulus_of(step(i, j));
        size += norms_.length(i) * modulus_of(x(i, j));
      }
      if (size > 0) largest = std::max(largest, change / size);
    }
    return static_cast<double>(largest);
  }

  // Returns the largest backward error of the solutions on the host, and leaves A^H r beside them.
  double check(Range rhs) {
    const HostMatrix<T> x = rows_.on_host(TallBlock::solutions, rhs.size());
    const HostMatrix<T> normal = rows_.on_host(TallBlock::normal_residuals, rhs.size());
    InjectedError::strike(InjectedError::solution, x);
    lengths_ = rows_.normal_residual(rhs, x, normal);
    errors_.clear();
    double largest = 0;
    for (Index j = 0; j < rhs.size(); ++j) {
      const long double b = lengths_.b[j];
      const BackwardError error = solution_error(problem_, norms_, scaling_, a_norm_, {b, b},
                                                 x.column(j), normal.column(j));
      errors_.push_back(error.given);
      largest = std::max(largest, error.scaled);
    }
    return job_.comm.all_reduce_value(largest, Reduction::max);
  }

  void write(Range rhs) {
    const HostMatrix<T> x = rows_.on_host(TallBlock::solutions, rhs.size());
    for (Index j = 0; j < rhs.size(); ++j) {
      if (problem_.weights || narrows(problem_.b, problem_.type)) {
        const long double typical = lengths_.b[j] / std::sqrt(static_cast<double>(problem_.rows));
        check_underflow("b", typical / least_normal<T>, problem_.type, job_.log);
      }
      results_.check_range(x.column(j), lengths_.b[j] / a_norm_.scaled);
      if (!flags_.dependent) {
        check_for_swamping(problem_, norms_, scaling_, x.column(j), job_.log);
      }
    }
    job_.log.add_figures({.backward_error = std::ranges::max(errors_)});
    const std::vector<double> residual_norms(lengths_.residual.begin(), lengths_.residual.end());
    results_.write_solutions(rhs, x, errors_, residual_norms,
                             rows_.on_host(TallBlock::spare, rhs.size()).span());
  }

  // (A^H A)^-1 = R^-1 R^-H. Every rank has R, and takes some of the columns. The diagonal needs
  // only the second factor.
  void invert() {
    const auto phase = job_.log.phase("invert");
    const bool whole = problem_.want.covariance;
    const HostMatrix<T> p = rows_.on_host(TallBlock::spare, 1);
    const HostMatrix<T> z = rows_.on_host(TallBlock::solutions, 1);
    fill_random(p.column(0));
    copy(z, p);
    if (whole) solve_triangle(Op::adjoint, z);
    solve_triangle(Op::plain, z);
    const InverseProbe<T> probe{p.column(0), z.column(0), std::pow(a_norm_.scaled, whole ? 2 : 1)};
    rows_.for_own_unit_columns([&](Range range, Matrix<T> y) {
      tsqr_.solve(Op::adjoint, y);
      if (whole) tsqr_.solve(Op::plain, y);
      const double error = whole ? results_.write_inverse(range, y, transfer_, probe)
                                 : results_.write_gram_diagonal(range, y, transfer_, probe);
      if (error > tolerances_.stable) fail_inaccurate_inverse(problem_, Method::qr, error);
    });
  }

  // v = op(R)^-1 v
  void solve_triangle(Op op, HostMatrix<T> v) {
    rows_.through_device(v, [&](Matrix<T> y) { tsqr_.solve(op, y); });
  }

  const Problem& problem_;
  const TallPlan& plan_;
  JobContext& job_;
  Index n_;
  Tolerances tolerances_;
  RowPasses<T> rows_;
  const Scaling& scaling_ = rows_.scaling();
  const MatrixNorms& norms_ = rows_.norms();
  const MatrixTransfer<T>& transfer_ = rows_.transfer();
  const Tsqr<T>& tsqr_ = rows_.tsqr();
  Results<T> results_;
  bool inspected_ = false;
  Norm a_norm_;
  double rcond_ = 0;
  RankFlags flags_;
  double factor_error_ = 0;  // the largest that R has shown
  Index most_steps_ = 0;     // of refinement
  // What the latest check found, for each right-hand side.
  RhsNorms lengths_;
  std::vector<double> errors_;
};

}  // namespace

void run_tall(const Problem& problem, const TallPlan& plan, JobContext& job) {
  dispatch(problem.type, [&]<Scalar T>(T) { TallJob<T>(problem, plan, job).run(); });
}

}  // namespace ladle::solvers
