#include "solvers/workbench.hpp"

namespace ladle::solvers {

Conduits Conduits::plan(const Problem& problem, const Resources& resources, Bytes transfer,
                        bool lean) {
  DecodeNeed need;
  for (const ArrayPtr& array :
       {problem.a, problem.b, problem.saved ? problem.saved->panels : nullptr}) {
    if (!array) continue;
    const DecodeNeed own = array->decode_need(resources.threads);
    need = {std::max(need.least, own.least), std::max(need.useful, own.useful)};
  }
  const Bytes host = lean ? 0 : resources.budget.host;
  const Bytes relay = std::clamp(std::min(host / 8, transfer), 4 * KiB, 32 * MiB);
  return {.ring = RingShape::within(host / 4, transfer, resources.threads),
          .relay = resources.ranks == 1 ? 0 : relay,
          .decode = std::max(need.least, std::min(need.useful, host / 3))};
}

}  // namespace ladle::solvers
