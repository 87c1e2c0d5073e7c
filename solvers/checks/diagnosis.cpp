#include "solvers/checks/diagnosis.hpp"

#include "solvers/checks/accuracy.hpp"

namespace ladle::solvers {
namespace {

// The keys that lead on from a method that has a fallback.
std::string safer_than(Method method) {
  return fmt::format("`method: auto` or `method: {}`", name_of(traits_of(method).fallback.value()));
}

}  // namespace

void fail_not_finite(const Operand& operand, ScalarType type, std::complex<double> value, Index row,
                     Index column) {
  const bool nan = std::isnan(value.real()) || std::isnan(value.imag());
  fail("{} holds {} at row {}, column {} (counting from 1).", operand.info.where,
       nan           ? "NaN or a missing value"
       : type.single ? "infinity, or a number that overflows in `precision: single`,"
                     : "infinity",
       row + 1, column + 1);
}

void fail_inaccurate(const Problem& problem, Method method, double error) {
  const MethodTraits& traits = traits_of(method);
  std::string advice =
      "It lacks full rank, or nearly so for this precision. Give or raise `rank_tolerance`.";
  if (problem.saved) {
    advice = "Check that the saved factors are those of this matrix.";
  } else if (traits.hermitian) {
    advice = fmt::format(
        "{} needs a symmetric or Hermitian matrix. Use `method: auto`, or `triangle` if only half "
        "of it is stored.",
        traits.title);
  } else if (traits.may_grow) {
    advice = "Use " + safer_than(method) + ".";
  } else if (problem.type.single) {
    advice += " Use `precision: double`.";
  }
  if (std::isinf(error)) fail("solving with {} overflows. {}", problem.name, advice);
  fail("the backward error for {} stays at {:.1e}, where at most {:.1e} is expected. {}",
       problem.name, error, Tolerances(problem).acceptable, advice);
}

void fail_inaccurate_inverse(const Problem& problem, Method method, double error) {
  fail("the inverse of {} has a backward error of {:.1e}, where at most {:.1e} is expected. {}",
       problem.name, error, Tolerances(problem).stable,
       traits_of(method).may_grow ? "Factor it with " + safer_than(method) + "."
                                  : "If a second run passes, suspect the hardware.");
}

void fail_broken_down(const Problem& problem, Method method, Index position, bool finite,
                      bool shift_lost) {
  const std::string lost =
      fmt::format("Rounding removes {}. {}.", shift_name(problem), lost_shift_advice(problem.type));
  const MethodTraits& traits = traits_of(method);
  if (traits.definite) {
    fail(
        "{} is not positive definite: {} breaks down at pivot {} (counting from 1), so it "
        "is indefinite or lacks full rank. {}",
        problem.name, traits.title, position + 1,
        shift_lost           ? lost
        : !problem.shifted() ? "Use `method: auto`, add a `shift`, or give a `rank_tolerance`."
                             : "Use `method: auto`, or a larger `shift`.");
  }
  if (!finite) {
    fail("factoring {} overflows at pivot {} (counting from 1). {}", problem.name, position + 1,
         traits.fallback ? "Use " + safer_than(method) + "." : "Rescale it.");
  }
  fail(
      "{0} is singular: pivot {1} is zero, so {2} {1} depends on those before it (counting from "
      "1), and it lacks full rank.{3}",
      problem.name, position + 1, problem.adjoint ? "row" : "column",
      shift_lost ? " " + lost : " For the shortest solution, give a `rank_tolerance`.");
}

std::string mismatched_factors(const Problem& problem) {
  return fmt::format("the factors in {} are not those of this matrix, {}",
                     problem.saved.value().where, problem.name);
}

void warn_of_inaccurate_factors(const Problem& problem, double error, JobLog& log) {
  log.warn(fmt::format("the factors of {} have a backward error of {:.1e}{}", problem.name, error,
                       problem.a ? ". Refinement repairs `x`, but no other result" : ""));
}

std::string shift_name(const Problem& problem) {
  if (problem.shifts || problem.imaginary_shift != 0) return "the `shift`";
  return fmt::format("the `shift` of {}", problem.shift);
}

const char* lost_shift_advice(ScalarType type) {
  return type.single ? "Use a larger one, or `precision: double`" : "Use a larger one";
}

}  // namespace ladle::solvers
