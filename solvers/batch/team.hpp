#pragma once

#include "solvers/batch/number.hpp"

// One team of threads solves one system: part of a warp or a thread block on the GPU, and a single
// thread on the CPU. All its threads run the same code, and agree on every local value. They only
// read memory, except in a `body` or a `finish`, whose calls must not depend on one another. There
// is a barrier before and after those.
//
//   each(begin, end, body)              body(i) for each i
//   assign(to, rows, columns, value)    to(i, j) = value(i, j), which reads no other entry it sets
//   sum(begin, end, term)               of the doubles term(i)
//   max(begin, end, term)               likewise; minus infinity if there are none
//
// A team for larger systems is Blocked. It has its own ways to fold rows and columns, and
//
//   substitute(size, entry, x, divide)  for each s below `size`, which is at most its `block`:
//                                       *x(s) = divide(s, *x(s) - the entry(s, t) *x(t) of t < s)
namespace ladle::solvers::batch {

template <class Team>
concept Blocked = requires {
  Team::block;
};

struct Interval {
  int begin;
  int end;

  LADLE_HOST_DEVICE int size() const { return end - begin; }
};

// The `width` indices from `begin` on, or as many as lie before `limit`.
LADLE_HOST_DEVICE inline Interval up_to(int begin, int width, int limit) {
  return {begin, limit - begin < width ? limit : begin + width};
}

// Ways to fold many terms into one.
template <class V>
struct Sum {
  using Value = V;
  LADLE_HOST_DEVICE static V start() { return number<V>(0); }
  LADLE_HOST_DEVICE static V join(V a, V b) { return a + b; }
};

struct Largest {
  using Value = double;
  LADLE_HOST_DEVICE static double start() { return -infinity; }
  LADLE_HOST_DEVICE static double join(double a, double b) { return larger(a, b); }
};

// Of term(k), by this thread alone.
template <class Fold, class Term>
LADLE_HOST_DEVICE auto fold(Interval range, Term term) {
  auto value = Fold::start();
  for (int k = range.begin; k < range.end; ++k) value = Fold::join(value, term(k));
  return value;
}

// finish(i, the fold of term(i, j) over `columns`) for each row i.
template <class Fold, class Team, class Term, class Finish>
LADLE_HOST_DEVICE void fold_rows(const Team& team, Interval rows, Interval columns, Term term,
                                 Finish finish) {
  if constexpr (Blocked<Team>) {
    team.template fold_rows<Fold>(rows, columns, term, finish);
  } else {
    team.each(rows.begin, rows.end,
              [&](int i) { finish(i, fold<Fold>(columns, [&](int j) { return term(i, j); })); });
  }
}

// finish(j, the fold of term(i, j) over rows_of(j)) for each column j.
template <class Fold, class Team, class RowsOf, class Term, class Finish>
LADLE_HOST_DEVICE void fold_columns(const Team& team, RowsOf rows_of, Interval columns, Term term,
                                    Finish finish) {
  if constexpr (Blocked<Team>) {
    team.template fold_columns<Fold>(rows_of, columns, term, finish);
  } else {
    team.each(columns.begin, columns.end,
              [&](int j) { finish(j, fold<Fold>(rows_of(j), [&](int i) { return term(i, j); })); });
  }
}

// For fold_columns: the same rows of every column.
struct Rows {
  Interval rows;

  LADLE_HOST_DEVICE Interval operator()(int) const { return rows; }
};

template <class Team, class Body>
LADLE_HOST_DEVICE void once(const Team& team, Body body) {
  team.each(0, 1, [&](int) { body(); });
}

// The first i in [begin, end) with the largest size(i).
template <class Team, class Size>
LADLE_HOST_DEVICE int position_of_max(const Team& team, int begin, int end, Size size) {
  const double largest = team.max(begin, end, size);
  const auto from_end = [&](int i) { return (size(i) < largest ? 0.0 : 1.0) * (end - i); };
  return end - static_cast<int>(larger(1, team.max(begin, end, from_end)));
}

// The sum of the numbers term(i).
template <class Team, class Term>
LADLE_HOST_DEVICE auto sum_of(const Team& team, int begin, int end, Term term) {
  using N = decltype(term(0));
  const double re = team.sum(begin, end, [&](int i) { return real(term(i)); });
  if (is_real<N>) return number<N>(re);
  return number<N>(re, team.sum(begin, end, [&](int i) { return imag(term(i)); }));
}

}  // namespace ladle::solvers::batch
