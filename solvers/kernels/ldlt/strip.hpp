#pragma once

#include "solvers/kernels/ldlt/entries.hpp"

namespace ladle::solvers::ldlt {

// An entry's row and the leading bits of its size, in one word that orders entries by size.
using Bid = std::uint64_t;

LADLE_HOST_DEVICE inline Bid bid_for(double size, int row) {
  Bid bits = 0;
  std::memcpy(&bits, &size, sizeof bits);
  return bits >> 32 << 32 | static_cast<std::uint32_t>(row);
}
LADLE_HOST_DEVICE inline int row_of(Bid bid) { return static_cast<int>(bid & 0xffffffff); }
LADLE_HOST_DEVICE inline double size_in(Bid bid) {
  const Bid bits = bid >> 32 << 32;
  double size = 0;
  std::memcpy(&size, &bits, sizeof size);
  return size;
}

// Kernels::factor_strip, by rook pivoting (Ashcraft, Grimes and Lewis), which bounds L.
// A team is a thread block on the GPU, and one thread on the CPU. Its threads agree on every local
// value, and each call ends in a barrier:
//
//   each(count, body)     body(i) for each i
//   highest(count, bid)   the highest bid(i)
template <class N>
struct Strip {
  template <Scalar T>
  Strip(const Elimination<T>& block, Index first_column)
      : a(block.a),
        footer(block.footer),
        l(block.l),
        w(block.w),
        recent(block.l.right_of(first_column)),
        candidates(reinterpret_cast<N*>(block.candidates.data())),
        coefficients(candidates + 2 * block.a.rows()),
        order(block.order.data()),
        n(checked_int(block.a.rows())),
        first(checked_int(first_column)),
        spare(checked_int(block.w.columns() - 1)),
        hermitian(block.hermitian),
        least_pivot(block.least_pivot),
        shift(block.shift) {}

  template <class Team>
  LADLE_HOST_DEVICE void factor(const Team& team) {
    team.each(n, [&](int i) {
      if (first == 0) order[i] = position(i) = i;
      w(i, 0) = w(i, spare) = N(0);
    });
    skipped = first > 0 && footer(d_subdiagonal, first - 1) != N(0) ? 1 : 0;
    for (int j = first + skipped; j < n && j < first + spare;) j += eliminate(team, j);
  }

  Entries<N> a;
  Entries<N> footer;
  Entries<N> l;
  Entries<N> w;
  // The next four may be moved to faster memory.
  Entries<N> recent;  // the strip's columns of L
  N* candidates;      // two columns
  N* coefficients;    // a row of W
  Index* order;
  int n;
  int first;
  int spare;        // W's last column
  int skipped = 0;  // 1 if the strip before has taken this one's first column
  bool hermitian;
  double least_pivot;
  double shift;

 private:
  // Of what remains to be factored. It is zero in the rows that have been pivots.
  struct Column {
    int number;
    N* values;
    N diagonal;
    Bid largest;  // of the other entries
  };

  LADLE_HOST_DEVICE Index& position(int row) const { return order[n + row]; }

  // Finds the pivot for position j, and returns its order.
  template <class Team>
  LADLE_HOST_DEVICE int eliminate(const Team& team, int j) const {
    constexpr double alpha = 0.6403882032022076;  // (1 + sqrt 17) / 8 gives the least growth
    Column u = form(team, j, static_cast<int>(order[j]), candidates, -1, N(0));
    // Where the whole column is too small, no search helps.
    while (size_of_entry(u.diagonal) < alpha * size_in(u.largest) &&
           size_in(u.largest) >= least_pivot) {
      const int row = row_of(u.largest);
      const N below = u.values[row];
      const N above = conjugate_if(hermitian, below);
      N* const free = u.values == candidates ? candidates + n : candidates;
      const Column v = form(team, j, row, free, u.number, above);
      if (size_of_entry(v.diagonal) < alpha * size_in(v.largest) &&
          size_in(v.largest) <= size_in(u.largest)) {
        take_pair(team, j, u, v, Pair<N>{u.diagonal, below, above, v.diagonal});
        return 2;
      }
      u = v;
    }
    take_single(team, j, u);
    return 1;
  }

  // The two halves of A differ by rounding, so an entry whose image has been seen is given.
  template <class Team>
  LADLE_HOST_DEVICE Column form(const Team& team, int j, int number, N* values, int given_row,
                                N given) const {
    team.each(n, [&](int i) {
      const N coefficient = i < j - first ? w(number, i) : N(0);
      values[i] = a(i, number);
      if (i < j - first) coefficients[i] = conjugate_if(true, coefficient);
    });
    const Bid largest = team.highest(n, [&](int i) {
      if (position(i) < j) {
        values[i] = N(0);
        return Bid{0};
      }
      N value = values[i];
      for (int k = skipped; k < j - first; ++k) value -= recent(i, k) * coefficients[k];
      values[i] = i == given_row ? given : value;
      return i == number ? Bid{0} : bid_for(size_of_entry(i == given_row ? given : value), i);
    });
    const N diagonal = hermitian ? N(real_of(values[number])) : values[number];
    return {number, values, diagonal + N(shift), largest};
  }

  template <class Team>
  LADLE_HOST_DEVICE void take_single(const Team& team, int j, const Column& u) const {
    const N raised = N(real_of(u.diagonal) < 0 ? -least_pivot : least_pivot);
    const N pivot = size_of_entry(u.diagonal) < least_pivot ? raised : u.diagonal;
    const N reciprocal = N(1) / pivot;
    team.each(n, [&](int i) {
      set_l(i, j, i == u.number ? N(1) : u.values[i] * reciprocal);
      w(i, j - first) = conjugate_if(!hermitian, u.values[i]);
      if (i == 0) record(j, u.number, pivot, N(0));
    });
  }

  template <class Team>
  LADLE_HOST_DEVICE void take_pair(const Team& team, int j, const Column& u, const Column& v,
                                   const Pair<N>& pivot) const {
    const Pair<N> inverse = pivot.inverse();
    team.each(n, [&](int i) {
      const N x = u.values[i];
      const N y = v.values[i];
      N left = N(i == u.number);
      N right = N(i == v.number);
      if (i != u.number && i != v.number) inverse.multiply(x, y, left, right);
      set_l(i, j, left);
      set_l(i, j + 1, right);
      w(i, j - first) = conjugate_if(!hermitian, x);
      w(i, j + 1 - first) = conjugate_if(!hermitian, y);
      if (i != 0) return;
      record(j, u.number, pivot.first, pivot.below);
      record(j + 1, v.number, pivot.second, N(0));
    });
  }

  LADLE_HOST_DEVICE void set_l(int i, int j, N value) const {
    l(i, j) = value;
    recent(i, j - first) = value;
  }

  // Gives position j to `row`.
  LADLE_HOST_DEVICE void record(int j, int row, N diagonal, N subdiagonal) const {
    const Index from = position(row);
    const int displaced = static_cast<int>(order[j]);
    order[from] = displaced;
    position(displaced) = from;
    order[j] = row;
    position(row) = j;
    footer(swap_distances, j) = N(from - j);
    footer(d_diagonal, j) = diagonal;
    footer(d_subdiagonal, j) = subdiagonal;
  }
};

}  // namespace ladle::solvers::ldlt
