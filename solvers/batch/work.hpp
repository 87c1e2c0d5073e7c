#pragma once

#include <cstddef>

#include "solvers/batch/team.hpp"

namespace ladle::solvers::batch {

// Column-major.
template <class N>
struct Square {
  N* data;
  Index stride;

  LADLE_HOST_DEVICE N& operator()(int i, int j) const { return data[i + j * stride]; }
};

// A team's own memory, which it uses for one system after another.
template <class N>
struct Work {
  // An odd stride puts the entries of a row in different banks of shared memory. For a Blocked
  // team, an odd number of cache lines puts them in different sets, and aligns every column.
  LADLE_HOST_DEVICE static Index stride(int n, bool blocked) {
    const int unit = blocked ? line / size_of<N> : 1;
    return Index{(n + unit - 1) / unit | 1} * unit;
  }

  LADLE_HOST_DEVICE static Bytes bytes(int n, bool blocked) {
    const Index numbers = (2 * Index{n} + 5) * stride(n, blocked);
    return round_up(
        round_up(numbers * size_of<N>, size_of<double>) + n * (size_of<double> + 4 * size_of<int>),
        line);
  }

  LADLE_HOST_DEVICE Work(std::byte* memory, int order, bool blocked)
      : n(order),
        a{reinterpret_cast<N*>(memory), stride(n, blocked)},
        factors{&a(0, n), a.stride},
        reciprocals(&factors(0, n)),
        weights(reciprocals + a.stride),
        b(weights + a.stride),
        x(b + a.stride),
        v(x + a.stride),
        sizes(reinterpret_cast<double*>(
            memory + round_up((v + a.stride - a.data) * size_of<N>, size_of<double>))),
        pivots(reinterpret_cast<int*>(sizes + n)),
        rows(pivots + n),
        row_scales(rows + n),
        column_scales(row_scales + n) {}

  static constexpr int line = 64;  // bytes

  int n;
  Square<N> a;        // as scaled
  Square<N> factors;  // U or R, and below its diagonal L or the reflectors
  N* reciprocals;     // of that diagonal
  N* weights;         // of the reflectors; for LU, a spare vector
  N* b;               // one right-hand side, as scaled
  N* x;               // and its solution
  N* v;               // what the factors are applied to
  double* sizes;      // of rows or columns
  int* pivots;        // the row that step k swapped with row k
  int* rows;          // the row of `a` that each row of L U stands for
  int* row_scales;    // exponents of two
  int* column_scales;
};

inline Bytes work_bytes(ScalarType type, int n, bool blocked) {
  return dispatch(type, [=]<Scalar T>(T) { return Work<Number<T>>::bytes(n, blocked); });
}

// The largest of all rows' folds of size(i, j), which are left in work.sizes.
template <class Fold, class Team, class N, class Size>
LADLE_HOST_DEVICE double largest_row(const Team& team, const Work<N>& work, Size size) {
  fold_rows<Fold>(team, {0, work.n}, {0, work.n}, size,
                  [&](int i, double value) { work.sizes[i] = value; });
  return team.max(0, work.n, [&](int i) { return work.sizes[i]; });
}

// Likewise for rows_of(j) of each column j.
template <class Fold, class Team, class N, class RowsOf, class Size>
LADLE_HOST_DEVICE double largest_column(const Team& team, const Work<N>& work, RowsOf rows_of,
                                        Size size) {
  fold_columns<Fold>(team, rows_of, {0, work.n}, size,
                     [&](int j, double value) { work.sizes[j] = value; });
  return team.max(0, work.n, [&](int j) { return work.sizes[j]; });
}

}  // namespace ladle::solvers::batch
