#include "solvers/solve/inspection.hpp"

#include <atomic>

#include "solvers/checks/accuracy.hpp"
#include "solvers/checks/diagnosis.hpp"
#include "solvers/checks/range.hpp"
#include "solvers/solve/inertia.hpp"

namespace ladle::solvers {
namespace {

// Names the first entry of A's `column` that is not finite.
template <Scalar T>
[[noreturn]] void fail_on_column(const Input<T>& input, Index column) {
  const Problem& problem = input.problem();
  constexpr Index step = 1024;
  std::vector<T> values(step);
  const auto search = [&](Range range, bool along_row) {
    for (Index at = range.begin; at < range.end; at += step) {
      const Range part{at, std::min(at + step, range.end)};
      const Box box{part, {column, column + 1}};
      input.a().read(along_row ? transposed(box) : box, Layout::row_major,
                     HostSpan<T>(values).first(part.size()));
      for (Index i = 0; i < part.size(); ++i) {
        if (is_finite(values[i])) continue;
        fail_not_finite(*problem.a, problem.type, values[i],
                        (along_row ? column : at + i) - problem.added_rows,
                        (along_row ? at + i : column) - problem.added_columns);
      }
    }
  };
  search({0, std::min(column, problem.rows)}, problem.triangle == Triangle::lower);
  search({column, problem.rows}, problem.triangle == Triangle::upper);
  fail(
      "column {} of {} overflows (counting from 1). Divide the matrix, and any `shift`, by a "
      "constant.",
      column + 1 - problem.added_columns, problem.name);
}

// Calls visit(row, column, value) for this rank's share of `a` as it is stored, on many threads.
template <Scalar T, class Visit>
void scan(const Input<T>& input, Visit visit) {
  const Problem& problem = input.problem();
  const Comm& comm = input.transfer().comm();
  const Layout order = input.a().cheap_order();
  const bool by_rows = order == Layout::row_major;
  const Index length = by_rows ? problem.columns : problem.rows;
  const Range own = even_share(by_rows ? problem.rows : problem.columns, comm.size(), comm.rank());
  const auto read = [&](Range lines, Range part, HostSpan<T> memory) {
    input.a().read(by_rows ? Box{lines, part} : Box{part, lines}, order,
                   memory.first(lines.size() * part.size()));
    const T* value = memory.data();
    for (Index line = lines.begin; line < lines.end; ++line) {
      for (Index k = part.begin; k < part.end; ++k) {
        visit(by_rows ? line : k, by_rows ? k : line, *value++);
      }
    }
  };
  const Index band_lines = ceil_div(MiB, length);
  input.transfer().staging().lend_slots(
      ceil_div(own.size(), band_lines), [&](Index index, HostBytes slot) {
        const Range band = shifted(chunk_of(own.size(), band_lines, index), own.begin);
        const HostSpan<T> memory = slot.as<T>();
        const Index step = std::max<Index>(1, memory.size() / length);
        for (Index line = band.begin; line < band.end; line += step) {
          for (Index piece = 0; piece * memory.size() < length; ++piece) {
            read({line, std::min(line + step, band.end)}, chunk_of(length, memory.size(), piece),
                 memory);
          }
        }
      });
}

template <Scalar T>
void check_triangle(const Input<T>& input, JobLog& log) {
  const Problem& problem = input.problem();
  Comm& comm = input.transfer().comm();
  std::atomic<bool> in_named = false;
  std::atomic<bool> in_other = false;
  scan(input, [&](Index row, Index column, T value) {
    if (row == column || value == T{0} || !is_finite(value)) return;
    std::atomic<bool>& found = problem.counts(row, column) ? in_named : in_other;
    if (!found) found = true;
  });
  if (comm.any(in_named) || !comm.any(in_other)) return;
  const bool lower = problem.triangle == Triangle::lower;
  log.warn(
      fmt::format("`triangle: {}` names the half of {} that holds only zeros, so just its diagonal "
                  "counts. Use `triangle: {}`",
                  lower ? "lower" : "upper", problem.name, lower ? "upper" : "lower"));
}

template <Scalar T>
bool check_shift(const Input<T>& input, JobLog& log) {
  const Problem& problem = input.problem();
  if (input.transfer().comm().all_reduce_value(input.lost_shifts(), Reduction::sum) <= 0)
    return false;
  log.warn(
      fmt::format("{} is too small for {} precision, which rounds it away in most of the "
                  "diagonal of {}. {}",
                  shift_name(problem), precision_name(problem.type), problem.name,
                  lost_shift_advice(problem.type)));
  return true;
}

}  // namespace

template <Scalar T>
bool inspect_matrix(const Input<T>& input, const MatrixNorms& norms, JobLog& log) {
  const Problem& problem = input.problem();
  if (const auto column = norms.first_column_not_finite()) fail_on_column(input, *column);
  // Before the half that does not count is read.
  const bool underflowed =
      (problem.weights || problem.type.single) && input.transfer().comm().any(input.underflowed());
  if (underflowed && problem.weights && norms.one_norm() < problem.rows * least_normal<T>) {
    fail("{} underflows in {} precision. Multiply `weights`, and any `ridge`, by a constant.",
         problem.name, precision_name(problem.type));
  }
  if (problem.triangle && norms.looks_diagonal()) check_triangle(input, log);
  const bool shift_lost = problem.shifted() && check_shift(input, log);
  const bool meets_zeros_later = traits_of(problem.method).definite || allows_singular(problem);
  if (!meets_zeros_later || underflowed) norms.require_no_zero_line(underflowed);
  // Entries that underflow beside larger ones do no harm.
  if (underflowed && norms.least_significant_size() < least_normal<T>) {
    warn_of_underflow(problem.shifted() ? "a + shift" : "a", problem.type, log);
  }
  return shift_lost;
}

template <Scalar T>
void require_finite_matrix(const Input<T>& input) {
  scan(input, [&](Index row, Index column, T value) {
    if (!is_finite(value) && input.problem().counts(row, column)) fail_on_column(input, column);
  });
  input.transfer().comm().barrier();
}

template <Scalar T>
DiagonalSample sample_diagonal(const Input<T>& input) {
  const Problem& problem = input.problem();
  const Index n = problem.order();
  const Index size = std::min<Index>(n, 32);
  std::vector<T> memory(size * size);
  const HostMatrix<T> block(memory, size, size);
  long double diagonal = 0;
  long double beside = 0;
  for (const Index first : {Index{0}, (n - size) / 2, n - size}) {
    const Range range{first, first + size};
    input.a().read({range, range}, Layout::column_major, block.span());
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i < size; ++i) {
        if (problem.counts(i, j)) (i == j ? diagonal : beside) += modulus_of(block(i, j));
      }
    }
  }
  return {static_cast<double>(diagonal / (3 * size)),
          static_cast<double>(beside / (3 * size * size))};
}

