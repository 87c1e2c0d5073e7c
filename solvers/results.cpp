#include "solvers/results.hpp"

#include "solvers/checks/accuracy.hpp"

namespace ladle::solvers {

template <Scalar T>
Results<T>::Results(const Problem& problem, const Scaling& scaling, JobContext& job)
    : problem_(problem), scaling_(scaling), job_(job) {
  const std::vector<DatasetSpec> datasets = problem.results();
  const std::vector<Region> regions = job.output.create(datasets);
  for (std::size_t i = 0; i < datasets.size(); ++i) regions_[datasets[i].path] = regions[i];
}

template <Scalar T>
T Results<T>::finite(T value, const char* name) const {
  if (is_finite(value)) return value;
  fail("`{}` overflows: {} is too small, or too close to singular, for {}.", name, problem_.name,
       element_type_of<T>().name());
}

template <Scalar T>
void Results<T>::write_each(const char* name, Index first, HostSpan<const double> values) const {
  write(name, first, values);
}

template <Scalar T>
void Results<T>::write_solutions(Range sides, HostMatrix<T> x, HostSpan<T> spare) const {
  if (x.empty()) return;
  const HostMatrix<T> by_rows(spare, x.columns(), x.rows());
  const Index step = std::max<Index>(16, MiB / (x.columns() * size_of<T>));
  job_.threads.for_each(ceil_div(x.rows(), step), [&](Index band) {
    const Range rows = chunk_of(x.rows(), step, band);
    for (Index j = 0; j < x.columns(); ++j) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        by_rows(j, i) = finite(scale(x(i, j), scaling_.columns[i]), "x");
      }
    }
    if (sides.size() == problem_.sides) {
      return write("x", rows.begin * problem_.sides, by_rows.columns(rows).span());
    }
    for (Index i = rows.begin; i < rows.end; ++i) {
      write("x", i * problem_.sides + sides.begin, by_rows.column(i));
    }
  });
}

template <Scalar T>
void Results<T>::write_quadratic_forms(Range sides, HostMatrix<T> b, HostMatrix<T> x) const {
  std::vector<T> forms(sides.size());
  job_.threads.for_each(sides.size(), [&](Index j) {
    std::complex<double> sum = 0;
    for (Index i = 0; i < b.rows(); ++i) {
      sum += conjugate(scale(b(i, j), -scaling_.rows[i])) * scale(x(i, j), scaling_.columns[i]);
    }
    forms[j] = finite(narrow<T>(sum), "quadratic_form");
  });
  write("quadratic_form", sides.begin, HostSpan<T>(forms));
}

template <Scalar T>
void Results<T>::write_inverse(Range range, Matrix<T> adjoint_columns,
                               const Mover<T>& mover) const {
  const auto entry = [&](T value, Index row, Index column) {
    return finite(scale(conjugate(value), scaling_.columns[row] + scaling_.rows[column]),
                  "inverse");
  };
  if (problem_.want.inverse) {
    // A tile has whole columns or part of one, so it is one stretch of the file.
    mover.download(adjoint_columns, [&](const Box& box, HostMatrix<T> tile) {
      const Index first_row = range.begin + box.columns.begin;
      for (Index j = 0; j < tile.columns(); ++j) {
        for (Index i = 0; i < tile.rows(); ++i) {
          tile(i, j) = entry(tile(i, j), first_row + j, box.rows.begin + i);
        }
      }
      write("inverse", first_row * problem_.rows + box.rows.begin, tile.span());
    });
  }
  if (problem_.want.inverse_diagonal) {
    mover.download(adjoint_columns.rows(range).diagonal(), [&](const Box& box, HostMatrix<T> tile) {
      const Index first = range.begin + box.columns.begin;
      for (Index j = 0; j < tile.columns(); ++j)
        tile(0, j) = entry(tile(0, j), first + j, first + j);
      write("inverse_diagonal", first, tile.span());
    });
  }
}

template <Scalar T>
void Results<T>::write_gram_diagonal(Range range, Matrix<T> y, const Mover<T>& mover) const {
  ColumnSquares squares(range.size());
  mover.download(y, [&](const Box& box, HostMatrix<T> tile) { squares.add(box.columns, tile); });
  std::vector<T> values(range.size());
  for (Index j = 0; j < range.size(); ++j) {
    const long double value = std::ldexp(squares.sums()[j], 2 * scaling_.columns[range.begin + j]);
    values[j] = finite(static_cast<Real<T>>(value), "inverse_diagonal");
  }
  write("inverse_diagonal", range.begin, HostSpan<T>(values));
}

template <Scalar T>
void Results<T>::write_summary(const Summary& summary) const {
  if (summary.rcond < epsilon<T>) {
    job_.log.warn(
        fmt::format("{} is ill-conditioned (rcond {:.1e}), so the results may have no "
                    "correct digits",
                    problem_.name, summary.rcond));
  }
  write("rcond", 0, HostSpan<const double>(&summary.rcond, 1));
  if (!problem_.square()) return;
  write("logdet", 0, HostSpan<const double>(&summary.determinant.logarithm, 1));
  const std::complex<double> sign = summary.determinant.sign / std::abs(summary.determinant.sign);
  dispatch({problem_.complex_matrix, problem_.type.single}, [&]<Scalar U>(U) {
    const U value = narrow<U>(sign);
    write("sign", 0, HostSpan<const U>(&value, 1));
  });
}

#define LADLE_INSTANTIATE(T) template class Results<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
