#include "framework/job/kind.hpp"
#include "solvers/job/fields.hpp"
#include "solvers/job/job.hpp"
#include "solvers/multiply/job.hpp"
#include "solvers/plan/calibrate.hpp"

namespace ladle::solvers {

std::vector<JobKind> job_kinds() {
  return {{"solve", fields(), make_job, calibrate},
          {"multiply", multiply::fields(), multiply::make_job}};
}

}  // namespace ladle::solvers
