#include "solvers/plan/speeds.hpp"

#include "solvers/matrix/split_memory.hpp"

namespace ladle::solvers {

Speeds::Speeds(const Profile& profile, const Device& device, Backend backend, ScalarType type) {
  const bool gpu = backend == Backend::cuda;
  copies_overlap = backend == device.backend() ? !device.shares_host_memory() : gpu;
  const double guess = gpu ? 2e13 : 3e10 * device.info().multiprocessors;
  // A quick calibration measures only real numbers, and on a CPU only doubles.
  const double of_doubles = profile.rate(flop_rate_name({}), guess);
  peak_flops =
      profile.rate(flop_rate_name(type), type.single && !gpu ? 2 * of_doubles : of_doubles);
  if (type.single) {
    // For a profile that has not measured it: GPUs with fast doubles also have fast tensor cores.
    const double of_reals = profile.rate(split_rate_name({.single = true}),
                                         gpu && of_doubles > 5e12 ? 3.5 * of_doubles : 0);
    split_flops = profile.rate(split_rate_name(type), of_reals);
  }
  narrowest_split = gpu ? 128 : 1;
  half_speed_width = profile.tuned(half_speed_width_name, gpu ? 48 : 16);
  panel_columns = profile.rate(panel_rate_name, 2e5);
  best_width =
      std::clamp<Index>(profile.tuned(panel_width_name, gpu ? 1024 : 256), 1, widest_panel);
}

Speeds::Speeds(const Resources& resources, const Problem& problem)
    : Speeds(resources.profile, resources.device, resources.backend, problem.factor_type()) {
  const Profile& profile = resources.profile;
  const Method method = problem.planned_method();
  if (traits_of(method).reflects) split_flops = 0;
  best_width = std::min(best_width, traits_of(method).widest.value_or(best_width));
  // Only square matrices are timed.
  if (const double rate = profile.rate(library_rate_name(method), 0);
      rate > 0 && problem.square()) {
    library_ratio = profile.rate(sweep_rate_name(method), library_ratio * rate) / rate;
  }
  if (resources.backend == Backend::cuda) {
    library_start_seconds = 1 / profile.rate(library_start_rate_name, 10);
  }
}

double Speeds::split_efficiency(Index width) {
  constexpr double half_speed = 128;  // at this depth, C takes as long to pass as its product does
  const auto depth = static_cast<double>(std::min(width, SplitShape::deepest));
  return depth / (depth + half_speed);
}

Index Speeds::panel_width(Index columns, int ranks) const {
  // Look-ahead and an even load both need several panels for each rank.
  const Index even = std::max<Index>(round_down(columns / (8 * Index{ranks}), 32), 32);
  // Split products gain nothing from wider panels, whose own products are not all split.
  return std::min({splits(SplitShape::deepest) ? SplitShape::deepest : best_width, even, columns});
}

}  // namespace ladle::solvers
