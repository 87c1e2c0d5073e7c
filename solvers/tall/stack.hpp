#pragma once

#include "solvers/methods/factorization.hpp"
#include "solvers/tall/tall.hpp"

namespace ladle::solvers {

// The triangle [R c], and below it room for a chunk of rows to fold into it.
template <Scalar T>
class Stack {
 public:
  Stack(Workbench<T>& bench, const TallPlan& plan, const TallMemory& memory)
      : bench_(bench),
        n_(bench.problem.columns),
        width_(plan.width),
        all_(memory.stack.as<T>(), plan.stack_rows(bench.problem), n_ + plan.block_columns),
        footer_(memory.footer.as<T>(), footer_rows(Method::qr, width_), width_),
        qr_(make_qr(*bench.kernels)),
        lane_{memory.work.as<T>(), bench.job.device.make_stream()} {}

  Stream& stream() const { return *lane_.stream; }
  Matrix<T> r() const { return all_.top(n_).left(n_); }
  Matrix<T> c(Index sides) const { return all_.top(n_).right_of(n_).left(sides); }
  Matrix<T> chunk(Index rows, Index sides) const {
    return all_.below(n_).top(rows).left(n_ + sides);
  }

  void clear() { bench_.kernels->zero(all_.top(n_), stream()); }

  // [R c] = the top of Q^H [R c; chunk]
  void fold(Index rows, Index sides) {
    const Matrix<T> stack = all_.top(n_ + rows).left(n_ + sides);
    for (Index k = 0; k * width_ < n_; ++k) {
      const Range columns = chunk_of(n_, width_, k);
      const Panel<T> panel{columns, stack.columns(columns), footer_.left(columns.size())};
      bench_.kernels->zero(panel.footer, stream());
      qr_->factor_panel(panel, lane_);
      qr_->solve_lower(panel, Op::plain, stack.right_of(columns.end), lane_);
      // Below the diagonal block, R's zeros are those of the reflectors too.
      copy(panel.diagonal(), qr_->triangle(panel), stream());
      bench_.kernels->zero_below_diagonal(panel.diagonal(), stream());
    }
  }

  // Collective. Folds the ranks' triangles in pairs, and leaves the result on every rank.
  void fold_ranks(Index sides) {
    const Comm& comm = bench_.job.comm;
    const Matrix<T> triangle = all_.top(n_).left(n_ + sides);
    for (int distance = 1; distance < comm.size(); distance *= 2) {
      copy(chunk(n_, sides), triangle, stream());
      stream().synchronize();
      for (int to = 0; to + distance < comm.size(); to += 2 * distance) {
        bench_.mover.transfer(chunk(n_, sides), to + distance, to);
      }
      if (comm.rank() % (2 * distance) == 0 && comm.rank() + distance < comm.size())
        fold(n_, sides);
    }
    stream().synchronize();
    bench_.mover.broadcast(triangle, 0);
  }

  // X = op(R)^-1 X, done when it returns.
  void solve(Op op, Matrix<T> x) const {
    bench_.kernels->solve(Side::left, Part::upper, op, r(), x, stream());
    stream().synchronize();
  }

 private:
  Workbench<T>& bench_;
  Index n_;
  Index width_;
  Matrix<T> all_;
  Matrix<T> footer_;
  std::unique_ptr<Factorization<T>> qr_;
  Lane<T> lane_;
};

}  // namespace ladle::solvers
