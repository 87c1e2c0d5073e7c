#pragma once

#include "solvers/factor/tsqr.hpp"
#include "solvers/solve/tall/kernels.hpp"
#include "solvers/solve/tall/row_checkpoint.hpp"
#include "solvers/solve/tall/row_chunks.hpp"

namespace ladle::solvers {

// The 2-norms of some right-hand sides and of their residuals.
struct RhsNorms {
  std::vector<long double> b;
  std::vector<long double> residual;  // less the rows that a ridge has added
};

// Blocks of columns with M's order.
enum class TallBlock : Index { solutions, normal_residuals, spare, rhs, multipliers };

// A job's rows of [M b], the triangle that they are reduced to, and the passes over them.
// Every pass is collective.
template <Scalar T>
class RowPasses {
 public:
  RowPasses(const Problem& problem, const TallPlan& plan, JobContext& job);

  const Input<T>& input() const { return input_; }
  const MatrixTransfer<T>& transfer() const { return transfer_; }
  const TallMemory& memory() const { return memory_; }
  const MatrixNorms& norms() const { return memory_.common.norms; }
  const Scaling& scaling() const { return memory_.common.scaling; }
  Kernels<T>& kernels() const { return *kernels_; }
  const Tsqr<T>& tsqr() const { return tsqr_; }

  // The right-hand sides of one block. It is empty past the last.
  Range rhs_of(Index block) const { return chunk_of(problem_.nrhs, plan_.block_columns, block); }
  HostMatrix<T> on_host(TallBlock which, Index columns) const;
  // `which` is 0 or 1.
  Matrix<T> on_device(int which, Index columns) const {
    return {memory_.device_blocks.as<T>().from(which * n_ * plan_.block_columns), n_, columns};
  }

  // Collective. `work` changes a copy of `v` in the first block on the device, and waits for that.
  // All ranks take the root's bits, since they decide by them.
  void through_device(HostMatrix<T> v, const std::function<void(Matrix<T>)>& work) const;
  // Gives `work` this rank's share of the identity's columns, a block at a time and likewise.
  void for_own_unit_columns(const std::function<void(Range, Matrix<T>)>& work) const;

  // To change, for the passes that follow.
  Scaling& rescale() {
    chunks_.forget();
    return memory_.common.scaling;
  }

  // Both measure M. The first leaves [R c] for those right-hand sides on every rank. The second
  // leaves R alone, and returns whether M^H M is positive definite, as it has been rounded.
  void factor_by_reflections(Range rhs);
  bool factor_by_gram();

  // sum = M^H (b - M x), where b is zero if there are no `rhs`. `sum` may be `x`. These passes use
  // the blocks on the device, and the spare one on the host.
  RhsNorms normal_residual(Range rhs, HostMatrix<T> x, HostMatrix<T> sum);
  // The same, where only b's norms are wanted.
  std::vector<long double> gradient(Range rhs, HostMatrix<T> x, HostMatrix<T> sum);

  // x -= M y, in this rank's rows of x, and then sum = M^H x.
  void subtract_product(HostMatrix<T> x, HostMatrix<T> y, HostMatrix<T> sum);

 private:
  // Gets some rows of a residual on the device, whose stream is idle.
  using Visit = std::function<void(Range rows, Matrix<T> r)>;

  void measure_each(Range rhs, const typename RowChunks<T>::Work& work);
  // `start` may be empty, or else sets the residual in place of b.
  void sum_residuals(Range rhs, HostMatrix<T> x, HostMatrix<T> sum, const Visit& start,
                     const Visit& finish);
  std::vector<long double> norms_of_b(Range rhs) const;

  const Problem& problem_;
  const TallPlan& plan_;
  Comm& comm_;
  Index n_;
  TallMemory memory_;
  Staging staging_;
  MatrixTransfer<T> transfer_;
  ReadContext reading_;
  Input<T> input_;
  std::unique_ptr<Kernels<T>> kernels_;
  std::unique_ptr<TallKernels<T>> tall_kernels_;
  Tsqr<T> tsqr_;
  RowChunks<T> chunks_;
  std::optional<RowCheckpoint<T>> checkpoint_;  // until the first pass is over
};

}  // namespace ladle::solvers