template <Scalar T>
bool looks_positive_definite(const Input<T>& input) {
  const Problem& problem = input.problem();
  const Index n = problem.rows;
  const Index size = std::min<Index>(n, 32);
  std::vector<T> memory(2 * size * size);
  const HostMatrix<T> both(memory, size, 2 * size);
  const HostMatrix<T> block = both.left(size);
  const HostMatrix<T> mirror = both.right_of(size);
  const Range first{0, size};
  const Range middle = shifted(first, (n - size) / 2);
  const Range last = shifted(first, n - size);
  for (const Box& box :
       {Box{first, first}, Box{last, first}, Box{middle, first}, Box{last, last}}) {
    input.m().read(box, Layout::column_major, block.span());  // it has no scales yet
    input.m().read(transposed(box), Layout::column_major, mirror.span());
    for (Index j = 0; j < size; ++j) {
      if (box.rows == box.columns && !(std::real(block(j, j)) > 0)) return false;
      for (Index i = 0; i < size; ++i) {
        const double miss = std::abs(block(i, j) - conjugate(mirror(j, i)));
        if (!(miss <= 8 * epsilon<T> * std::abs(block(i, j)))) return false;
      }
    }
  }
  return true;
}

#define LADLE_INSTANTIATE(T)                                                  \
  template bool inspect_matrix(const Input<T>&, const MatrixNorms&, JobLog&); \
  template void require_finite_matrix(const Input<T>&);                       \
  template DiagonalSample sample_diagonal(const Input<T>&);                   \
  template bool looks_positive_definite(const Input<T>&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
