#include "solvers/job/job.hpp"

#include "solvers/described/operand.hpp"
#include "solvers/plan/strategies.hpp"
#include "solvers/problem/regression.hpp"
#include "solvers/problem/row_vector.hpp"

namespace ladle::solvers {

std::unique_ptr<Job> make_job(const Spec& spec, const Catalog& catalog) {
  Composer composer(catalog);
  const auto open = [&](const std::optional<Description>& matrix, Tiny tiny,
                        std::optional<Index> rows) -> OperandPtr {
    if (!matrix) return nullptr;
    if (matrix->is_plain()) return stored(open_with_rows(catalog, matrix->source, rows), tiny);
    return described(composer.compose(*matrix, {.rows = rows}), tiny);
  };
  OperandPtr a = open(spec.a, Tiny::to_zero, std::nullopt);
  std::optional<Index> equations;
  const bool plain = spec.system == SystemOp::plain;
  if (a && a->info.shape.size() == 2) equations = a->info.shape[plain ? 0 : 1];
  if (!a && spec.factors && spec.b) {
    const SavedFactors saved(*spec.factors, catalog);
    equations = plain ? saved.rows() : saved.columns();
  }
  OperandPtr b = open(spec.b, Tiny::kept, equations);
  return with_points(make_job_with(spec, std::move(a), std::move(b), catalog), composer.points());
}

std::unique_ptr<Job> make_job_with(const Spec& spec, OperandPtr a, OperandPtr b,
                                   const Catalog& catalog) {
  Problem problem(spec, std::move(a), std::move(b), catalog);
  pose_regression(problem);
  return make_solve_job(std::move(problem));
}

}  // namespace ladle::solvers
