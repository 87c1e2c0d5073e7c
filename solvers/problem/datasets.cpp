#include "solvers/problem/datasets.hpp"

namespace ladle::solvers {

std::map<Result, DatasetSpec> result_datasets(const Problem& problem) {
  std::map<Result, DatasetSpec> datasets;
  const auto add = [&](bool wanted, Result result, const ElementType& type, Shape shape) {
    if (problem.batch) shape.insert(shape.begin(), *problem.batch);
    if (wanted) datasets[result] = {problem.output.path_of(name_of(result)), type, shape};
  };
  const Wanted& want = problem.want;
  const Index n = problem.unknowns() - problem.added_columns;
  const bool has_determinant = problem.square() && !problem.regression();
  const ElementType scalar = element_type(problem.type);
  const ElementType measure = element_type_of<double>();
  if (problem.b) {
    Shape x = problem.rhs_axes;
    x.insert(x.begin(), n);
    add(!problem.omit.x, Result::x, scalar, x);
    add(true, Result::backward_error, measure, problem.rhs_axes);
    add(problem.equations() > n || problem.regression(), Result::residual_norm, measure,
        problem.rhs_axes);
    add(want.quadratic_form, Result::quadratic_form, scalar, problem.rhs_axes);
  }
  add(want.inverse, Result::inverse, scalar, {n, n});
  add(want.inverse_diagonal, Result::inverse_diagonal, scalar, {n});
  add(true, Result::rcond, measure, {});
  add(has_determinant, Result::logdet, measure, {});
  add(has_determinant, Result::sign, element_type({problem.complex_matrix, problem.type.single}),
      {});
  add(want.covariance, Result::covariance, scalar, {n, n});
  add(problem.rank_tolerance.has_value(), Result::rank, element_type_of<Index>(), {});
  add(problem.gives_inertia(), Result::inertia, element_type_of<Index>(), {3});
  add(problem.batch.has_value(), Result::info, element_type_of<Info>(), {});
  return datasets;
}

std::map<Result, Region> create_results(const Problem& problem, Sink& sink) {
  const std::map<Result, DatasetSpec> results = result_datasets(problem);
  std::vector<DatasetSpec> datasets;
  datasets.reserve(results.size());
  for (const auto& result : results) datasets.push_back(result.second);
  const std::vector<Region> created = sink.create(datasets);
  std::map<Result, Region> regions;
  auto region = created.begin();
  for (const auto& result : results) regions[result.first] = *region++;
  return regions;
}

}  // namespace ladle::solvers
