#pragma once

#include <numbers>

#include "solvers/batch/factors.hpp"
#include "solvers/batch/scaling.hpp"

namespace ladle::solvers::batch {

// All that happens to one system: scale, factor, solve, check, refine, and if need be start again
// with a more robust factorization.
template <class Team, class N>
class System {
 public:
  LADLE_HOST_DEVICE System(const Team& team, const Work<N>& work, const Problem& problem,
                           const Systems& systems, Index index)
      : team_(team), work_(work), problem_(problem), systems_(systems), index_(index), n_(work.n) {}

  LADLE_HOST_DEVICE void solve() {
    Factorization kind = problem_.factorization;
    Info info = sides_are_finite() ? solved : not_finite;
    while (info != not_finite) {
      info = attempt(kind);
      const bool hope =
          kind == Factorization::cholesky ? info > 0 || info == inaccurate : info == inaccurate;
      if (!problem_.fall_back || !hope || kind == Factorization::qr) break;
      kind = kind == Factorization::cholesky ? Factorization::lu : Factorization::qr;
    }
    if (info != solved) write_failure(info > 0 && kind != Factorization::cholesky);
    once(team_, [&] {
      *result<Info>(Result::info) = info;
      *result<bool>(Result::fell_back) = info == solved && kind != problem_.factorization;
    });
  }

 private:
  LADLE_HOST_DEVICE Info attempt(Factorization kind) {
    load(team_, problem_, static_cast<const N*>(systems_.a) + index_ * n_ * n_, work_);
    scaling_ = scale(team_, work_, kind == Factorization::cholesky);
    if (!scaling_.finite) return not_finite;
    Factors<Team, N> factors(team_, work_, kind);
    if (const Info info = factors.factor(); info != solved) return info;

    // The inverse's columns are solved and checked like any others.
    const bool invert = result<N>(Result::inverse) || result<N>(Result::inverse_diagonal);
    for (Index column = 0; column < problem_.sides + (invert ? n_ : 0); ++column) {
      if (!solve_column(factors, column)) return inaccurate;
      write_column(column);
    }

    const double norm = largest_sum(team_, n_, [&](int j, int i) { return work_.a(i, j); });
    const double rcond = 1 / (norm * estimate_inverse_norm(team_, work_, factors));
    const double scales =
        team_.sum(0, n_, [&](int i) { return work_.row_scales[i] + work_.column_scales[i]; });
    // Only a singular system gets an rcond of 0.
    write_summary(larger(rcond, std::numeric_limits<double>::min()),
                  factors.log_determinant() - scales * std::numbers::ln2,
                  factors.determinant_sign());
    return solved;
  }

  // Entry i of a column of [B I].
  LADLE_HOST_DEVICE N side(int i, Index column) const {
    if (column >= problem_.sides) return number<N>(column - problem_.sides == i ? 1 : 0);
    return static_cast<const N*>(systems_.b)[(index_ * n_ + i) * problem_.sides + column];
  }

  LADLE_HOST_DEVICE bool sides_are_finite() const {
    return team_.max(0, n_, [&](int i) {
      return largest_of(problem_.sides, [&](Index j) { return magnitude(side(i, j)); });
    }) < infinity;
  }

  // Solves the scaled system into work.x, and leaves its residual in work.v. From x = 0, the first
  // step of refinement is the plain solve. False if the backward error stays large.
  LADLE_HOST_DEVICE bool solve_column(const Factors<Team, N>& factors, Index column) {
    constexpr int most_steps = 6;
    side_scale_ = normalizer(team_.max(0, n_, [&](int i) {
      return exponent_of(magnitude(side(i, column))) + work_.row_scales[i];
    }));
    team_.each(0, n_, [&](int i) {
      work_.v[i] = work_.b[i] = scaled(side(i, column), work_.row_scales[i] + side_scale_);
      work_.x[i] = number<N>(0);
    });
    const double tolerance = (8 + std::sqrt(static_cast<double>(n_))) * precision<N>;
    for (int step = 0; step < most_steps; ++step) {
      factors.solve();
      // What is checked is what will be written, which may be out of range once it is unscaled.
      team_.each(0, n_, [&](int i) {
        work_.x[i] = work_.x[i] + work_.v[i];
        work_.x[i] = scaled(solution(i), side_scale_ - work_.column_scales[i]);
      });
      team_.each(0, n_, [&](int i) {
        N product = number<N>(0);
        for (int j = 0; j < n_; ++j) product = product + work_.a(i, j) * work_.x[j];
        work_.v[i] = work_.b[i] - product;
      });
      const double residual = norm_of(work_.v);
      if (residual == infinity) return false;
      if (residual <= tolerance * (scaling_.row_norm * norm_of(work_.x) + norm_of(work_.b))) {
        return true;
      }
    }
    return false;
  }

