#pragma once

#include <numbers>

#include "solvers/batch/factors.hpp"
#include "solvers/batch/scaling.hpp"

namespace ladle::solvers::batch {

// Where a system stands, between the stages of its attempts.
struct Standing {
  Factorization kind = Factorization::lu;  // of the latest attempt
  Info info = solved;                      // of that, so far
  Notes notes = 0;                         // likewise
  Scaling scaling;
  bool done = false;
};

// All that happens to one system: scale, factor, solve, check, refine, and if need be start again
// with a more robust factorization. An attempt has three stages, which different teams may take.
template <class Team, class N>
class System {
 public:
  LADLE_HOST_DEVICE System(const Team& team, const Work<N>& work, const Parameters& parameters,
                           const Systems& systems, Index index, Standing& standing)
      : team_(team),
        work_(work),
        parameters_(parameters),
        systems_(systems),
        index_(index),
        n_(work.n),
        standing_(standing) {}

  LADLE_HOST_DEVICE void prepare() {
    standing_.info = not_finite;
    if (!rhs_are_finite()) return;
    load(team_, given(), work_);
    const Scaling scaling = scale(team_, work_, standing_.kind == Factorization::cholesky);
    standing_.scaling = scaling;
    standing_.notes = scaling.equilibrated ? equilibrated : 0;
    if (!scaling.finite) return;
    const bool blurred = parameters_.narrows_a && !keeps_digits(scaling.smallest / least_normal<N>);
    standing_.info = !blurred && factors().start() ? solved : inaccurate;
  }

  // Unless it is the whole matrix, the caller applies the panel to the other columns.
  LADLE_HOST_DEVICE void factor(Interval panel) {
    if (standing_.info == solved) standing_.info = factors().factor(panel);
  }

  // Writes the results, or else names the next attempt's kind.
  LADLE_HOST_DEVICE void conclude() {
    const Factorization kind = standing_.kind;
    if (standing_.info == solved && !use_factors()) standing_.info = inaccurate;
    const Info info = standing_.info;
    const bool hope = info == inaccurate || (info > 0 && kind == Factorization::cholesky);
    if (parameters_.fall_back && hope && kind != Factorization::qr) {
      standing_.kind = after(kind);
      return;
    }
    if (info != solved) write_failure(info > 0 && kind != Factorization::cholesky);
    Notes notes = standing_.notes | inspect(team_, given());
    if (info == solved && kind != parameters_.factorization) notes |= fell_back;
    if (info == inaccurate && (notes & (overflowed | underflowed)) == 0) notes |= failed_check;
    once(team_, [&] {
      *result<Info>(Result::info) = info;
      *result<Notes>(Result::notes) = notes;
    });
    standing_.done = true;
  }

 private:
  LADLE_HOST_DEVICE Given<N> given() const {
    return {parameters_, static_cast<const N*>(systems_.a) + index_ * n_ * n_,
            static_cast<const Complex<double>*>(systems_.shifts)};
  }

  LADLE_HOST_DEVICE Factors<Team, N> factors() const { return {team_, work_, standing_.kind}; }

  // False if a result is inaccurate.
  LADLE_HOST_DEVICE bool use_factors() {
    const Factors<Team, N> whole = factors();
    if (!whole.finish()) return false;

    // The inverse's columns are solved and checked like any others.
    const bool invert = result<N>(Result::inverse) || result<N>(Result::inverse_diagonal);
    const Index columns = parameters_.nrhs + (invert ? n_ : 0);
    for (Index column = 0; column < columns; ++column) {
      if (!solve_column(whole, column) || !write_column(column)) return false;
    }

    const double norm = largest_column<Sum<double>>(
        team_, work_, Rows{{0, n_}}, [&](int i, int j) { return modulus(work_.a(i, j)); });
    const double rcond = 1 / (norm * estimate_inverse_norm(team_, work_, whole));
    if (columns == 0 && !estimate_is_sound()) return false;
    const double scales =
        team_.sum(0, n_, [&](int i) { return work_.row_scales[i] + work_.column_scales[i]; });
    // Only a singular system gets an rcond of 0.
    write_summary(larger(rcond, std::numeric_limits<double>::min()),
                  whole.log_determinant() - scales * std::numbers::ln2,
                  of_matrix(whole.determinant_sign()));
    return true;
  }

  // The determinant and the inverse are A's, whichever matrix the equations have.
  LADLE_HOST_DEVICE N of_matrix(N value) const {
    return parameters_.conjugated ? conj(value) : value;
  }

  // Whether factors that give this backward error before refinement are good for the determinant,
  // which nothing refines. That feels what is asymmetric under Cholesky only in the second order.
  LADLE_HOST_DEVICE bool is_stable(double error) const {
    const bool cholesky = standing_.kind == Factorization::cholesky;
    return error * error * (cholesky ? error / 64 : 1) <= precision<N>;
  }

