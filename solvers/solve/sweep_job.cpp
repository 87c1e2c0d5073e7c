#include "solvers/solve/sweep_job.hpp"
#include "solvers/checks/diagnosis.hpp"
#include "solvers/solve/factor_io.hpp"
#include "solvers/solve/factoring.hpp"
#include "solvers/solve/inertia.hpp"
#include "solvers/solve/inspection.hpp"
#include "solvers/solve/inverse.hpp"

namespace ladle::solvers {
namespace {

Problem starting_with(Method method, Problem problem) {
  problem.first_try = method;
  problem.library_workspace.reset();
  return problem;
}

void warn_of_earlier_move(Method from, Method to, JobLog& log) {
  log.warn(
      fmt::format("an earlier run of this job moved from {} to {}", name_of(from), name_of(to)));
}

// A job from its inputs to its output: factor, solve and check, and if need be try again.
// Ranks decide only on what they have agreed on, so all take the same way.
// The factors are of type F, and all else of type T.
template <Scalar T, Scalar F>
class SweepJob {
  static constexpr bool mixed = Factoring<T, F>::mixed;

 public:
  SweepJob(const Problem& problem, const SweepPlan& plan, JobContext& job)
      : problem_(problem),
        plan_(plan),
        job_(job),
        memory_(job.memory, problem, plan),
        staging_(job.device, job.threads, memory_.common.ring, memory_.common.shape),
        transfer_(staging_, job.comm, {}),
        reading_(memory_.common.decode, job.log),
        input_(problem, scaling_, transfer_, reading_),
        results_(problem, scaling_, job),
        factoring_(input_, plan, memory_, job) {}

  // Returns what is left to do, if that needs another plan.
  std::optional<Problem> run() {
    problem_.saved ? solve_with_saved_factors() : factor_and_solve();
    if (!sequel_) {
      const auto phase = job_.log.phase("write");
      job_.output.finish();
    }
    return sequel_;
  }

 private:
  // Why the results of an attempt were not written.
  struct Setback {
    std::string reason;
    bool of_factors = true;  // or else their precision is too low
    bool of_scale = false;   // the same method would do, on the equilibrated matrix
  };

  void factor_and_solve() {
    std::optional<ResumePoint> resumed = factoring_.checkpoint().resume();
    std::optional<Attempt> attempt = resumed ? resumed->attempt : Attempt{starting_method()};
    if (attempt->method != starting_method()) {
      warn_of_earlier_move(starting_method(), attempt->method, job_.log);
    }
    if ((problem_.first_try || problem_.was_mixed) && plan_.layout.store.on_disk() > 0) {
      note_handover({problem_.first_try, problem_.was_mixed}, job_);
    }
    while (attempt && plan_.has_room_for(attempt->method)) {
      if (!resumed) factoring_.checkpoint().begin(*attempt);
      attempt = make(resumed.value_or(ResumePoint{*attempt}));
      resumed.reset();
    }
    if (attempt) sequel_ = starting_with(attempt->method, problem_);
  }

  void solve_with_saved_factors() {
    if (!problem_.saved->record) fail("{} has not been written yet.", problem_.saved->where);
    const FactorRecord& record = *problem_.saved->record;
    if (!problem_.a && problem_.b) {
      job_.log.warn("without `a`, the solution is not checked, and `backward_error` is NaN");
    }
    const auto method = factoring_.prepare(record.method, variant_of({record.method}));
    // The record has the norms of A, and not those of its adjoint.
    const bool measures = problem_.a && problem_.system != SystemOp::plain;
    Norms norms{record.summary.norm, record.summary.norm};
    if (measures) norms = factoring_.measure();
    load_factors(problem_, scaling_, factoring_.panels(), reading_);
    // Measuring also fills the kept copy.
    if (measures ? scaling_.active() : plan_.kept_input > 0)
      norms = factoring_.measure().with_given(norms);
    BlockOperators<T> blocks = factoring_.operators(*method);
    Solutions<T> solutions(plan_, memory_, input_, blocks, results_, job_);
    Summary summary = record.summary;
    if (const auto setback = solve(solutions, blocks, summary, norms.of_system)) {
      give_way(setback->reason);
    }
  }

