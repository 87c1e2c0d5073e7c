#include "solvers/problem/regression.hpp"

#include "solvers/matrix/sources/bordered.hpp"

namespace ladle::solvers {
namespace {

void refuse_other_keys(const Problem& problem) {
  const char* key = problem.weights          ? "weights"
                    : problem.rank_tolerance ? "rank_tolerance"
                                             : "ridge";
  if (problem.batch) fail("a batch cannot have `{}`. Solve one system of it, with `select`.", key);
  const auto refuse = [&](bool asked, const std::string& what) {
    if (asked) fail("`{}` makes this a least-squares problem, which cannot {}.", key, what);
  };
  refuse(problem.saved || problem.want.factors, "save or use `factors`");
  refuse(!traits_of(problem.method).rectangular,
         fmt::format("take `method: {}`. Leave that out", name_of(problem.method)));
  refuse(problem.want.inverse, "give `inverse`");
  refuse(problem.want.quadratic_form, "give `quadratic_form`");
  refuse(problem.want.inverse_diagonal && !problem.tall(),
         "give `inverse_diagonal` without more rows than columns");
}

}  // namespace

void pose_regression(Problem& problem) {
  if (!problem.regression()) return;
  refuse_other_keys(problem);
  const double root = problem.rank_tolerance ? 0 : std::sqrt(problem.ridge);
  if (problem.type.single && root > 0 && !std::isnormal(static_cast<float>(root))) {
    fail("the `ridge` of {} is out of the range of single precision. Use `precision: double`.",
         problem.ridge);
  }
  if (problem.wide()) {
    const bool slack = !problem.rank_tolerance && (root > 0 || problem.weights);
    problem.added_columns = slack ? problem.rows : 0;
  } else {
    // A row of zeros is enough to make a square matrix tall.
    problem.added_rows = root > 0 ? problem.columns : problem.square() ? 1 : 0;
  }
  problem.a = bordered(problem.a, problem.weights,
                       {problem.added_rows, problem.added_columns, root}, Tiny::to_zero);
  if (problem.b)
    problem.b = bordered(problem.b, problem.weights, {.rows = problem.added_rows}, Tiny::kept);
  if (problem.weights) problem.name += " with its weights";
  problem.rows += problem.added_rows;
  problem.columns += problem.added_columns;
  problem.adjoint = problem.wide();
}

}  // namespace ladle::solvers