  LADLE_HOST_DEVICE double norm_of(const N* vector) const {
    return team_.max(0, n_, [&](int i) { return modulus(vector[i]); });
  }

  LADLE_HOST_DEVICE N solution(int i) const {
    return scaled(work_.x[i], work_.column_scales[i] - side_scale_);
  }

  // |b - A x| / (|A| |x| + |b|) of the system as given, with one factor taken out of every term.
  LADLE_HOST_DEVICE double backward_error() const {
    const auto unscaled_norm = [&](const N* vector) {
      return team_.max(0, n_, [&](int i) {
        return scaled(modulus(vector[i]), scaling_.overall - work_.row_scales[i]);
      });
    };
    const double x_norm = team_.max(
        0, n_, [&](int i) { return scaled(modulus(work_.x[i]), work_.column_scales[i]); });
    const double residual = unscaled_norm(work_.v);
    return residual == 0 ? 0 : residual / (scaling_.given_norm * x_norm + unscaled_norm(work_.b));
  }

  LADLE_HOST_DEVICE void write_column(Index column) const {
    const Index sides = problem_.sides;
    if (column >= sides) return write_inverse_column(static_cast<int>(column - sides));
    N* const x = result<N>(Result::x, n_ * sides);
    team_.each(0, n_, [&](int i) { x[i * sides + column] = solution(i); });
    const double error = backward_error();
    once(team_, [&] { result<double>(Result::backward_error, sides)[column] = error; });
    if (N* const forms = result<N>(Result::quadratic_form, sides)) {
      const N form =
          sum_of(team_, 0, n_, [&](int i) { return conj(side(i, column)) * solution(i); });
      once(team_, [&] { forms[column] = form; });
    }
  }

  LADLE_HOST_DEVICE void write_inverse_column(int j) const {
    N* const inverse = result<N>(Result::inverse, Index{n_} * n_);
    N* const diagonal = result<N>(Result::inverse_diagonal, n_);
    team_.each(0, n_, [&](int i) {
      if (inverse != nullptr) inverse[Index{i} * n_ + j] = solution(i);
      if (diagonal != nullptr && i == j) diagonal[i] = solution(i);
    });
  }

  LADLE_HOST_DEVICE void write_summary(double rcond, double logdet, N sign) const {
    once(team_, [&] {
      *result<double>(Result::rcond) = rcond;
      *result<double>(Result::logdet) = logdet;
      if (problem_.real_sign) {
        *result<Part<N>>(Result::sign) = real(sign);
      } else {
        *result<N>(Result::sign) = sign;
      }
    });
  }

  LADLE_HOST_DEVICE void write_failure(bool singular) const {
    spoil<N>(Result::x, n_, problem_.sides);
    spoil<double>(Result::backward_error, 1, problem_.sides);
    spoil<N>(Result::quadratic_form, 1, problem_.sides);
    spoil<N>(Result::inverse, n_, n_);
    spoil<N>(Result::inverse_diagonal, n_, 1);
    const double zero = singular ? 0 : not_a_number;
    write_summary(zero, std::log(zero), number<N>(zero, zero));
  }

  template <class T>
  LADLE_HOST_DEVICE void spoil(Result kind, int rows, Index columns) const {
    T* const values = result<T>(kind, rows * columns);
    if (values == nullptr) return;
    const T nothing = number<T>(not_a_number, not_a_number);
    team_.each(0, rows, [&](int i) {
      for (Index j = 0; j < columns; ++j) values[i * columns + j] = nothing;
    });
  }

  template <class T>
  LADLE_HOST_DEVICE T* result(Result kind, Index each = 1) const {
    return systems_.result<T>(kind, index_, each);
  }

  const Team& team_;
  const Work<N>& work_;
  const Problem& problem_;
  const Systems& systems_;
  Index index_;
  int n_;
  Scaling scaling_;
  int side_scale_ = 0;  // the exponent that scales the current column, besides its rows' own
};

}  // namespace ladle::solvers::batch
