#include "solvers/job/job.hpp"

#include "solvers/matrix/sources/stored.hpp"
#include "solvers/plan/strategies.hpp"

namespace ladle::solvers {

std::unique_ptr<Job> make_job(const Spec& spec, const Catalog& catalog) {
  OperandPtr a = spec.a ? stored(catalog.array(spec.a->source)) : nullptr;
  OperandPtr b = spec.b ? stored(catalog.array(spec.b->source), Tiny::kept) : nullptr;
  return make_job_with(spec, std::move(a), std::move(b), catalog);
}

std::unique_ptr<Job> make_job_with(const Spec& spec, OperandPtr a, OperandPtr b,
                                   const Catalog& catalog) {
  return make_solve_job(Problem(spec, std::move(a), std::move(b), catalog));
}

}  // namespace ladle::solvers
