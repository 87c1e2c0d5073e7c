#include "solvers/solve/results.hpp"

#include "solvers/checks/bounds.hpp"
#include "solvers/checks/injection.hpp"
#include "solvers/checks/range.hpp"

namespace ladle::solvers {

template <Scalar T>
Results<T>::Results(const Problem& problem, const Scaling& scaling, JobContext& job)
    : problem_(problem),
      scaling_(scaling),
      job_(job),
      regions_(create_results(problem, job.output)) {}

template <Scalar T>
T Results<T>::finite(T value, Result result) const {
  if (!is_finite(value)) fail_overflow(name_of(result), problem_.type);
  return value;
}

template <Scalar T>
T Results<T>::narrowed(std::complex<long double> value, Result result) const {
  check_underflow(name_of(result), std::abs(value) / least_normal<T>, problem_.type, job_.log);
  return finite(narrow<T>(std::complex<double>(value)), result);
}

template <Scalar T>
void Results<T>::check_range(HostSpan<T> x, long double least) const {
  const long double largest = largest_of(x);
  check_underflow("x", (largest > 0 ? largest : least) / least_normal<T>, problem_.type, job_.log);
  if (!unknowns_.active()) return;
  long double given = 0;
  bool lost = false;  // an entry that the scaled system has
  for (Index i = 0; i < x.size(); ++i) {
    const long double size = std::ldexp(modulus_of(x[i]), unknowns_[i]);
    given = std::max(given, size);
    lost |= size < least_normal<T> && modulus_of(x[i]) >= least_normal<T>;
  }
  check_underflow("x", given / least_normal<T>, problem_.type, job_.log);
  if (lost && given >= least_normal<T>) warn_of_underflow("x", problem_.type, job_.log);
}

template <Scalar T>
void Results<T>::write_solutions(Range rhs, HostMatrix<T> x, HostSpan<const double> errors,
                                 HostSpan<const double> residual_norms, HostSpan<T> spare) const {
  write(Result::backward_error, rhs.begin, errors);
  if (problem_.wide() && problem_.regression() && !problem_.rank_tolerance) {
    // The added unknowns are the residual, over the root of the ridge. With no ridge there is none.
    const Index added = problem_.added_columns;
    std::vector<double> norms(rhs.size());
    for (Index j = 0; j < rhs.size(); ++j) {
      norms[j] = std::sqrt(problem_.ridge) * two_norm(x.column(j).first(added));
    }
    write(Result::residual_norm, rhs.begin, HostSpan<double>(norms));
    x = x.below(added);
  } else if (regions_.contains(Result::residual_norm)) {
    write(Result::residual_norm, rhs.begin, residual_norms.first(rhs.size()));
  }
  const HostMatrix<T> by_rows(spare, x.columns(), x.rows());
  const Index step = std::max<Index>(16, MiB / (x.columns() * size_of<T>));
  job_.threads.for_each(ceil_div(x.rows(), step), [&](Index band) {
    const Range rows = chunk_of(x.rows(), step, band);
    for (Index j = 0; j < x.columns(); ++j) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        by_rows(j, i) = finite(scale(as_asked(x(i, j)), unknowns_[i]), Result::x);
      }
    }
    if (problem_.omit.x) return;
    if (rhs.size() == problem_.nrhs) {
      return write(Result::x, rows.begin * problem_.nrhs, by_rows.columns(rows).span());
    }
    for (Index i = rows.begin; i < rows.end; ++i) {
      write(Result::x, i * problem_.nrhs + rhs.begin, by_rows.column(i));
    }
  });
}

template <Scalar T>
void Results<T>::write_quadratic_forms(Range rhs, HostMatrix<T> b, HostMatrix<T> x) const {
  std::vector<T> forms(rhs.size());
  job_.threads.for_each(rhs.size(), [&](Index j) {
    std::complex<long double> sum = 0;
    for (Index i = 0; i < b.rows(); ++i) {
      const auto term =
          std::conj(std::complex<long double>(b(i, j))) * std::complex<long double>(x(i, j));
      sum += scaling_.active() ? term * std::ldexp(1.0L, unknowns_[i] - equations_[i]) : term;
    }
    forms[j] = as_asked(narrowed(sum, Result::quadratic_form));
  });
  write(Result::quadratic_form, rhs.begin, HostSpan<T>(forms));
}

template <Scalar T>
T Results<T>::inverse_entry(T adjoint, Index row, Index column, Result result) const {
  const int exponent =
      scaling_.columns[row] + (problem_.tall() ? scaling_.columns : scaling_.rows)[column];
  const T value = finite(scale(conjugate(adjoint), exponent), result);
  // As equilibrated, each row of the inverse has an entry of at least about 1 / n.
  if (exponent < 0 && std::abs(value) < least_normal<T> &&
      std::abs(adjoint) > std::sqrt(epsilon<T>)) {
    warn_of_underflow(name_of(result), problem_.type, job_.log);
  }
  return value;
}