  Variant variant_of(const Attempt& attempt) const {
    const double least_pivot = problem_.factor_type().single ? 0x1p-12 : 0x1p-26;
    return {.hermitian = problem_.saved ? problem_.gives_inertia() : problem_.declared_hermitian(),
            .least_pivot = attempt.perturbed ? least_pivot : 0};
  }

  Method starting_method() const {
    if (problem_.method != Method::automatic || problem_.first_try)
      return problem_.planned_method();
    return first_method(problem_.declared_hermitian() || looks_positive_definite(input_));
  }

  bool has_fallback(Method method) const {
    return problem_.method == Method::automatic && traits_of(method).fallback;
  }
  bool may_perturb(const Attempt& attempt) const {
    return traits_of(attempt.method).perturbs && !attempt.perturbed && !mixed &&
           !has_fallback(attempt.method);
  }

  // In one block, LDLT's pivots may come from anywhere. Only a small matrix can afford that.
  bool may_take_one_block() const {
    constexpr Index largest_block = 4096;
    return traits_of(problem_.method).perturbs && !mixed && !problem_.block_size &&
           !problem_.wants_one_block && plan_.layout.panels() > 1 &&
           problem_.order() <= largest_block;
  }

  // Returns the attempt after one that failed, unless that is for a plan in double.
  std::optional<Attempt> move_on(const Attempt& from, const Setback& setback) {
    if (setback.of_scale) return Attempt{from.method, true};
    if (may_take_one_block()) {
      sequel_.emplace(problem_).wants_one_block = true;
      return std::nullopt;
    }
    if (may_perturb(from)) return Attempt{from.method, true, true};
    if (from.perturbed) {
      finish_unsolved(from);
      return std::nullopt;
    }
    const std::optional<Method> next = traits_of(from.method).fallback;
    // The last resort is slower in single than the first is in double.
    if (mixed && (!setback.of_factors || !has_fallback(from.method) || next == last_resort())) {
      give_way(setback.reason);
      return std::nullopt;
    }
    job_.log.warn(fmt::format("{}, so {} is used in place of {}", setback.reason,
                              name_of(next.value()), name_of(from.method)));
    return Attempt{next.value(), from.equilibrated};
  }

  void give_way(const std::string& reason) {
    job_.log.warn(reason + ", so double precision is used in place of mixed");
    sequel_ = problem_.in_double();
  }

  // Returns the next attempt, if there is to be one with this plan's precision.
  std::optional<Attempt> make(ResumePoint point) {
    const Attempt attempt = point.attempt;
    const auto method = factoring_.prepare(attempt.method, variant_of(attempt));
    const Norms given = attempt.equilibrated ? factoring_.equilibrate(attempt.method) : Norms{};
    BlockOperators<T> blocks = factoring_.operators(*method);
    Solutions<T> solutions(plan_, memory_, input_, blocks, results_, job_);
    const std::optional<Breakdown> breakdown = factoring_.factor(*method, point, &solutions);
    if (!attempt.equilibrated) {
      factoring_.inspect();
      if (norms_.badly_scaled()) return Attempt{attempt.method, true};
    }
    if (breakdown) return move_on(attempt, examine(*breakdown, attempt));

    const Norms norms = attempt.equilibrated && !problem_.tall()
                            ? factoring_.measured().with_given(given)
                            : factoring_.measured();
    Summary summary{.norm = norms.of_a,
                    .determinant = factoring_.determinant_of_a(point.determinant)};
    if (problem_.want.factors) summary.sample = sample_diagonal(input_);
    if (const auto setback = solve(solutions, blocks, summary, norms.of_system))
      return move_on(attempt, *setback);
    if (problem_.gives_inertia() && !summary.inertia.known()) count_eigenvalues(attempt, true);
    return std::nullopt;
  }

  // LDLT has no way left to solve with A, which is an error unless A's inertia is all that counts.
  void finish_unsolved(const Attempt& attempt) {
    if (!problem_.gives_inertia()) fail_unpivoted(problem_, plan_.layout.width(), {});
    count_eigenvalues(attempt, false);
    if (job_.comm.is_root())
      results_.write_summary({.rcond = NAN, .determinant = Determinant::unknown()});
  }

