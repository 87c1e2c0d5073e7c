#pragma once

#include "framework/checkpoint/policy.hpp"
#include "solvers/solve/input.hpp"
#include "solvers/solve/tall/tall_plan.hpp"

namespace ladle::solvers {

// All that a rank keeps of the rows that it has folded is its triangle [R c] and the norms. They
// are saved in turn in two halves of the scratch file, so that a kill leaves the earlier one whole.
// No call is collective.
template <Scalar T>
class RowCheckpoint {
 public:
  // `stream` is that of the work on the triangle and the norms.
  RowCheckpoint(const TallPlan& plan, const TallMemory& memory, Matrix<T> triangle, Stream& stream,
                Input<T>& input, JobContext& job);

  // The first call. Restores what an earlier run saved, and returns how many rows that holds.
  Index resume();

  // After the work on some more rows has been queued.
  void note_rows(Index count);

 private:
  Bytes start_of_latest() const { return (saves_ + 1) % 2 * size_; }
  Bytes place_of(const Box& box) const;
  std::uint64_t checksum_of_latest() const;

  const TallPlan& plan_;
  Matrix<T> triangle_;
  DeviceBytes norms_;
  Stream& stream_;
  Input<T>& input_;
  JobContext& job_;
  Bytes size_;  // of one save
  const File& file_;
  CheckpointPolicy policy_;
  Index saves_ = 0;
  Index rows_ = 0;
};

}  // namespace ladle::solvers
