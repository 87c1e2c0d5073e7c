#pragma once

#include <array>

#include "solvers/checks/accuracy.hpp"
#include "solvers/solve/input.hpp"
#include "solvers/solve/tall/tall_plan.hpp"

namespace ladle::solvers {

// Some of M's rows on the device, and beside them those of b.
template <Scalar T>
struct RowChunk {
  Range rows;
  Matrix<T> m;
  Matrix<T> b;
  Matrix<T> spare;  // as wide as a block. It starts where `b` does, unless that must be kept
};

// Brings this rank's rows of [M b] to its device, as the plan's Reading says.
template <Scalar T>
class RowChunks {
 public:
  using Work = std::function<void(const RowChunk<T>&)>;

  // `in_stack` is the stack's chunk, and `stream` is that of the work.
  RowChunks(const TallPlan& plan, const TallMemory& memory, Matrix<T> in_stack,
            const Input<T>& input, Stream& stream, JobContext& job);

  // Returns when what `work` has queued is done. Rows that have stayed come as one chunk.
  // The first `skipped` rows are left out, also of squares_of_b(). Then none may be due to stay.
  void for_each(const char* stage, Range rhs, const Work& work, Index skipped = 0);

  // Of this rank's rows of the last right-hand sides.
  const ColumnSquares& squares_of_b() const { return squares_of_b_.value(); }

  // For when the scaling has changed.
  void forget() { all_there_ = false; }

 private:
  RowChunk<T> chunk_at(Index first, Range rows, Range rhs) const;
  void read_each(Range all, Range rhs, const Work& work);
  Event load(const RowChunk<T>& chunk, Index turn);
  void load_rhs(const RowChunk<T>& chunk, Range rhs);

  const TallPlan& plan_;
  const Input<T>& input_;
  const Device& device_;
  Stream& stream_;
  JobLog& log_;
  Index n_;
  Range own_;
  bool stay_;
  Matrix<T> store_;
  DeviceSpan<T> landing_;
  std::array<Event, 2> landing_free_;
  std::unique_ptr<Stream> loading_;
  bool all_there_ = false;
  Range rhs_there_;
  std::optional<ColumnSquares> squares_of_b_;
};

}  // namespace ladle::solvers