  // Factors A again, with shifts, in the place of factors that do not prove its inertia.
  void count_eigenvalues(const Attempt& attempt, bool solved) {
    factoring_.checkpoint().begin(attempt);
    factoring_.equilibrate(attempt.method);
    const Bracket found =
        bracket_inertia(problem_, std::max(norms_.one_norm(), 1.0), attempt.perturbed,
                        [&](double shift) -> std::optional<Index> {
                          const auto method = factoring_.prepare(attempt.method, {.shift = shift});
                          ResumePoint point{attempt};
                          if (factoring_.factor(*method, point, nullptr)) return std::nullopt;
                          BlockOperators<T> blocks = factoring_.operators(*method);
                          if (!shares_inertia(blocks, problem_.order(), shift)) return std::nullopt;
                          return factoring_.determinant_of_a(point.determinant).negative;
                        });
    // Refinement can find a huge x with a small backward error where perturbed pivots hid zeros.
    const bool singular = found.inertia.zero > 0;
    const bool hidden =
        singular && attempt.perturbed && found.tolerance * found.tolerance < epsilon<T>;
    if ((hidden || !solved) && !(singular && allows_singular(problem_))) {
      fail_unpivoted(problem_, plan_.layout.width(), found);
    }
    warn_of_inertia(problem_, found, job_.log);
    if (job_.comm.is_root()) results_.write_inertia(found.inertia);
  }

  // Fails if no other attempt can do better, as with an exactly singular matrix.
  Setback examine(const Breakdown& breakdown, const Attempt& attempt) const {
    const bool indefinite = traits_of(attempt.method).definite;
    const bool in_blocks = traits_of(attempt.method).perturbs;
    const bool goes_on =
        has_fallback(attempt.method) && (indefinite || in_blocks || !breakdown.finite);
    // Pivots that had sunk to single's rounding errors do not show that A is indefinite.
    const bool drowned =
        breakdown.least_before * breakdown.least_before < 32 * epsilon<F> * norms_.one_norm();
    if (mixed && (!goes_on || drowned)) {
      return {fmt::format("{} of {} breaks down in single precision, at pivot {}",
                          traits_of(attempt.method).title, problem_.name, breakdown.position + 1),
              false};
    }
    if (!goes_on && !in_blocks) {
      fail_broken_down(problem_, attempt.method, breakdown.position, breakdown.finite,
                       factoring_.shift_lost());
    }
    return {fmt::format("{} {} at pivot {}", problem_.name,
                        indefinite ? "is not positive definite"
                        : in_blocks && breakdown.finite
                            ? "needs a row from beyond its diagonal block"
                            : "overflows",
                        breakdown.position + 1)};
  }

  Setback inaccuracy(double error) const {
    return {fmt::format("the backward error for {} is {:.1e}", problem_.name, error)};
  }

  // Likewise fails, unless there is another way.
  Setback examine(const Outcome& outcome, Method method, bool may_retry) const {
    if (outcome.mismatched) fail("{}. Factor it again.", mismatched_factors(problem_));
    if (outcome.needs_scaling) return {.reason = {}, .of_scale = true};
    if (outcome.beyond_single) {
      return {problem_.name + " is too ill-conditioned for single factors", false};
    }
    if (mixed && outcome.steps > 0) {
      return {fmt::format("refinement for {} stalls at a backward error of {:.1e}", problem_.name,
                          outcome.refined),
              false};
    }
    if (!mixed && !may_retry) fail_inaccurate(problem_, method, outcome.refined);
    return inaccuracy(outcome.refined);
  }

