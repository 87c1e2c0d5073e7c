#pragma once

#include <cstddef>

#include "solvers/batch/number.hpp"

// One team of threads solves one system: part of a warp or a thread block on the GPU, and a single
// thread on the CPU. All its threads run the same code, and agree on every local value. They only
// read memory, except in the body of an `each`, whose calls must not depend on one another.
//
//   each(begin, end, body)        body(i) for each i, with a barrier before and after
//   each(rows, columns, body)     body(i, j) likewise; neighbouring threads get neighbouring i
//   sum(begin, end, term)         of the doubles term(i)
//   max(begin, end, term)         likewise; minus infinity if there are none
namespace ladle::solvers::batch {

struct Interval {
  int begin;
  int end;
};

template <class Team, class Body>
LADLE_HOST_DEVICE void once(const Team& team, Body body) {
  team.each(0, 1, [&](int) { body(); });
}

// The largest of size(0) ... size(n - 1), by this thread alone.
template <class Count, class Size>
LADLE_HOST_DEVICE double largest_of(Count n, Size size) {
  double largest = -infinity;
  for (Count k = 0; k < n; ++k) largest = larger(largest, size(k));
  return largest;
}

// The first i in [begin, end) with the largest size(i).
template <class Team, class Size>
LADLE_HOST_DEVICE int position_of_max(const Team& team, int begin, int end, Size size) {
  const double largest = team.max(begin, end, size);
  return -static_cast<int>(
      team.max(begin, end, [&](int i) { return size(i) < largest ? 1 - end : -i; }));
}

// The sum of the numbers term(i).
template <class Team, class Term>
LADLE_HOST_DEVICE auto sum_of(const Team& team, int begin, int end, Term term) {
  using N = decltype(term(0));
  const double re = team.sum(begin, end, [&](int i) { return real(term(i)); });
  if (is_real<N>) return number<N>(re);
  return number<N>(re, team.sum(begin, end, [&](int i) { return imag(term(i)); }));
}

// Column-major.
template <class N>
struct Square {
  N* data;
  int stride;

  LADLE_HOST_DEVICE N& operator()(int i, int j) const { return data[i + Index{j} * stride]; }
};

// A team's own memory, which it uses for one system after another.
template <class N>
struct Work {
  // An odd stride puts the entries of a row in different banks of shared memory.
  LADLE_HOST_DEVICE static int stride(int n) { return n | 1; }

  LADLE_HOST_DEVICE static Bytes bytes(int n) {
    return round_up(n * ((2 * Index{stride(n)} + 5) * size_of<N> + 3 * size_of<int>), 64);
  }

  LADLE_HOST_DEVICE Work(std::byte* memory, int order)
      : n(order),
        a{reinterpret_cast<N*>(memory), stride(n)},
        factors{&a(0, n), stride(n)},
        reciprocals(&factors(0, n)),
        weights(reciprocals + n),
        b(weights + n),
        x(b + n),
        v(x + n),
        rows(reinterpret_cast<int*>(v + n)),
        row_scales(rows + n),
        column_scales(row_scales + n) {}

  int n;
  Square<N> a;        // as scaled
  Square<N> factors;  // U or R, and below its diagonal L or the reflectors
  N* reciprocals;     // of that diagonal
  N* weights;         // of the reflectors; for LU, a spare vector
  N* b;               // one right-hand side, as scaled
  N* x;               // and its solution
  N* v;               // what the factors are applied to
  int* rows;          // the row of `a` that each row of L U stands for
  int* row_scales;    // exponents of two
  int* column_scales;
};

inline Bytes work_bytes(ScalarType type, int n) {
  return dispatch(type, [n]<Scalar T>(T) { return Work<Number<T>>::bytes(n); });
}

}  // namespace ladle::solvers::batch
