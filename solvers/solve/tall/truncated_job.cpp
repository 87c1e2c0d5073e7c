#include "solvers/solve/tall/truncated_job.hpp"

#include "solvers/checks/condition.hpp"
#include "solvers/checks/diagnosis.hpp"
#include "solvers/checks/injection.hpp"
#include "solvers/checks/range.hpp"
#include "solvers/checks/rank.hpp"
#include "solvers/matrix/rounding.hpp"
#include "solvers/solve/inspection.hpp"
#include "solvers/solve/results.hpp"
#include "solvers/solve/tall/spectrum.hpp"

namespace ladle::solvers {
namespace {

// With M = Q U diag(s) V^H, and G = V diag(1 / (s^2 + ridge)) V^H over the values that are kept:
//   tall, A = M      x = V diag(s / (s^2 + ridge)) U^H c, and then x += G (A^H r - ridge x)
//   wide, A = M^H    x = A^H y, where y += G (r - ridge y) from zero
template <Scalar T>
class TruncatedJob {
 public:
  TruncatedJob(const Problem& problem, const TallPlan& plan, JobContext& job)
      : problem_(problem),
        job_(job),
        n_(problem.order()),
        tolerances_(problem),
        rows_(problem, plan, job),
        results_(problem, rows_.scaling(), job),
        s_(rows_, job) {}

  void run() {
    rows_.factor_by_reflections(first_rhs());
    inspect_matrix(rows_.input(), rows_.norms(), job_.log);
    if (std::abs(normalizer_of_a()) > std::numeric_limits<Real<T>>::max_exponent / 4) rescale();
    while (!solve_all()) rescale();
    if (problem_.want.covariance || problem_.want.inverse_diagonal) invert();
    job_.log.add_figures({.refinement_steps = most_steps_});
    if (job_.comm.is_root()) results_.write_summary({.rcond = rcond(), .rank = rank_});
    const auto phase = job_.log.phase("write");
    job_.output.finish();
  }

 private:
  Range first_rhs() const { return problem_.wide() ? Range{} : rows_.rhs_of(0); }
  int normalizer_of_a() const { return normalizer(exponent_of(rows_.norms().one_norm())); }

  // The singular values are those of A as given, so it is scaled only as a whole.
  void rescale() {
    exponent_ = normalizer_of_a();
    Scaling& scaling = rows_.rescale();
    std::ranges::fill((problem_.wide() ? scaling.rows : scaling.columns).values(), exponent_);
    rows_.factor_by_reflections(first_rhs());
  }

  // From the triangle. Returns false where A^H r overflows, as it need not once A is scaled.
  bool solve_all() {
    ridge_ = std::ldexp(static_cast<long double>(problem_.ridge), 2 * exponent_);
    a_norm_ = 0;
    for (Index j = 0; j < n_; ++j) a_norm_ = std::hypot(a_norm_, rows_.norms().length(j));
    s_.decompose(first_rhs().size());
    const long double least = problem_.rank_tolerance.value() * s_[0];
    rank_ = 0;
    while (rank_ < n_ && s_[rank_] > 0 && s_[rank_] >= least) ++rank_;
    check_decomposition();
    for (Index block = 0; !rows_.rhs_of(block).empty(); ++block) {
      const Range rhs = rows_.rhs_of(block);
      if (problem_.wide()) {
        solve_wide(rhs);
        continue;
      }
      if (block > 0) {
        rows_.factor_by_reflections(rhs);
        s_.decompose(rhs.size());
      }
      if (!solve_tall(rhs)) return false;
    }
    return true;
  }

  long double damped(Index i) const { return s_[i] * s_[i] + ridge_; }
  long double gain(Index i) const { return i < rank_ ? 1 / damped(i) : 0; }
  double rcond() const {
    return rank_ == 0 ? 1 : static_cast<double>(std::sqrt(damped(rank_ - 1) / damped(0)));
  }

