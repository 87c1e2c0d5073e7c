#pragma once

#include "solvers/batch/parameters.hpp"
#include "solvers/batch/work.hpp"
#include "solvers/checks/bounds.hpp"

namespace ladle::solvers::batch {

// What scaling learns of a matrix A. It leaves S = 2^row_scales A 2^column_scales in work.a.
struct Scaling {
  bool finite = false;
  int overall = 0;        // brings A's largest entry into [1, 2)
  double given_norm = 0;  // of 2^overall A, by rows
  double row_norm = 0;    // of S
  double smallest = 0;    // of the largest entries of A's rows and columns
  bool equilibrated = false;
};

// One system's matrix as it is stored, in C order, and what the job adds to its diagonal.
template <class N>
struct Given {
  const Parameters& parameters;
  const N* entries;
  const Complex<double>* shifts;  // may be null

  LADLE_HOST_DEVICE N operator()(int i, int j) const {
    return entries[Index{i} * parameters.n + j];
  }
  LADLE_HOST_DEVICE Complex<double> shift(int i) const {
    return shifts != nullptr ? shifts[i]
                             : Complex<double>{parameters.shift, parameters.imaginary_shift};
  }
};

// Copies the equations' matrix into work.a: whole, shifted, and transposed if they ask for that.
template <class Team, class N>
LADLE_HOST_DEVICE void load(const Team& team, const Given<N>& given, const Work<N>& work) {
  const Parameters& parameters = given.parameters;
  const Interval all{0, work.n};
  const Square<N> a = work.a;
  const Index down = parameters.transposed ? 1 : work.n;
  const Index across = parameters.transposed ? work.n : 1;
  team.assign(a, all, all, [&](int i, int j) { return given.entries[i * down + j * across]; });
  if (parameters.stored != Stored::whole) {
    const bool lower = (parameters.stored == Stored::lower) != parameters.transposed;
    team.assign(a, all, all, [&](int i, int j) {
      const bool mirrored = lower ? i < j : i > j;
      const N entry = mirrored ? given.entries[j * down + i * across] : a(i, j);
      return mirrored && parameters.hermitian ? conj(entry) : entry;
    });
  }
  team.each(0, work.n, [&](int i) {
    const Complex<double> shift = given.shift(i);
    a(i, i) = number<N>(real(a(i, i)), parameters.hermitian ? 0 : imag(a(i, i))) +
              number<N>(shift.re, shift.im);
  });
  if constexpr (!is_real<N>) {
    if (parameters.conjugated)
      team.assign(a, all, all, [&](int i, int j) { return conj(a(i, j)); });
  }
}

// Notes where a stored matrix, as the job's keys read it, is probably not what was meant.
template <class Team, class N>
LADLE_HOST_DEVICE Notes inspect(const Team& team, const Given<N>& given) {
  const Parameters& parameters = given.parameters;
  const int n = parameters.n;
  Notes notes = 0;
  const auto lost = [&](int i) {
    const double shift = given.shift(i).re;
    return shift == 0 ? 0 : rounds_away(shift, real(given(i, i))) ? 1 : -1;
  };
  if ((parameters.shift != 0 || given.shifts != nullptr) && team.sum(0, n, lost) > 0)
    notes |= shift_lost;

  const bool lower = parameters.stored == Stored::lower;
  // One entry clears nearly every matrix.
  if (parameters.stored == Stored::whole || n == 1 || magnitude(given.entries[lower ? n : 1]) != 0)
    return notes;
  const auto holds_numbers = [&](bool below) {
    return team.max(1, n, [&](int i) {
      return fold<Largest>({0, i}, [&](int j) {
        const double size = magnitude(below ? given(i, j) : given(j, i));
        return size < infinity ? size : 0;
      });
    }) > 0;
  };
  if (!holds_numbers(lower) && holds_numbers(!lower)) notes |= empty_half;
  return notes;
}

// Sets the scales that make the largest entry of each row and column about 1; or, for Cholesky,
// which needs the symmetry kept, each entry of the diagonal. work.x has the rows' largest entries.
template <class Team, class N>
LADLE_HOST_DEVICE void equilibrate(const Team& team, const Work<N>& work, bool symmetric,
                                   int overall) {
  const auto exponent = [&](int i, int j) { return exponent_of(magnitude(work.a(i, j))); };
  if (symmetric) {
    team.each(0, work.n, [&](int i) {
      work.column_scales[i] = symmetric_normalizer(exponent(i, i) + overall);
      work.row_scales[i] = overall + work.column_scales[i];
    });
    return;
  }
  team.each(0, work.n,
            [&](int i) { work.row_scales[i] = normalizer(exponent_of(real(work.x[i]))); });
  fold_columns<Largest>(
      team, Rows{{0, work.n}}, {0, work.n},
      [&](int i, int j) { return exponent(i, j) + work.row_scales[i]; },
      [&](int j, double largest) { work.column_scales[j] = normalizer(largest); });
}

// Scales work.a by powers of two, so that nothing later overflows or underflows. A fairly scaled
// matrix gets one factor throughout, which changes neither its pivots nor its condition.
template <class Team, class N>
LADLE_HOST_DEVICE Scaling scale(const Team& team, const Work<N>& work, bool symmetric) {
  const int n = work.n;
  const Interval all{0, n};
  const Square<N> a = work.a;
  const auto size = [&](int i, int j) { return magnitude(a(i, j)); };
  fold_rows<Largest>(team, all, all, size,
                     [&](int i, double most) { work.x[i] = number<N>(most); });
  const double largest = largest_column<Largest>(team, work, Rows{all}, size);
  if (largest == infinity) return {};
  const double smallest = -team.max(0, n, [&](int i) {
    return symmetric ? -size(i, i) : larger(-real(work.x[i]), -work.sizes[i]);
  });

  const int overall = normalizer(exponent_of(largest));
  const PowerOfTwo by_overall(overall);
  const double norm = largest_row<Sum<double>>(
      team, work, [&](int i, int j) { return modulus(by_overall(a(i, j))); });
  if (exponent_of(smallest) + overall >= -batch_spread_exponent) {
    team.each(0, n, [&](int i) {
      work.row_scales[i] = overall;
      work.column_scales[i] = 0;
    });
    team.assign(a, all, all, [&](int i, int j) { return by_overall(a(i, j)); });
    return {true, overall, norm, norm, smallest, false};
  }
  equilibrate(team, work, symmetric, overall);
  team.assign(a, all, all, [&](int i, int j) {
    return scaled(a(i, j), work.row_scales[i] + work.column_scales[j]);
  });
  const double row_norm =
      largest_row<Sum<double>>(team, work, [&](int i, int j) { return modulus(a(i, j)); });
  return {true, overall, norm, row_norm, smallest, true};
}

}  // namespace ladle::solvers::batch