  // With nothing to solve for, the estimate's last solution checks the factors.
  LADLE_HOST_DEVICE bool estimate_is_sound() const {
    team_.each(0, n_, [&](int i) {
      work_.b[i] = number<N>(alternating(n_, i));
      work_.x[i] = work_.v[i];
    });
    const double bound = standing_.scaling.row_norm * norm_of(work_.x) + 2 * n_;
    return !(bound < std::numeric_limits<Part<N>>::max()) || is_stable(find_residual() / bound);
  }

  // v = b - A x. Returns its norm.
  LADLE_HOST_DEVICE double find_residual() const {
    fold_rows<Sum<N>>(
        team_, {0, n_}, {0, n_}, [&](int i, int j) { return work_.a(i, j) * work_.x[j]; },
        [&](int i, N product) { work_.v[i] = work_.b[i] - product; });
    return norm_of(work_.v);
  }

  // For something of `headroom` times the least normal number: whether half of its digits are left.
  LADLE_HOST_DEVICE bool keeps_digits(double headroom) {
    if (!loses_digits(headroom)) return true;
    standing_.notes |= underflowed;
    return keeps_half_of_digits(headroom, precision<N>);
  }

  // Entry i of a column of [B I].
  LADLE_HOST_DEVICE N rhs(int i, Index column) const {
    if (column >= parameters_.nrhs) return number<N>(column - parameters_.nrhs == i ? 1 : 0);
    const Index system = parameters_.shared_rhs ? 0 : index_;
    return static_cast<const N*>(systems_.b)[(system * n_ + i) * parameters_.nrhs + column];
  }

  LADLE_HOST_DEVICE bool rhs_are_finite() const {
    return team_.max(0, n_, [&](int i) {
      double largest = 0;
      for (Index j = 0; j < parameters_.nrhs; ++j) largest = larger(largest, magnitude(rhs(i, j)));
      return largest;
    }) < infinity;
  }

  // Solves the scaled system into work.x, and leaves its residual in work.v. From x = 0, the first
  // step of refinement is the plain solve. False if the backward error stays large.
  LADLE_HOST_DEVICE bool solve_column(const Factors<Team, N>& whole, Index column) {
    constexpr int most_steps = 6;
    rhs_scale_ = normalizer(team_.max(0, n_, [&](int i) {
      return exponent_of(magnitude(rhs(i, column))) + work_.row_scales[i];
    }));
    if (parameters_.narrows_b && !keeps_digits(headroom_of_rhs(column))) return false;
    team_.each(0, n_, [&](int i) {
      work_.v[i] = work_.b[i] = scaled(rhs(i, column), work_.row_scales[i] + rhs_scale_);
      work_.x[i] = number<N>(0);
    });
    const double tolerance = batch_bound(n_) * precision<N>;
    for (int step = 0; step < most_steps; ++step) {
      whole.solve();
      // What is checked is what will be written, which may be out of range once it is unscaled.
      team_.each(0, n_, [&](int i) {
        work_.x[i] = work_.x[i] + work_.v[i];
        work_.x[i] = scaled(solution(i), rhs_scale_ - work_.column_scales[i]);
      });
      const double residual = find_residual();
      if (residual == infinity) {
        standing_.notes |= overflowed;
        return false;
      }
      const double bound = standing_.scaling.row_norm * norm_of(work_.x) + norm_of(work_.b);
      if (residual <= tolerance * bound) {
        if (standing_.scaling.equilibrated && partly_underflows(column))
          standing_.notes |= underflowed;
        return true;
      }
      if (step == 0 && !is_stable(residual / bound)) break;
    }
    // The scaled b is about 1, so this is whether rounding x to subnormal numbers is to blame.
    const double coarsest =
        team_.max(0, n_, [&](int i) { return rhs_scale_ - work_.column_scales[i]; });
    if (scaled(least_normal<N>, static_cast<int>(coarsest)) * standing_.scaling.row_norm > 1)
      standing_.notes |= underflowed;
    return false;
  }

  // The scaled column's size, which is about 1, against that of its entries that are subnormal.
  LADLE_HOST_DEVICE double headroom_of_rhs(Index column) const {
    const double blurred = team_.max(0, n_, [&](int i) {
      const double size = magnitude(rhs(i, column));
      return size > 0 && size < least_normal<N>
                 ? scaled(least_normal<N>, work_.row_scales[i] + rhs_scale_)
                 : 0;
    });
    return blurred > 0 ? 1 / blurred : 0;
  }

  LADLE_HOST_DEVICE bool partly_underflows(Index column) const {
    return team_.max(0, n_, [&](int i) {
      const bool of_b =
          magnitude(rhs(i, column)) >= least_normal<N> && magnitude(work_.b[i]) < least_normal<N>;
      return of_b || (magnitude(work_.x[i]) > precision<N> &&
                      magnitude(solution(i)) < least_normal<N>)
                 ? 1
                 : 0;
    }) > 0;
  }