  static T times(T value, long double factor) {
    return narrow<T>(std::complex<double>(std::complex<long double>(value) * factor));
  }
  template <class Factor>
  static void scale_rows(HostMatrix<T> v, Factor factor) {
    for (Index j = 0; j < v.columns(); ++j) {
      for (Index i = 0; i < v.rows(); ++i) v(i, j) = times(v(i, j), factor(i));
    }
  }
  static void add(HostMatrix<T> to, long double factor, HostMatrix<T> v) {
    for (Index i = 0; i < to.span().size(); ++i) to.span()[i] += times(v.span()[i], factor);
  }

  // Multiplies the input by two vectors V w: one from all of V, and one from what is dropped.
  void check_decomposition() {
    const HostMatrix<T> w = rows_.on_host(TallBlock::solutions, 2);
    const HostMatrix<T> product = rows_.on_host(TallBlock::normal_residuals, 2);
    for (Index j = 0; j < 2; ++j) fill_random(w.column(j));
    std::fill_n(w.column(1).data(), rank_, T{0});
    copy(product, w);
    s_.rotate(Op::plain, product);
    const RhsNorms found = rows_.normal_residual({}, product, product);
    s_.rotate(Op::adjoint, product);
    double error = 0;
    for (Index j = 0; j < (rank_ < n_ ? 2 : 1) && a_norm_ > 0; ++j) {
      const long double size = a_norm_ * two_norm(w.column(j));
      long double expected = 0;
      for (Index i = 0; i < n_; ++i) {
        expected += square_of(w(i, j)) * s_[i] * s_[i];
        product(i, j) += times(w(i, j), s_[i] * s_[i]);
      }
      const long double miss =
          std::abs(found.residual[j] - std::sqrt(expected)) + two_norm(product.column(j)) / a_norm_;
      if (!std::isfinite(miss)) fail_inaccurate(problem_, Method::qr, HUGE_VAL);
      error = std::max(error, static_cast<double>(miss / size));
    }
    if (error > tolerances_.stable) warn_of_inaccurate_factors(problem_, error, job_.log);
    const double rounding = std::max(usual_rounding(problem_) * epsilon<T>, 4 * error);
    flags_.dependent = rcond() < rounding;
    if (flags_.dependent) warn_of_tolerance(problem_, rcond(), rounding, job_.log);
  }

  bool solve_tall(Range rhs) {
    const HostMatrix<T> x = rows_.on_host(TallBlock::solutions, rhs.size());
    const HostMatrix<T> miss = rows_.on_host(TallBlock::normal_residuals, rhs.size());
    rows_.transfer().download(x, rows_.tsqr().c(rhs.size()));
    scale_rows(x, [&](Index i) { return s_[i] * gain(i); });
    s_.rotate(Op::plain, x);
    const auto check = [&] {
      InjectedError::strike(InjectedError::solution, x);
      lengths_ = rows_.normal_residual(rhs, x, miss);
      add(miss, -ridge_, x);
      return std::max(error_of(x, miss), dropped_part(x));
    };
    const double error = check();
    if (std::isinf(error) && !rows_.scaling().active()) return false;
    refine(error, [&] {
      add(x, 1, step_for(miss));
      return check();
    });
    write(rhs, x, rows_.on_host(TallBlock::spare, rhs.size()));
    return true;
  }

