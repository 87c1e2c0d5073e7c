#include "solvers/solve.hpp"

namespace ladle::solvers {

void calibrate(Device& /*device*/, ThreadPool& /*threads*/, Effort /*effort*/,
               Bytes /*device_budget*/, Profile& /*profile*/) {}

}  // namespace ladle::solvers
