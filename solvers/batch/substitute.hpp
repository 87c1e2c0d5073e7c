#pragma once

#include "solvers/batch/work.hpp"
#include "solvers/matrix/view.hpp"

namespace ladle::solvers::batch {

// Of work.factors. The lower one has ones on its diagonal.
enum class Half { lower, upper };

// trsv: work.v = op(half)^-1 work.v
template <Half half, Op op, class Team, class N>
LADLE_HOST_DEVICE void substitute(const Team& team, const Work<N>& work) {
  constexpr bool forward = (half == Half::lower) == (op == Op::plain);
  const int n = work.n;
  const Square<N> f = work.factors;
  N* const v = work.v;
  const N* const reciprocals = work.reciprocals;
  const auto entry = [=](int i, int k) { return op == Op::plain ? f(i, k) : conj(f(k, i)); };
  const auto divide = [=](int i, N value) {
    if (half == Half::lower) return value;
    return value * (op == Op::plain ? reciprocals[i] : conj(reciprocals[i]));
  };

  if constexpr (!Blocked<Team>) {
    for (int step = 0; step < n - 1; ++step) {
      const int k = forward ? step : n - 1 - step;
      const N x = divide(k, v[k]);
      team.each(forward ? k + 1 : 0, forward ? n : k,
                [=](int i) { v[i] = v[i] - entry(i, k) * x; });
    }
    if (half == Half::upper) team.each(0, n, [=](int i) { v[i] = divide(i, v[i]); });
  } else {
    // Either way it reads only a block's own columns, which are contiguous.
    const auto subtract = [=](int i, N amount) { v[i] = v[i] - amount; };
    const int blocks = (n + Team::block - 1) / Team::block;
    for (int step = 0; step < blocks; ++step) {
      const Interval own =
          up_to((forward ? step : blocks - 1 - step) * Team::block, Team::block, n);
      const Interval others = half == Half::lower ? Interval{own.end, n} : Interval{0, own.begin};
      if constexpr (op == Op::adjoint) {
        fold_columns<Sum<N>>(
            team, Rows{others}, own, [=](int k, int i) { return entry(i, k) * v[k]; }, subtract);
      }
      const auto at = [=](int s) { return forward ? own.begin + s : own.end - 1 - s; };
      team.substitute(
          own.size(), [=](int s, int t) { return entry(at(s), at(t)); },
          [=](int s) { return v + at(s); }, [=](int s, N value) { return divide(at(s), value); });
      if constexpr (op == Op::plain) {
        fold_rows<Sum<N>>(
            team, others, own, [=](int i, int k) { return entry(i, k) * v[k]; }, subtract);
      }
    }
  }
}

}  // namespace ladle::solvers::batch
