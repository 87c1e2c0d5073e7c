#pragma once

#include "solvers/factor/factorization.hpp"

namespace ladle::solvers {

// Tall-skinny QR: the triangle [R c], and below it room for a chunk of rows to fold into it.
template <Scalar T>
class Tsqr {
 public:
  // R has the order `n`. `footer` is that of one panel, and `work` is for QR's Queue.
  Tsqr(Index n, Matrix<T> stack, Matrix<T> footer, DeviceSpan<T> work, Kernels<T>& kernels,
       const MatrixTransfer<T>& transfer, Device& device)
      : kernels_(kernels),
        transfer_(transfer),
        n_(n),
        width_(footer.columns()),
        all_(stack),
        footer_(footer),
        qr_(make_factorization(Method::qr, kernels)),
        queue_{work, device.make_stream()} {}

  Stream& stream() const { return *queue_.stream; }
  Matrix<T> r() const { return all_.top(n_).left(n_); }
  Matrix<T> c(Index nrhs) const { return all_.top(n_).right_of(n_).left(nrhs); }
  Matrix<T> triangle(Index nrhs) const { return all_.top(n_).left(n_ + nrhs); }  // both
  Matrix<T> chunk(Index rows, Index nrhs) const { return all_.below(n_).top(rows).left(n_ + nrhs); }

  void clear() { kernels_.zero(all_.top(n_), stream()); }

  // Folds in any number of rows of [A b], which may lie in the chunk already.
  void fold(Matrix<T> a, Matrix<T> b) {
    const Index step = all_.rows() - n_;
    for (Index index = 0; index * step < a.rows(); ++index) {
      const Range rows = chunk_of(a.rows(), step, index);
      const Matrix<T> to = chunk(rows.size(), b.columns());
      if (to.data() != a.data()) {
        copy(to.left(n_), a.rows(rows), stream());
        copy(to.right_of(n_), b.rows(rows), stream());
      }
      fold_chunk(rows.size(), b.columns());
    }
  }

  // G = L L^H, in place, and done when it returns. False if it breaks down.
  bool factor_cholesky(Matrix<T> gram) {
    const auto cholesky = make_factorization(Method::cholesky, kernels_);
    const auto whole = Panel<T>::in(gram, {0, n_}, n_);
    cholesky->factor_panel(whole, queue_);
    stream().synchronize();
    return !cholesky->inspect(whole, transfer_).breakdown;
  }

  // Collective. Folds the ranks' triangles in pairs, and leaves the result on every rank.
  void fold_ranks(Index nrhs) {
    const Comm& comm = transfer_.comm();
    for (int distance = 1; distance < comm.size(); distance *= 2) {
      copy(chunk(n_, nrhs), triangle(nrhs), stream());
      stream().synchronize();
      for (int to = 0; to + distance < comm.size(); to += 2 * distance) {
        transfer_.send(chunk(n_, nrhs), to + distance, to);
      }
      if (comm.rank() % (2 * distance) == 0 && comm.rank() + distance < comm.size())
        fold_chunk(n_, nrhs);
    }
    stream().synchronize();
    transfer_.broadcast(triangle(nrhs), 0);
  }

  // X = op(R)^-1 X, done when it returns.
  void solve(Op op, Matrix<T> x) const {
    kernels_.solve(Side::left, Part::upper, op, r(), x, stream());
    stream().synchronize();
  }

 private:
  // [R c] = the top of Q^H [R c; chunk]
  void fold_chunk(Index rows, Index nrhs) {
    const Matrix<T> stack = all_.top(n_ + rows).left(n_ + nrhs);
    for (Index k = 0; k * width_ < n_; ++k) {
      const Range columns = chunk_of(n_, width_, k);
      const Panel<T> panel{columns, stack.columns(columns), footer_.left(columns.size())};
      kernels_.zero(panel.footer, stream());
      qr_->factor_panel(panel, queue_);
      qr_->solve_lower(panel, Op::plain, stack.right_of(columns.end), queue_);
      // Below the diagonal block, R's zeros are those of the reflectors too.
      copy(panel.diagonal(), qr_->triangle(panel), stream());
      kernels_.zero_below_diagonal(panel.diagonal(), stream());
    }
  }

  Kernels<T>& kernels_;
  const MatrixTransfer<T>& transfer_;
  Index n_;
  Index width_;
  Matrix<T> all_;
  Matrix<T> footer_;
  std::unique_ptr<Factorization<T>> qr_;
  Queue<T> queue_;
};

}  // namespace ladle::solvers