  void solve_wide(Range rhs) {
    const Index count = rhs.size();
    const HostMatrix<T> both(rows_.memory().svd->long_blocks.template as<T>(), problem_.columns,
                             2 * count);
    const HostMatrix<T> own = both.left(count);  // this rank's rows of x, and zeros
    const HostMatrix<T> x = both.right_of(count);
    const HostMatrix<T> b = rows_.on_host(TallBlock::rhs, count);
    const HostMatrix<T> y = rows_.on_host(TallBlock::multipliers, count);
    const HostMatrix<T> miss = rows_.on_host(TallBlock::normal_residuals, count);
    rows_.input().read_scaled_rhs(rhs, b);
    // y is b over the squares of the singular values, and so would leave the range before x does.
    std::vector<int> exponents(count);
    for (Index j = 0; j < count; ++j) {
      exponents[j] = normalizer(exponent_of(static_cast<double>(largest_of(b.column(j)))));
      for (T& value : b.column(j)) value = scale(value, exponents[j]);
    }
    std::ranges::fill(own.span(), T{0});
    std::ranges::fill(y.span(), T{0});
    copy(miss, b);
    s_.rotate(Op::adjoint, miss);
    const auto step = [&] {
      add(y, 1, step_for(miss));
      for (T& value : miss.span()) value = -value;
      rows_.subtract_product(own, miss, miss);
      copy(x, own);
      job_.comm.all_reduce(x.span().template as<Real<T>>(), Reduction::sum);
      lengths_ = {};
      for (Index j = 0; j < count; ++j) {
        for (Index i = 0; i < n_; ++i) miss(i, j) = b(i, j) - miss(i, j);
        lengths_.b.push_back(two_norm(b.column(j)));
        lengths_.residual.push_back(std::ldexp(two_norm(miss.column(j)), -exponent_));
      }
      add(miss, -ridge_, y);
      return error_of(x, miss);
    };
    refine(step(), [&] {
      drop_what_is_met(miss);
      return step();
    });
    for (Index j = 0; j < count; ++j) {
      for (T& value : x.column(j)) value = scale(value, -exponents[j]);
      lengths_.b[j] = std::ldexp(lengths_.b[j], -exponents[j]);
      lengths_.residual[j] = std::ldexp(lengths_.residual[j], -exponents[j]);
    }
    write(rhs, x, own);
  }

  // The largest backward error, in the directions that are kept. It leaves `miss` in V's basis.
  double error_of(HostMatrix<T> x, HostMatrix<T> miss) {
    s_.rotate(Op::adjoint, miss);
    const auto norm = [](long double size) { return Norm{size, size}; };
    const long double a = std::sqrt(a_norm_ * a_norm_ + (problem_.tall() ? ridge_ : 0));
    errors_.clear();
    double largest = 0;
    for (Index j = 0; j < x.columns(); ++j) {
      const BackwardError error =
          backward_error(problem_, norm(a), norm(lengths_.b[j]), norm(two_norm(x.column(j))),
                         norm(two_norm(miss.column(j).first(rank_))));
      errors_.push_back(error.given);
      largest = std::max(largest, error.scaled);
    }
    return job_.comm.all_reduce_value(largest, Reduction::max);
  }

  // Where a singular value is small, a step for mere rounding error would bring more than it takes.
  void drop_what_is_met(HostMatrix<T> miss) const {
    for (Index j = 0; j < miss.columns(); ++j) {
      const HostSpan<T> kept = miss.column(j).first(rank_);
      const double met = two_norm(kept) / errors_[j] * tolerances_.good / 2 / std::sqrt(rank_);
      std::ranges::replace_if(
          kept, [&](T value) { return std::abs(value) < met; }, T{0});
    }
  }

  // The shortest solution has none. No step would remove it, so it gets the looser bound.
  double dropped_part(HostMatrix<T> x) {
    const HostMatrix<T> rotated = rows_.on_host(TallBlock::spare, x.columns());
    copy(rotated, x);
    s_.rotate(Op::adjoint, rotated);
    long double largest = 0;
    for (Index j = 0; j < x.columns(); ++j) {
      const long double size = two_norm(x.column(j)) + least_normal<T> * n_;
      largest = std::max(largest, two_norm(rotated.column(j).from(rank_)) / size);
    }
    return static_cast<double>(largest) * tolerances_.acceptable / tolerances_.stable;
  }

  // G times what is given in V's basis, in place.
  HostMatrix<T> step_for(HostMatrix<T> miss) {
    scale_rows(miss, [&](Index i) { return gain(i); });
    s_.rotate(Op::plain, miss);
    return miss;
  }

