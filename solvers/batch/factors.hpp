#pragma once

#include "solvers/batch/parameters.hpp"
#include "solvers/batch/substitute.hpp"

namespace ladle::solvers::batch {

// A Blocked team eliminates this many columns at a time, and applies them to all others at once.
inline constexpr int panel_width = 32;

// The factors of work.a: P A = L U, or A = Q R. Cholesky takes its root-free form, which is LU
// without row swaps and with positive pivots.
template <class Team, class N>
class Factors {
 public:
  LADLE_HOST_DEVICE Factors(const Team& team, const Work<N>& work, Factorization kind)
      : team_(team), work_(work), f_(work.factors), n_(work.n), kind_(kind) {}

  // Copies work.a, to be factored. False if it does not suit this kind.
  LADLE_HOST_DEVICE bool start() const {
    const Interval all{0, n_};
    const Square<N> a = work_.a;
    team_.each(0, n_, [&](int i) { work_.rows[i] = work_.pivots[i] = i; });
    if (kind_ != Factorization::cholesky) {
      team_.assign(f_, all, all, [&](int i, int j) { return a(i, j); });
      return true;
    }
    team_.assign(f_, all, all,
                 [&](int i, int j) { return (a(i, j) + conj(a(j, i))) * number<N>(0.5); });
    return nearly_hermitian();
  }

  // Factors these columns, and touches no others. QR takes all at once.
  LADLE_HOST_DEVICE Info factor(Interval panel) const {
    for (int k = panel.begin; k < panel.end; ++k) {
      if (!(kind_ == Factorization::qr ? reflect(k) : eliminate(k, panel))) return k + 1;
    }
    return solved;
  }

  // Makes whole factors ready to solve with. False if they are of no use.
  LADLE_HOST_DEVICE bool finish() const {
    team_.each(0, n_, [&](int k) { work_.reciprocals[k] = number<N>(1) / f_(k, k); });
    return kind_ != Factorization::lu || !grew_too_much();
  }

  // v = A^-1 v
  LADLE_HOST_DEVICE void solve() const {
    if (kind_ == Factorization::qr) {
      for (int k = 0; k < n_; ++k) apply_reflector(k);
    } else {
      team_.each(0, n_, [&](int i) { work_.weights[i] = work_.v[work_.rows[i]]; });
      team_.each(0, n_, [&](int i) { work_.v[i] = work_.weights[i]; });
      substitute<Half::lower, Op::plain>(team_, work_);
    }
    substitute<Half::upper, Op::plain>(team_, work_);
  }

  // v = A^-H v
  LADLE_HOST_DEVICE void solve_adjoint() const {
    substitute<Half::upper, Op::adjoint>(team_, work_);
    if (kind_ == Factorization::qr) {
      for (int k = n_ - 1; k >= 0; --k) apply_reflector(k);
    } else {
      substitute<Half::lower, Op::adjoint>(team_, work_);
      team_.each(0, n_, [&](int i) { work_.weights[work_.rows[i]] = work_.v[i]; });
      team_.each(0, n_, [&](int i) { work_.v[i] = work_.weights[i]; });
    }
  }

  LADLE_HOST_DEVICE double log_determinant() const {
    return team_.sum(0, n_, [&](int k) { return std::log(modulus(f_(k, k))); });
  }

  LADLE_HOST_DEVICE N determinant_sign() const {
    if (kind_ == Factorization::cholesky) return number<N>(1);
    N sign = number<N>(1);
    for (int k = 0; k < n_; ++k) {
      const bool flips = kind_ == Factorization::qr || work_.pivots[k] != k;
      sign = sign * phase(f_(k, k)) * number<N>(flips ? -1 : 1);
    }
    return phase(sign);
  }

 private:
  static constexpr int leaf_width = 4;

  // Step k of Gaussian elimination. False if there is no pivot.
  LADLE_HOST_DEVICE bool eliminate(int k, Interval panel) const {
    const Square<N> f = f_;
    if (kind_ == Factorization::lu) {
      swap_rows(k, position_of_max(team_, k, n_, [=](int i) { return magnitude(f(i, k)); }), panel);
    }
    const N pivot = f(k, k);
    if (kind_ == Factorization::lu ? magnitude(pivot) == 0 : !(real(pivot) > 0)) return false;
    team_.each(k + 1, n_, [=](int i) { f(i, k) = f(i, k) / pivot; });
    const Interval leaf = up_to(k - k % leaf_width, leaf_width, panel.end);
    if (k + 1 < leaf.end) {
      team_.assign(f, {k + 1, n_}, {k + 1, leaf.end},
                   [=](int i, int j) { return f(i, j) - f(i, k) * f(k, j); });
    } else if (leaf.end < panel.end) {
      apply_leaf(leaf.begin, {leaf.end, panel.end});
    }
    return true;
  }

  // The columns on the right get a leaf's steps all at once, which saves passes over them.
  LADLE_HOST_DEVICE void apply_leaf(int first, Interval columns) const {
    static_assert(leaf_width == 4);
    const Square<N> f = f_;
    const auto product = [=](int i, int k, int j) { return f(i, first + k) * f(first + k, j); };
    team_.each(columns.begin, columns.end, [=](int j) {  // U12 = L11^-1 A12
      for (int i = first + 1; i < first + leaf_width; ++i) {
        for (int k = 0; k < i - first; ++k) f(i, j) = f(i, j) - product(i, k, j);
      }
    });
    team_.assign(f, {columns.begin, n_}, columns, [=](int i, int j) {  // A22 -= L21 U12
      return f(i, j) - product(i, 0, j) - product(i, 1, j) - product(i, 2, j) - product(i, 3, j);
    });
  }

