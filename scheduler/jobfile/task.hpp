#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "generate/generate.hpp"
#include "solvers/solve.hpp"
#include "sort/sort.hpp"

namespace ladle::scheduler {

class Value;

using Spec = std::variant<sort::Spec, solvers::Spec, generate::Spec>;

// A job as its job file gives it, and its place in the batch.
struct Task {
  std::string name;
  std::string where;  // "jobs.yaml:4"
  std::optional<int> ranks;
  Spec spec;

  std::vector<Index> needs;  // the tasks whose outputs it reads
  std::vector<Path> links;   // other names by which tasks read its output

  const char* kind() const;
  const OutputName& output() const;
  std::vector<Source> sources() const;

  // Whether Job::outputs() gives only a bound on the output's size.
  bool output_may_shrink() const;

  // All that decides its results, but for the inputs' contents. Outputs store a hash of it, so a
  // later release must give the same text for the same job.
  std::string settings() const;
};

sort::Spec read_sort(const Value& value);
solvers::Spec read_solve(const Value& value);
generate::Spec read_generate(const Value& value);

}  // namespace ladle::scheduler
