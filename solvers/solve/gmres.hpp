#pragma once

#include <functional>
#include <vector>

#include "framework/comm/comm.hpp"
#include "framework/core/threads/thread_pool.hpp"
#include "solvers/matrix/view.hpp"

namespace ladle::solvers {

// The numbers that Gmres needs for `columns` systems of order n, and `depth` steps in a cycle.
constexpr Index gmres_workspace(Index n, Index columns, Index depth) {
  return depth == 0 ? 0 : columns * (2 * depth * n + (depth + 1) * (depth + 3));
}

// One cycle of flexible GMRES (Saad, 1993) for A D = R. Each column has a Krylov space of its own,
// but all take their steps together, so that they share each pass over A and over its factors.
// It is flexible because rounding makes a solve with rough factors no fixed linear map.
template <Scalar T>
class Gmres {
 public:
  using Operator = std::function<void(HostMatrix<T> from, HostMatrix<T> to)>;

  // Each column of `r` is to shrink by its factor in `reductions`.
  Gmres(HostMatrix<T> r, HostSpan<const double> reductions, HostSpan<T> workspace, Index depth,
        ThreadPool& threads);

  // Collective, as the operators are. Replaces R by D, and returns how many steps it took.
  Index run(const Operator& precondition, const Operator& multiply, Comm& comm);

 private:
  // Of one column.
  struct Progress {
    double goal = 0;  // for the 2-norm of its residual
    Index steps = 0;
    bool done = false;
  };

  // The least-squares problem min |g - H y| of one column, kept triangular by Givens rotations.
  struct Projection {
    HostMatrix<T> h;
    HostSpan<T> g;
    HostSpan<T> cosines;
    HostSpan<T> sines;
  };

  HostMatrix<T> block(Index number) const;
  HostMatrix<T> v(Index step) const { return step == 0 ? r_ : block(2 * step - 1); }
  HostMatrix<T> z(Index step) const { return block(2 * step); }
  Projection projection(Index column) const;

  void start(Index column, double reduction);
  void extend(Index column, Index step);
  void combine(Index column) const;

  HostMatrix<T> r_;
  HostSpan<T> workspace_;
  Index depth_;
  ThreadPool& threads_;
  std::vector<Progress> progress_;
};

}  // namespace ladle::solvers
