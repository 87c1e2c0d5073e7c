#include "solvers/checks/accuracy.hpp"

namespace ladle::solvers {

BackwardError backward_error(const Problem& problem, Norm a, Norm b, Norm x, Norm residual) {
  // Below the smallest normal number, rounding errors no longer shrink with the values.
  const long double underflow = problem.height() * dispatch(problem.type, []<Scalar T>(T) {
                                  return double{std::numeric_limits<Real<T>>::min()};
                                });
  const auto error = [&](long double Norm::*space, long double floor) {
    long double bound = a.*space * (x.*space + floor) + b.*space + floor;
    if (problem.tall()) bound = a.*space * bound + floor;
    if (!std::isfinite(bound) || !std::isfinite(residual.*space)) return HUGE_VAL;
    return residual.*space == 0 ? 0 : static_cast<double>(residual.*space / bound);
  };
  return {.given = error(&Norm::given, 0), .scaled = error(&Norm::scaled, underflow)};
}

Tolerances::Tolerances(const Problem& problem) {
  const double unit = problem.type.single ? epsilon<float> : epsilon<double>;
  const auto n = static_cast<double>(problem.order());
  // Least squares is never refined, and its sums over the rows gather rounding errors.
  const double sums = problem.tall() ? std::sqrt(static_cast<double>(problem.rows)) : 0;
  good = unit * std::max(4.0, n / 100);
  acceptable = unit * std::max({30.0, n / 8, sums});
  stable = unit * std::max({100.0, n, sums});
}

void fail_inaccurate(const Problem& problem, Method method, double error) {
  const char* advice =
      "It is too close to singular for this precision, or `b` is too large for it.";
  if (problem.saved) {
    advice = "Check that the saved factors are those of this matrix.";
  } else if (method == Method::cholesky) {
    advice =
        "Cholesky needs a symmetric or Hermitian matrix. Use `method: auto`, or `triangle` if "
        "only half of it is stored.";
  } else if (method == Method::lu) {
    advice = "Use `method: auto` or `method: qr`.";
  }
  fail("the backward error for {} stays at {:.1e}, where at most {:.1e} is expected. {}",
       problem.name, error, Tolerances(problem).acceptable, advice);
}

void fail_broken_down(const Problem& problem, Method method, Index position, bool finite) {
  if (method == Method::cholesky) {
    fail(
        "{} is not positive definite: Cholesky breaks down at pivot {} (counting from 1). Use "
        "`method: auto`, or add a `shift`.",
        problem.name, position + 1);
  }
  if (!finite) {
    fail(
        "factoring {} overflows at pivot {} (counting from 1). Use `method: auto` or `method: qr`.",
        problem.name, position + 1);
  }
  fail(
      "{0} is singular: pivot {1} is zero, so {2} {1} depends on those before it (counting from "
      "1).",
      problem.name, position + 1, problem.adjoint ? "row" : "column");
}

}  // namespace ladle::solvers
