#include "framework/job/kind.hpp"
#include "sort/job/fields.hpp"
#include "sort/job/further_inputs.hpp"
#include "sort/job/sort.hpp"

namespace ladle::sort {

std::vector<JobKind> job_kinds() {
  return {{"sort", fields(), make_job, calibrate, further_inputs}};
}

}  // namespace ladle::sort
