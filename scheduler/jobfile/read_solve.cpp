#include "scheduler/jobfile/paths.hpp"
#include "scheduler/jobfile/task.hpp"

namespace ladle::scheduler {
namespace {

using solvers::Method;
using solvers::Precision;
using solvers::Symmetry;
using solvers::Triangle;
using solvers::Wanted;

Wanted read_wanted(const Value& value) {
  Wanted wanted;
  for (const Value& item : value.items()) {
    wanted.*item.choice<bool Wanted::*>({{"inverse", &Wanted::inverse},
                                         {"inverse_diagonal", &Wanted::inverse_diagonal},
                                         {"quadratic_form", &Wanted::quadratic_form},
                                         {"factors", &Wanted::factors}}) = true;
  }
  return wanted;
}

}  // namespace

solvers::Spec read_solve(const Value& value) {
  const Fields fields(value, {"a", "b", "method", "triangle", "symmetry", "shift", "precision",
                              "want", "factors", "block_size", "output"});
  solvers::Spec spec;
  if (const auto factors = fields["factors"]) spec.factors = read_source(*factors);
  if (fields["a"] || !spec.factors) spec.a = read_source(fields.required("a"));
  if (const auto b = fields["b"]) spec.b = read_source(*b);
  if (const auto method = fields["method"]) {
    spec.method = method->choice<Method>({{"auto", Method::automatic},
                                          {"lu", Method::lu},
                                          {"cholesky", Method::cholesky},
                                          {"qr", Method::qr}});
  }
  if (const auto triangle = fields["triangle"]) {
    spec.triangle =
        triangle->choice<Triangle>({{"lower", Triangle::lower}, {"upper", Triangle::upper}});
  }
  if (const auto symmetry = fields["symmetry"]) {
    spec.symmetry = symmetry->choice<Symmetry>(
        {{"symmetric", Symmetry::symmetric}, {"hermitian", Symmetry::hermitian}});
  }
  if (const auto shift = fields["shift"]) spec.shift = shift->number();
  if (const auto precision = fields["precision"]) {
    spec.precision = precision->choice<Precision>(
        {{"double", Precision::double_precision}, {"single", Precision::single_precision}});
  }
  if (const auto want = fields["want"]) spec.want = read_wanted(*want);
  if (const auto block_size = fields["block_size"]) spec.block_size = block_size->integer(1);
  spec.output = read_output(fields.required("output"));
  return spec;
}

}  // namespace ladle::scheduler