  LADLE_HOST_DEVICE double norm_of(const N* vector) const {
    return team_.max(0, n_, [&](int i) { return modulus(vector[i]); });
  }

  LADLE_HOST_DEVICE N solution(int i) const {
    return scaled(work_.x[i], work_.column_scales[i] - rhs_scale_);
  }

  // |b - A x| / (|A| |x| + |b|) of the system as given, with one factor taken out of every term.
  LADLE_HOST_DEVICE double backward_error() const {
    const auto unscaled_norm = [&](const N* vector) {
      return team_.max(0, n_, [&](int i) {
        return scaled(modulus(vector[i]), standing_.scaling.overall - work_.row_scales[i]);
      });
    };
    const double x_norm = team_.max(
        0, n_, [&](int i) { return scaled(modulus(work_.x[i]), work_.column_scales[i]); });
    const double residual = unscaled_norm(work_.v);
    return residual == 0
               ? 0
               : residual / (standing_.scaling.given_norm * x_norm + unscaled_norm(work_.b));
  }

  // False if a result is out of range.
  LADLE_HOST_DEVICE bool write_column(Index column) {
    const Index nrhs = parameters_.nrhs;
    if (column >= nrhs) {
      write_inverse_column(static_cast<int>(column - nrhs));
      return true;
    }
    N* const x = result<N>(Result::x, n_ * nrhs);
    if (x != nullptr) team_.each(0, n_, [&](int i) { x[i * nrhs + column] = solution(i); });
    const double error = backward_error();
    once(team_, [&] { result<double>(Result::backward_error, nrhs)[column] = error; });
    return result<N>(Result::quadratic_form) == nullptr || write_quadratic_form(column);
  }

  LADLE_HOST_DEVICE bool write_quadratic_form(Index column) {
    const N form = sum_of(team_, 0, n_, [&](int i) { return conj(rhs(i, column)) * solution(i); });
    once(team_, [&] { result<N>(Result::quadratic_form, parameters_.nrhs)[column] = form; });
    if (magnitude(form) == infinity) {
      standing_.notes |= overflowed;
      return false;
    }
    if (magnitude(form) >= least_normal<N>) return true;
    // It is small by right if its terms cancel, or are all zero.
    const double exponent = team_.max(0, n_, [&](int i) {
      return exponent_of(magnitude(rhs(i, column))) + exponent_of(magnitude(solution(i)));
    }) - exponent_of(least_normal<N>);
    return exponent == -infinity ||
           keeps_digits(scaled(1.0, static_cast<int>(larger(exponent, -1000))));
  }

  LADLE_HOST_DEVICE void write_inverse_column(int j) const {
    N* const inverse = result<N>(Result::inverse, Index{n_} * n_);
    N* const diagonal = result<N>(Result::inverse_diagonal, n_);
    team_.each(0, n_, [&](int i) {
      const Index place = parameters_.transposed ? Index{j} * n_ + i : Index{i} * n_ + j;
      if (inverse != nullptr) inverse[place] = of_matrix(solution(i));
      if (diagonal != nullptr && i == j) diagonal[i] = of_matrix(solution(i));
    });
  }

  LADLE_HOST_DEVICE void write_summary(double rcond, double logdet, N sign) const {
    once(team_, [&] {
      *result<double>(Result::rcond) = rcond;
      *result<double>(Result::logdet) = logdet;
      if (parameters_.real_sign) {
        *result<Part<N>>(Result::sign) = real(sign);
      } else {
        *result<N>(Result::sign) = sign;
      }
    });
  }

  LADLE_HOST_DEVICE void write_failure(bool singular) const {
    spoil<N>(Result::x, n_, parameters_.nrhs);
    spoil<double>(Result::backward_error, 1, parameters_.nrhs);
    spoil<N>(Result::quadratic_form, 1, parameters_.nrhs);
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
  const Parameters& parameters_;
  const Systems& systems_;
  Index index_;
  int n_;
  Standing& standing_;
  int rhs_scale_ = 0;  // the exponent that scales the current column, besides its rows' own
};

// All attempts, by one team. If that is Blocked, it has apply_panel(work, panel) too.
template <class Team, class N>
LADLE_HOST_DEVICE void solve_system(const Team& team, const Work<N>& work,
                                    const Parameters& parameters, const Systems& systems,
                                    Index index) {
  Standing standing;
  standing.kind = parameters.factorization;
  System<Team, N> system(team, work, parameters, systems, index, standing);
  while (!standing.done) {
    system.prepare();
    const int width = Blocked<Team> && standing.kind != Factorization::qr ? panel_width : work.n;
    for (int first = 0; first < work.n; first += width) {
      const Interval panel = up_to(first, width, work.n);
      system.factor(panel);
      if constexpr (Blocked<Team>) {
        if (standing.info == solved && width < work.n) team.apply_panel(work, panel);
      }
    }
    system.conclude();
  }
}

}  // namespace ladle::solvers::batch
