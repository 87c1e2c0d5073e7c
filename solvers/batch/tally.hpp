#pragma once

#include <limits>
#include <mutex>

#include "framework/comm/comm.hpp"
#include "framework/core/job_log.hpp"
#include "solvers/batch/problem.hpp"

namespace ladle::solvers::batch {

// Counts, as their results pass by, the systems that the user should hear of.
class Tally {
 public:
  explicit Tally(const Problem& problem) : problem_(problem) {}

  // `values` lie at `offset` in the whole batch's result. Any thread may call it.
  void add(Result kind, Bytes offset, ConstHostBytes values);

  // Collective. Every rank logs the same warnings.
  void report(Index systems, Comm& comm, JobLog& log);

 private:
  struct Count {
    Index systems = 0;
    Index first = std::numeric_limits<Index>::max();
  };

  template <class T, class Test>
  static void count(Count& count, Bytes offset, ConstHostBytes values, Test test);

  Problem problem_;
  std::mutex mutex_;
  Count no_pivot_, not_finite_, inaccurate_, ill_conditioned_, fell_back_;
  double largest_error_ = -1;
};

}  // namespace ladle::solvers::batch