  template <class Step>
  void refine(double error, Step step) {
    if (std::isinf(error) && !flags_.dependent) fail_overflow("x", problem_.type);
    Index steps = 0;
    const double goal = flags_.dependent ? tolerances_.stable : tolerances_.good;
    error = refine_while_it_pays(error, goal, [&] {
      most_steps_ = std::max(most_steps_, ++steps);
      return step();
    });
    if (error > tolerances_.bound(flags_)) fail_inaccurate(problem_, Method::qr, error);
  }

  void write(Range rhs, HostMatrix<T> x, HostMatrix<T> spare) {
    if (!job_.comm.is_root()) return;
    for (Index j = 0; j < rhs.size() && rank_ > 0; ++j) {
      if (problem_.tall() && (problem_.weights || narrows(problem_.b, problem_.type))) {
        const long double typical = lengths_.b[j] / std::sqrt(static_cast<double>(problem_.rows));
        check_underflow("b", typical / least_normal<T>, problem_.type, job_.log);
      }
      results_.check_range(x.column(j), lengths_.b[j] * s_[0] * gain(0));
    }
    job_.log.add_figures({.backward_error = std::ranges::max(errors_)});
    const std::vector<double> residual_norms(lengths_.residual.begin(), lengths_.residual.end());
    results_.write_solutions(rhs, x, errors_, residual_norms, spare.span());
  }

  // G, and where a ridge gives the dropped directions a variance, that too.
  void invert() {
    const auto phase = job_.log.phase("invert");
    const auto variance = [&](Index i) { return i < rank_ || ridge_ == 0 ? gain(i) : 1 / ridge_; };
    const HostMatrix<T> p = rows_.on_host(TallBlock::spare, 1);
    const HostMatrix<T> z = rows_.on_host(TallBlock::normal_residuals, 1);
    fill_random(p.column(0));
    copy(z, p);
    s_.rotate(Op::adjoint, z);
    scale_rows(z, variance);
    s_.rotate(Op::plain, z);
    const InverseProbe<T> probe{p.column(0), z.column(0), a_norm_ * a_norm_ + ridge_};
    rows_.for_own_unit_columns([&](Range range, Matrix<T> y) {
      const HostMatrix<T> block = rows_.on_host(TallBlock::solutions, range.size());
      s_.rotate(Op::adjoint, y);
      rows_.transfer().download(block, y);
      scale_rows(block, variance);
      rows_.transfer().upload(y, block);
      s_.rotate(Op::plain, y);
      const double error = results_.write_inverse(range, y, rows_.transfer(), probe);
      if (error > tolerances_.stable) fail_inaccurate_inverse(problem_, Method::qr, error);
    });
  }

  const Problem& problem_;
  JobContext& job_;
  Index n_;
  Tolerances tolerances_;
  RowPasses<T> rows_;
  Results<T> results_;
  Spectrum<T> s_;
  int exponent_ = 0;  // by which A is scaled. The next two follow it
  long double a_norm_ = 0;
  long double ridge_ = 0;
  Index rank_ = 0;
  RankFlags flags_;
  Index most_steps_ = 0;  // of refinement
  // What the latest check found, for each right-hand side.
  RhsNorms lengths_;
  std::vector<double> errors_;
};

}  // namespace

std::optional<Problem> run_truncated(const Problem& problem, const TallPlan& plan,
                                     JobContext& job) {
  if (plan.library) {
    // The plan had the workspace from a model. The library has the last word.
    const Footprint needed = query_workspace(job.device, plan.svd_call(problem));
    if (job.comm.any(!needed.fits(*plan.library))) {
      Problem informed = problem;
      informed.library_workspace = {job.comm.all_reduce_value(needed.device, Reduction::max),
                                    job.comm.all_reduce_value(needed.host, Reduction::max)};
      return informed;
    }
  }
  dispatch(problem.type, [&]<Scalar T>(T) { TruncatedJob<T>(problem, plan, job).run(); });
  return std::nullopt;
}

}  // namespace ladle::solvers
