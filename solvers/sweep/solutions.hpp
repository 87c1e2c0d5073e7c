#pragma once

#include "solvers/checks/accuracy.hpp"
#include "solvers/sweep/original.hpp"
#include "solvers/sweep/plan.hpp"

namespace ladle::solvers {

struct Outcome {
  bool gave_up = false;
  // The largest backward errors of the equilibrated system, before and after refinement.
  double unrefined = 0;
  double refined = 0;
  double rcond = 0;
};

// Turns factors into a job's results, a block of columns at a time. Every call is collective.
template <Scalar T>
class Solutions {
 public:
  Solutions(const Factorization<T>& method, Workbench<T>& bench, const SweepPlan& plan,
            const SweepJobMemory& memory, Panels<T>& panels, Original<T>& original);

  // For a plan that starts early, before a factorization from the first panel on. Each factored
  // panel must then be passed to advance(), which does nothing otherwise.
  void start_early();
  void advance(const Panel<T>& panel) const;

  // Solves for the probes and `b`, checks and refines against A, and writes the solutions.
  // It gives up at the first block that is not acceptable or, if `choosy`, not stable.
  // Given the 1-norm of A as equilibrated, it also estimates rcond.
  Outcome solve_all(Norm norm, bool choosy, std::optional<double> one_norm);

  // Writes whichever of the inverse and its diagonal are wanted.
  void invert();

 private:
  // Some right-hand sides, and after them perhaps the probes.
  struct Block {
    Range sides;
    Sharing sharing;
    HostMatrix<T> b;
    HostMatrix<T> x;
    std::vector<double> errors;
    std::vector<double> residual_norms;
  };

  Block make_block(Range sides, Index probes, Sharing sharing) const;
  Block make_first_block() const;
  Block solve_first_block();
  double check_and_estimate(Block& first, double one_norm);
  bool accept(Block& block, double error, bool choosy);
  void refine(Block& block, double error, bool choosy);
  double check(Block& block);
  void write(const Block& block);

  void solve(Op op, HostMatrix<T> from, HostMatrix<T> to, Sharing sharing, Index first_row = 0);
  void multiply(Op op, HostMatrix<T> from, HostMatrix<T> to, Sharing sharing);

  // Deals `range` to the ranks, up to `most` to each at a time. `work` gets this rank's part, which
  // may be empty, and where the round starts. It returns whether to go on.
  void for_each_round(Range range, Index most, const std::function<bool(Range, Index)>& work) const;

  Matrix<T> early_block() const;
  Matrix<T> device_block(int which, Index columns) const;
  HostMatrix<T> host_block(int which, Index rows, Index columns) const;

  Workbench<T>& bench_;
  const Problem& problem_;
  const SweepPlan& plan_;
  const SweepJobMemory& memory_;
  Factors<T> factors_;
  Original<T>& original_;
  Stream& stream_;
  Norm norm_;
  Tolerances tolerances_;
  std::optional<Block> started_;
  Outcome outcome_;
  double largest_error_ = 0;  // as given, of what this rank wrote
};

}  // namespace ladle::solvers
