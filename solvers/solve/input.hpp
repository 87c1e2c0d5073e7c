#pragma once

#include <atomic>
#include "solvers/matrix/scaling.hpp"
#include "solvers/problem/problem.hpp"

namespace ladle::solvers {

// The job's operands as the solvers see them. Any thread may read.
template <Scalar T>
class Input {
 public:
  Input(const Problem& problem, const Scaling& scaling, const MatrixTransfer<T>& transfer,
        ReadContext& reading);

  const Problem& problem() const { return problem_; }
  const MatrixTransfer<T>& transfer() const { return transfer_; }

  // For a job that has an `a`: that as it is given, and M, which is mirrored, shifted and scaled.
  const MatrixSource<T>& a() const { return *a_; }
  const MatrixSource<T>& m() const { return *m_; }

  // In how many more of this rank's reads of M's diagonal the shift was rounded away than kept.
  Index lost_shifts() const { return lost_shifts_; }

  // Whether an entry of M that this rank has read, in this run or one before it, lost digits as it
  // was narrowed.
  bool underflowed() const { return underflowed_before_ || m_->underflowed(); }
  void recall_underflow() { underflowed_before_ = true; }

  // A box of b as it is given, into dense memory. Fails on an entry that is not finite.
  void read_rhs(const Box& box, HostMatrix<T> to) const;

  // Whole columns of b likewise, but scaled. Reports those that leave the precision's range.
  void read_scaled_rhs(Range columns, HostMatrix<T> to) const;

 private:
  void scale_rhs(HostSpan<T> rhs) const;

  const Problem& problem_;
  const Scaling& scaling_;
  const MatrixTransfer<T>& transfer_;
  JobLog& log_;
  std::atomic<Index> lost_shifts_ = 0;
  bool underflowed_before_ = false;
  SourcePtr<T> a_;
  SourcePtr<T> m_;
  SourcePtr<T> b_;
};

}  // namespace ladle::solvers
