#pragma once

#include "solvers/checks/accuracy.hpp"
#include "solvers/solve/blocks.hpp"
#include "solvers/solve/results.hpp"

namespace ladle::solvers {

struct Outcome {
  bool gave_up = false;
  bool mismatched = false;     // saved factors are those of another matrix
  bool needs_scaling = false;  // A^H r overflows, as it need not once A's columns are scaled
  // The largest backward errors of the equilibrated system, before and after refinement.
  double unrefined = 0;
  double refined = 0;
  Index steps = 0;                 // of refinement, the most that a block took
  bool beyond_single = false;      // A is nearer to singular than its single factors could show
  bool rough_determinant = false;  // or so near that their solutions had no correct digit
  std::optional<double> given;     // the largest that was written
};

// Turns factors into checked solutions, a block of columns at a time. Every call is collective.
template <Scalar T>
class Solutions {
 public:
  Solutions(const SweepPlan& plan, const SweepJobMemory& memory, const Input<T>& input,
            BlockOperators<T>& blocks, const Results<T>& results, JobContext& job);

  // For a plan that starts early, before a factorization from the first panel on. Each factored
  // panel must then be passed to advance(), which does nothing otherwise.
  void start_early();
  void advance(const Panel<T>& panel) const;

  // Solves for the probes and `b`, checks and refines against A, and writes the solutions.
  // It gives up at the first block that is not acceptable or, if `may_fall_back`, not stable.
  // For new factors, it adds to the summary what the probes show. `norm` is that of the system's
  // matrix, which may be A's adjoint.
  Outcome solve_all(Summary& summary, Norm norm, bool may_fall_back);

 private:
  // Some right-hand sides, and after them perhaps the probes.
  struct Block {
    Range rhs;
    Sharing sharing;
    HostMatrix<T> b;
    HostMatrix<T> x;
    std::vector<BackwardError> errors;
    std::vector<double> residual_norms;
    Index steps = 0;         // of refinement
    double change = 0;       // the largest in the last correction, relative to its solution
    double all_changes = 0;  // the sum of those
  };

  Block make_block(Range rhs, Index probes, Sharing sharing) const;
  Block make_first_block() const;
  Block solve_first_block();
  void add_null_vector(Block& first);
  double check_and_estimate(Block& first, Summary& summary);
  RankFlags examine_columns(double rcond);
  void refine_first_block(Block& first, double error, Summary& summary, bool may_fall_back);
  void refine(Block& block, double error, bool may_fall_back);
  double refine_by_gmres(Block& block, double error, double goal);
  void correct_directly(Block& block);
  Index correct_by_gmres(Block& block);
  void add_corrections(Block& block);
  bool accept(const Block& block);
  double check(Block& block);
  void write(const Block& block);

  Matrix<T> early_block() const;
  HostMatrix<T> spare_block(Index rows, Index columns) const {
    return blocks_.on_host(BlockOperators<T>::of_residuals, rows, columns);
  }

  const Problem& problem_;
  const SweepPlan& plan_;
  const SweepJobMemory& memory_;
  const Input<T>& input_;
  BlockOperators<T>& blocks_;
  const Results<T>& results_;
  JobContext& job_;
  const Op op_ = problem_.system_op();
  const Scaling& scaling_ = memory_.common.scaling;
  const MatrixNorms& norms_ = memory_.common.norms;
  HostSpan<T> null_vector_;  // of a wide A
  Norm a_norm_;
  RankFlags flags_;
  Tolerances tolerances_;
  std::optional<Block> started_;
  Outcome outcome_;
  double probe_error_ = 0;
  double largest_error_ = 0;  // as given, of what this rank wrote
};

}  // namespace ladle::solvers