template <Scalar T>
double Results<T>::write_inverse(Range range, Matrix<T> adjoint_columns,
                                 const MatrixTransfer<T>& transfer,
                                 const InverseProbe<T>& probe) const {
  InverseCheck<T> check(probe, range);
  std::vector<T> diagonal(range.size());
  const Result result = problem_.want.covariance ? Result::covariance
                        : problem_.want.inverse  ? Result::inverse
                                                 : Result::inverse_diagonal;
  transfer.download(adjoint_columns, [&](const Box& box, HostMatrix<T> tile) {
    const Range rows = shifted(box.columns, range.begin);  // of the inverse
    InjectedError::strike(InjectedError::inverse, tile, box.rows.begin, rows.begin);
    check.add(box, tile);
    const Range both = intersect(rows, box.rows);
    for (Index k = both.begin; k < both.end; ++k) {
      diagonal[k - range.begin] =
          inverse_entry(tile(k - box.rows.begin, k - rows.begin), k, k, result);
    }
    if (result == Result::inverse_diagonal) return;
    for (Index j = 0; j < tile.columns(); ++j) {
      for (Index i = 0; i < tile.rows(); ++i) {
        tile(i, j) = inverse_entry(tile(i, j), rows.begin + j, box.rows.begin + i, result);
      }
    }
    // A tile has whole columns or part of one, so it is one stretch of the file.
    write(result, rows.begin * problem_.columns + box.rows.begin, tile.span());
  });
  if (problem_.want.inverse_diagonal)
    write(Result::inverse_diagonal, range.begin, HostSpan<T>(diagonal));
  return check.error();
}

template <Scalar T>
double Results<T>::write_gram_diagonal(Range range, Matrix<T> y, const MatrixTransfer<T>& transfer,
                                       const InverseProbe<T>& probe) const {
  InverseCheck<T> check(probe, range);
  transfer.download(y, [&](const Box& box, HostMatrix<T> tile) {
    InjectedError::strike(InjectedError::inverse, tile, box.rows.begin,
                          range.begin + box.columns.begin);
    check.add(box, tile);
  });
  std::vector<T> values(range.size());
  for (Index j = 0; j < range.size(); ++j) {
    values[j] = narrowed(std::ldexp(check.squares()[j], 2 * scaling_.columns[range.begin + j]),
                         Result::inverse_diagonal);
  }
  write(Result::inverse_diagonal, range.begin, HostSpan<T>(values));
  return check.error();
}

template <Scalar T>
void Results<T>::write_summary(const Summary& summary) const {
  if (is_ill_conditioned(summary.rcond, epsilon<T>)) {
    job_.log.warn(fmt::format(
        "{} is ill-conditioned (rcond {:.1e}){}, so the results may have no correct digits{}",
        problem_.name, summary.rcond, problem_.square() ? " and may lack full rank" : "",
        problem_.rank_tolerance ? "" : ". If its rank is low, give a `rank_tolerance`"));
  }
  Figures figures{.equilibrated = scaling_.active()};
  if (!std::isnan(summary.rcond)) {
    figures.rcond = summary.rcond;
    const double logdet = summary.determinant.logarithm;
    if (problem_.square() && !std::isnan(logdet)) figures.logdet = logdet;
  }
  job_.log.add_figures(figures);
  write(Result::rcond, 0, HostSpan<const double>(&summary.rcond, 1));
  if (summary.rank) write(Result::rank, 0, HostSpan<const Index>(&*summary.rank, 1));
  if (!problem_.square()) return;
  write(Result::logdet, 0, HostSpan<const double>(&summary.determinant.logarithm, 1));
  const std::complex<double> sign = summary.determinant.sign / std::abs(summary.determinant.sign);
  dispatch({problem_.complex_matrix, problem_.type.single}, [&]<Scalar U>(U) {
    const U value = narrow<U>(sign);
    write(Result::sign, 0, HostSpan<const U>(&value, 1));
  });
}

template <Scalar T>
void Results<T>::write_inertia(const Inertia& inertia) const {
  const Index counts[] = {inertia.positive, inertia.negative, inertia.zero};
  write(Result::inertia, 0, HostSpan<const Index>(counts, std::ssize(counts)));
  if (problem_.want.factors) save_inertia(inertia, job_.output);
}

#define LADLE_INSTANTIATE(T) template class Results<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
