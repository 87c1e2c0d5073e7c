#include "solvers/checks/accuracy.hpp"

#include "solvers/checks/bounds.hpp"
#include "solvers/checks/range.hpp"

namespace ladle::solvers {
namespace {

// Below the smallest normal number, rounding errors no longer shrink with the values.
long double underflow_floor(const Problem& problem) {
  return problem.height() * dispatch(problem.type, []<Scalar T>(T) { return least_normal<T>; });
}

double ratio(long double residual, long double bound) {
  if (!std::isfinite(bound) || !std::isfinite(residual)) return HUGE_VAL;
  return residual == 0 ? 0 : static_cast<double>(residual / bound);
}

}  // namespace

BackwardError backward_error(const Problem& problem, Norm a, Norm b, Norm x, Norm residual) {
  const auto error = [&](long double Norm::*space, long double floor) {
    const long double bound = a.*space * (x.*space + floor) + b.*space + floor;
    return ratio(residual.*space, problem.tall() ? a.*space * bound + floor : bound);
  };
  const long double floor = underflow_floor(problem);
  double scaled = error(&Norm::scaled, floor);
  // The 1-norm dilutes one wrong equation n times. The largest of n rounding errors is a few times
  // their mean.
  if (a.infinity > 0) scaled = std::max(scaled, error(&Norm::infinity, floor) / 4);
  return {.given = error(&Norm::given, 0), .scaled = scaled};
}

template <Scalar T>
BackwardError solution_error(const Problem& problem, const MatrixNorms& norms,
                             const Scaling& scaling, Norm a, Norm b, HostSpan<T> x,
                             HostSpan<T> residual) {
  const Exponents& unknowns = scaling.of_unknowns(problem.system_op());
  const Exponents& equations = scaling.of_equations(problem.system_op());
  BackwardError error =
      backward_error(problem, a, b, norm_of(x, problem, unknowns, +1),
                     norm_of(residual, problem, problem.tall() ? unknowns : equations, -1));
  if (!problem.tall() || problem.saved) return error;
  const long double floor = underflow_floor(problem);
  long double size = b.scaled + floor;
  for (Index j = 0; j < x.size(); ++j) size += norms.length(j) * (modulus_of(x[j]) + floor);
  for (Index j = 0; j < x.size(); ++j) {
    error.include(ratio(modulus_of(residual[j]), norms.length(j) * size + floor));
  }
  return error;
}

template <Scalar T>
double cosine(HostSpan<T> u, HostSpan<T> v) {
  std::complex<long double> product = 0;
  long double u_squares = 0;
  long double v_squares = 0;
  for (Index i = 0; i < u.size(); ++i) {
    product += std::conj(std::complex<long double>(u[i])) * std::complex<long double>(v[i]);
    u_squares += square_of(u[i]);
    v_squares += square_of(v[i]);
  }
  const long double floor = u.size() * least_normal<T>;
  return ratio(std::abs(product), std::sqrt(u_squares) * (std::sqrt(v_squares) + floor));
}

Tolerances::Tolerances(const Problem& problem, ScalarType type) {
  const double unit = epsilon_of(type);
  const auto h = static_cast<double>(problem.height());
  good = unit * refinement_bound(h);
  aim = std::max(unit, good / 16);
  acceptable = unit * final_bound(h);
  stable = unit * stability_bound(h);
  // Its refinement squares the condition number, so it is kept for when there is need.
  if (problem.tall()) good = acceptable;
}

#define LADLE_INSTANTIATE(T)                                                                      \
  template BackwardError solution_error(const Problem&, const MatrixNorms&, const Scaling&, Norm, \
                                        Norm, HostSpan<T>, HostSpan<T>);                          \
  template double cosine(HostSpan<T>, HostSpan<T>)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
