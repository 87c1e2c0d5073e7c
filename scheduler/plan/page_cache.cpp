#include "scheduler/plan/page_cache.hpp"

#include <algorithm>
#include <random>

namespace ladle::scheduler {
namespace {

constexpr int samples = 32;
constexpr Bytes worth_sampling = 64 * MiB;

// The places differ from run to run, since to ask for a page brings it in.
double uncached_share(const std::vector<Inputs::Item>& items) try {
  Bytes total = 0;
  for (const Inputs::Item& item : items) total += std::max<Bytes>(item.stamp.size, 0);
  if (total < worth_sampling) return 0;
  const Bytes step = total / samples;
  Bytes offset = std::random_device()() % step;
  Index uncached = 0;
  for (const Inputs::Item& item : items) {
    if (offset < item.stamp.size) {
      const File file(item.file, File::Mode::read);
      for (; offset < item.stamp.size; offset += step)
        uncached += file.is_on_disk_alone(offset) ? 1 : 0;
    }
    offset -= std::max<Bytes>(item.stamp.size, 0);
  }
  return std::min(1.0, static_cast<double>(uncached) / samples);
} catch (const Error&) {  // the job will say what is wrong with that file
  return 0;
}

}  // namespace

double seconds_with_page_cache(const Strategy& chosen, const Job& job, const Inputs& inputs,
                               const Cluster& cluster, int ranks, const Footprint& budget) {
  const double uncached = uncached_share(inputs.items());
  if (uncached == 0) return chosen.seconds;
  for (const Strategy& cold : cluster.strategies(job, ranks, budget, uncached)) {
    if (cold.name == chosen.name) return std::max(cold.seconds, chosen.seconds);
  }
  return chosen.seconds;
}

}  // namespace ladle::scheduler
