#include "solvers/multiply/job.hpp"

#include "framework/job/paths.hpp"
#include "solvers/described/form.hpp"
#include "solvers/multiply/run.hpp"

namespace ladle::solvers::multiply {
namespace {

class MultiplyJob final : public Job {
 public:
  explicit MultiplyJob(Product product) : product_(std::move(product)) {}

  std::vector<Strategy> strategies(const Resources& resources) const override {
    const Plan plan = make_plan(product_, resources);
    return {{.name = product_.fused.empty() ? "tiles" : "fused",
             .chunks = std::max<Index>(plan.blocks(product_), 1),
             .memory = footprint(product_, plan),
             .seconds = predict_seconds(product_, plan, resources),
             .detail = fmt::format("blocks of {} x {}{}, in steps of {}{}{}", plan.rows,
                                   plan.columns, product_.mirror ? " in half of c" : "", plan.depth,
                                   plan.keeps_b ? ", with b kept on the device" : "",
                                   plan.splits_depth ? " that the ranks share" : ""),
             .run = [this, plan](JobContext& job) { run(product_, plan, job); }}};
  }

  std::vector<DatasetSpec> outputs() const override { return {product_.c}; }
  std::vector<std::string> warnings() const override { return product_.warnings; }

 private:
  Product product_;
};

}  // namespace

form::Form<Spec> fields() {
  const auto precision = form::choice<bool>({{"double", false}, {"single", true}});
  return form::map<Spec>({"multiply",
                          {{"a", &Spec::a, matrix_form(), "(m, k)"},
                           {"b", &Spec::b, matrix_form(), "(k, n) or (k)"},
                           {"precision", &Spec::single, precision, "Of the work and the product"},
                           {"output", &Spec::output, form::output(), "FILE or FILE:/group"}},
                          {.all_of = {"a", "b", "output"}}});
}

std::unique_ptr<Job> make_job(const Spec& spec, const Catalog& catalog) {
  Product product(spec, catalog);
  std::shared_ptr<PointSets> points = product.tiled.points;
  return with_points(std::make_unique<MultiplyJob>(std::move(product)), std::move(points));
}

}  // namespace ladle::solvers::multiply
