#pragma once

#include <optional>

#include "solvers/kernels/kernels.hpp"
#include "solvers/matrix/split_memory.hpp"

namespace ladle::solvers {

// The large products of one stream. In single precision, those that are worth it are split for the
// tensor cores, as splitter.hpp describes. All others, and all if `memory` is empty, are the
// kernels' own. Only one object uses the memory at a time.
//
// An entry keeps 22 bits, or else errs by at most 2^-31 of the largest in its row of A or its
// column of B. Infinity in an operand gives NaN.
template <Scalar T>
class Products {
 public:
  Products(Kernels<T>& kernels, const SplitMemory& memory, Stream& stream)
      : kernels_(kernels), memory_(memory), shape_(memory.shape), stream_(stream) {}

  // A hint that there is time now for what would delay the first split product.
  void warm_up();

  // Says that `a` will not change, and that the products to come have some of its rows on the left.
  // It is then split only once. Products with another left operand are plain.
  void hold(Matrix<T> a);

  // gemm: C = alpha op(A) op(B) + beta C. It is split for an alpha of 1 or -1 and a beta of 0 or 1.
  void multiply(T alpha, Op op_a, Matrix<T> a, Op op_b, Matrix<T> b, T beta, Matrix<T> c);

  // These two are as in Kernels.
  void subtract_lower(Matrix<T> c, Matrix<T> a, Matrix<T> b);
  void solve(Side side, Part part, Op op, Matrix<T> a, Matrix<T> b);

 private:
  // C += sign op(A) op(B), in all of C or from its diagonal down.
  struct Update {
    float sign;
    Op op_a;
    Matrix<T> a;
    Op op_b;
    Matrix<T> b;
    Matrix<T> c;
    bool lower = false;

    Index depth() const { return op_a == Op::plain ? a.columns() : a.rows(); }
  };

  struct Left {
    split::Halves halves;
    const int* inner;
  };

  bool splits(const Update& update) const;
  std::optional<Index> place_in_held(const Update& update) const;
  void run(const Update& update);
  void run_rows(const Update& update, const Left& left, Range rows, Range depth);
  void run_tile(float sign, const split::Halves& a, const split::Halves& b, Matrix<T> c);
  Left split_left(Op op, Matrix<T> a);
  split::Halves split_right(Op op, Matrix<T> b, const int* inner);

  Kernels<T>& kernels_;
  const SplitMemory& memory_;
  const SplitShape& shape_;
  Stream& stream_;
  Spare spare_ = memory_.spare;  // what is left of it
  Matrix<T> held_;
  std::optional<Left> held_halves_;  // once a product has needed them
};

}  // namespace ladle::solvers
