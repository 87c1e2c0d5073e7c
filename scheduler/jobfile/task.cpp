#include "scheduler/jobfile/task.hpp"

#include <array>

namespace ladle::scheduler {

const char* Task::kind() const { return std::array{"sort", "solve", "generate"}.at(spec.index()); }

const OutputName& Task::output() const {
  return std::visit([](const auto& job) -> const OutputName& { return job.output; }, spec);
}

std::vector<Source> Task::sources() const {
  std::vector<Source> sources;
  if (const auto* job = std::get_if<sort::Spec>(&spec)) {
    sources = job->input;
    if (job->segments) sources.push_back(*job->segments);
  }
  if (const auto* job = std::get_if<solvers::Spec>(&spec)) {
    for (const auto& source : {job->a, job->b, job->factors}) {
      if (source) sources.push_back(*source);
    }
  }
  return sources;
}

bool Task::output_may_shrink() const {
  const auto* job = std::get_if<sort::Spec>(&spec);
  return job != nullptr && (job->gzip || job->groups);
}

}  // namespace ladle::scheduler