  LADLE_HOST_DEVICE void swap_rows(int k, int other, Interval columns) const {
    if (other == k) return;
    const auto swap = [](auto& a, auto& b) {
      const auto old = a;
      a = b;
      b = old;
    };
    team_.each(columns.begin, columns.end, [&](int j) { swap(f_(k, j), f_(other, j)); });
    once(team_, [&] {
      swap(work_.rows[k], work_.rows[other]);
      work_.pivots[k] = other;
    });
  }

  // Step k of Householder's QR, with H = I - weight u u^H and u_k = 1. False if the column is zero.
  LADLE_HOST_DEVICE bool reflect(int k) const {
    const double size = team_.max(k, n_, [&](int i) { return magnitude(f_(i, k)); });
    if (size == 0) return false;
    const double norm = size * std::sqrt(team_.sum(k, n_, [&](int i) {
                          const double part = modulus(f_(i, k)) / size;
                          return part * part;
                        }));
    const N top = f_(k, k);
    const N diagonal = phase(top) * number<N>(-norm);
    const N weight = number<N>(1 + modulus(top) / norm);
    team_.each(k, n_, [&](int i) { f_(i, k) = i == k ? diagonal : f_(i, k) / (top - diagonal); });
    const Interval rest{k + 1, n_};
    fold_columns<Sum<N>>(
        team_, Rows{rest}, rest, [&](int i, int j) { return conj(f_(i, k)) * f_(i, j); },
        [&](int j, N tail) {
          work_.v[j] = weight * (f_(k, j) + tail);
          f_(k, j) = f_(k, j) - work_.v[j];
        });
    team_.assign(f_, rest, rest, [&](int i, int j) { return f_(i, j) - f_(i, k) * work_.v[j]; });
    once(team_, [&] { work_.weights[k] = weight; });
    return true;
  }

  LADLE_HOST_DEVICE void apply_reflector(int k) const {
    const N tail = sum_of(team_, k + 1, n_, [&](int i) { return conj(f_(i, k)) * work_.v[i]; });
    const N amount = work_.weights[k] * (work_.v[k] + tail);
    team_.each(k + 1, n_, [&](int i) { work_.v[i] = work_.v[i] - f_(i, k) * amount; });
    once(team_, [&] { work_.v[k] = work_.v[k] - amount; });
  }

  // Refinement makes up for a little asymmetry in x, and the determinant's modulus feels it only in
  // the second order. More would spoil the determinant unnoticed.
  LADLE_HOST_DEVICE bool nearly_hermitian() const {
    const auto below = [&](int j) { return Interval{j, n_}; };
    const double asymmetry = largest_column<Largest>(team_, work_, below, [&](int i, int j) {
      const double size = larger(1, magnitude(work_.a(i, j)));
      return size == infinity ? 0 : magnitude(work_.a(i, j) - conj(work_.a(j, i))) / size;
    });
    return asymmetry * asymmetry * asymmetry <= precision<N>;
  }

  // Partial pivoting can double the entries, which start at about 1, in every step.
  LADLE_HOST_DEVICE bool grew_too_much() const {
    const auto above = [](int j) { return Interval{0, j + 1}; };
    const double growth = largest_column<Largest>(
        team_, work_, above, [&](int i, int j) { return magnitude(f_(i, j)); });
    return growth * growth * precision<N> > 1;
  }

  const Team& team_;
  const Work<N>& work_;
  Square<N> f_;
  int n_;
  Factorization kind_;
};

// Entry i of a vector whose signs alternate, and whose sizes run from n to 2n.
LADLE_HOST_DEVICE inline double alternating(int n, int i) {
  return (i % 2 == 0 ? 1.0 : -1.0) * (n + i);
}

// A lower bound on the 1-norm of A^-1 that is nearly always within a factor of 3 (Hager, Higham).
// It leaves the solution for alternating() in work.v.
template <class Team, class N>
LADLE_HOST_DEVICE double estimate_inverse_norm(const Team& team, const Work<N>& work,
                                               const Factors<Team, N>& factors) {
  constexpr int most_columns = 3;
  const int n = work.n;
  const auto norm_after_solving = [&](auto entry) {
    team.each(0, n, [&](int i) { work.v[i] = number<N>(entry(i)); });
    factors.solve();
    return team.sum(0, n, [&](int i) { return modulus(work.v[i]); });
  };
  double norm = norm_after_solving([](int) { return 1; }) / n;
  for (int step = 0, previous = -1; step < most_columns; ++step) {
    team.each(0, n, [&](int i) { work.v[i] = phase(work.v[i]); });
    factors.solve_adjoint();
    const int column = position_of_max(team, 0, n, [&](int i) { return magnitude(work.v[i]); });
    if (column == previous) break;
    previous = column;
    norm = larger(norm, norm_after_solving([&](int i) { return i == column ? 1 : 0; }));
  }
  // Alternating signs catch the matrices that mislead the search above.
  const double last = norm_after_solving([&](int i) { return alternating(n, i); });
  return larger(norm, last / (n * (1.5 * n - 0.5)));
}

}  // namespace ladle::solvers::batch