  // Writes all the results, or returns why another attempt should be made.
  std::optional<Setback> solve(Solutions<T>& solutions, BlockOperators<T>& blocks, Summary& summary,
                               Norm of_system) {
    const Method method = blocks.method();
    const bool may_fall_back = has_fallback(method);
    const Outcome outcome = solutions.solve_all(summary, of_system, may_fall_back);
    const bool new_ldlt = traits_of(method).perturbs && !problem_.saved;
    if (outcome.gave_up) return examine(outcome, method, may_fall_back || new_ldlt);

    const double stable = Tolerances::of_factors(problem_).stable;
    const double of_factors = std::max(outcome.unrefined, summary.probe_error.value_or(0));
    const Trust trust = new_ldlt ? trust_in(problem_, summary, of_factors, blocks) : Trust{};
    if (mixed && !may_fall_back && !trust.signs) {
      return Setback{"single factors do not prove the signs of the pivots of " + problem_.name,
                     false};
    }
    if (!trust.determinant && (may_fall_back || may_take_one_block()))
      return inaccuracy(of_factors);
    if (new_ldlt) keep_trusted(trust, problem_, of_factors, summary, job_.log);
    // Factors that are too rough for the determinant are so for the inverse, which nothing repairs.
    if (traits_of(method).perturbs && std::isnan(summary.determinant.logarithm) &&
        (problem_.want.inverse || problem_.want.inverse_diagonal)) {
      fail_unpivoted(problem_, plan_.layout.width(), {});
    }
    if constexpr (!mixed) {
      const double of_inverse =
          invert(problem_, plan_, blocks, factoring_.kernels(), results_, summary.norm, job_.log);
      if (of_inverse > stable + 8 * of_factors) {
        if (may_fall_back) return inaccuracy(of_inverse);
        fail_inaccurate_inverse(problem_, method, of_inverse);
      }
    }
    if (outcome.mismatched) {
      job_.log.warn(mismatched_factors(problem_) +
                    ". Refinement repairs `x`, but `rcond` and any `logdet` and `sign` are NaN");
      summary.rcond = NAN;
      summary.determinant = Determinant::unknown();
      summary.inertia = {};
    } else if (of_factors > stable && trust.determinant) {
      warn_of_inaccurate_factors(problem_, of_factors, job_.log);
    }
    if (outcome.rough_determinant) {
      job_.log.warn(fmt::format(
          "{} is near the limit of single factors. Refinement repairs `x`, but `sign` may be "
          "wrong, and `logdet` off by 1 or more. For those, use `precision: double`",
          problem_.name));
    }
    job_.log.add_figures({.backward_error = outcome.given, .refinement_steps = outcome.steps});
    if (problem_.want.factors)
      save_factors(problem_, scaling_, factoring_.panels(), method, summary, reading_, job_);
    if (job_.comm.is_root()) {
      results_.write_summary(summary);
      // New factors that do not prove the inertia leave it to count_eigenvalues().
      if (problem_.gives_inertia() && (summary.inertia.known() || problem_.saved))
        results_.write_inertia(summary.inertia);
    }
    job_.log.set_method(name_of(method));
    return std::nullopt;
  }

  const Problem& problem_;
  const SweepPlan& plan_;
  JobContext& job_;
  SweepJobMemory memory_;
  Scaling& scaling_ = memory_.common.scaling;
  const MatrixNorms& norms_ = memory_.common.norms;
  Staging staging_;
  MatrixTransfer<T> transfer_;
  ReadContext reading_;
  Input<T> input_;
  Results<T> results_;
  Factoring<T, F> factoring_;
  std::optional<Problem> sequel_;
};

}  // namespace

std::optional<Problem> run_sweep(const Problem& problem, const SweepPlan& plan, JobContext& job) {
  const bool may_move = problem.method == Method::automatic && !problem.first_try;
  const Handover earlier = may_move || problem.mixed ? noted_handover(job) : Handover{};
  if (problem.mixed && earlier.in_double) {
    job.log.warn("an earlier run of this job moved from mixed to double precision");
    return problem.in_double();
  }
  if (may_move && earlier.first_try) {
    warn_of_earlier_move(problem.planned_method(), *earlier.first_try, job.log);
    return starting_with(*earlier.first_try, problem);
  }
  if (plan.library) {
    // The plan had the workspace from a model. The library has the last word.
    Footprint needed;
    for (const LibraryCall& call : library_calls(problem, plan.layout)) {
      needed = larger_of(needed, query_workspace(job.device, call));
    }
    if (!needed.fits(*plan.library)) {
      Problem informed = problem;
      informed.library_workspace = larger_of(needed, problem.library_workspace.value_or(needed));
      return informed;
    }
  }
  return dispatch(problem.type, [&]<Scalar T>(T) {
    if (problem.mixed) return SweepJob<T, Single<T>>(problem, plan, job).run();
    return SweepJob<T, T>(problem, plan, job).run();
  });
}

}  // namespace ladle::solvers
