#pragma once

#include <functional>
#include <optional>

#include "solvers/kernels/kernels.hpp"
#include "solvers/matrix/scaling.hpp"
#include "solvers/matrix/transfer.hpp"
#include "solvers/problem/problem.hpp"

namespace ladle::solvers {

// The norms that backward errors use: of A, and of the equations' matrix, which may be its adjoint.
struct Norms {
  Norm of_a;
  Norm of_system;

  // For those of an equilibrated matrix, from those that it had before.
  Norms with_given(const Norms& before) const {
    return {{before.of_a.given, of_a.scaled, of_a.infinity},
            {before.of_system.given, of_system.scaled, of_system.infinity}};
  }
};

// The Statistics of A's rows and columns, gathered on the device while A passes through it.
// A tall matrix's rows are too many, and are left out.
class MatrixNorms {
 public:
  MatrixNorms(Workspace& memory, const Problem& problem);

  void clear(Stream& stream) const;

  // Adds a tile of M. If A is tall, it does not matter which rows the tile has.
  template <Scalar T>
  void add(Matrix<T> tile, const Box& place, Kernels<T>& kernels, Stream& stream) const {
    const Matrix<double> rows = table(device_, true);
    kernels.measure(tile, rows.empty() ? rows : rows.rows(place.rows),
                    table(device_, false).rows(place.columns), stream);
  }

  // Adds the tile's image across the diagonal of a Hermitian M.
  template <Scalar T>
  void add_mirrored(Matrix<T> tile, const Box& place, Kernels<T>& kernels, Stream& stream) const {
    kernels.measure(tile, table(device_, false).rows(place.rows),
                    table(device_, true).rows(place.columns), stream);
  }

  // What this rank has added so far, for a checkpoint.
  DeviceBytes gathered() const { return device_.bytes(); }

  // Collective. Joins what the ranks have added. The rest answers from that.
  void collect(Stream& stream, Staging& staging, Comm& comm) const;

  std::optional<Index> first_column_not_finite() const;

  // Fails on a row or column of zeros that makes A singular.
  void require_no_zero_line(bool may_have_underflowed) const;

  // Whether no column has two entries that matter.
  bool looks_diagonal() const;

  // The smallest entry that equilibration could make as large as any.
  long double least_significant_size() const;

  bool badly_scaled() const;

  // From the norms of A as given, sets scales that bring its rows' and columns' largest entries
  // near
  // 1. Only those that leave the solution as it is: a tall A's columns, and a wide one's rows.
  void equilibrate(Scaling& scaling, const std::function<void()>& measure_again) const;
  // syequb: likewise with the same scales on both sides, whatever the diagonal holds.
  void equilibrate_symmetric(Scaling& scaling, const std::function<void()>& measure_again) const;

  double one_norm() const;
  double infinity_norm() const;                       // unless A is tall
  Norm frobenius_norm(const Scaling& scaling) const;  // of a tall matrix
  Norms for_backward_errors(const Scaling& scaling) const;

  // Of a column of M: its 2-norm, and how many equal entries would have its norms.
  double length(Index column) const { return std::sqrt(of_factored(column, sum_of_squares)); }
  double effective_entries(Index column) const {
    const double root = of_factored(column, sum_of_magnitudes) / length(column);
    return root * root;
  }

 private:
  template <Space S>
  MatrixView<double, S> table(Span<double, S> memory, bool of_factored_rows) const {
    const Index lines = problem_->order();
    const MatrixView<double, S> all(memory, memory.size() / statistics, statistics);
    return of_factored_rows ? all.below(lines) : all.top(lines);
  }
  double of_factored(Index column, Statistic statistic) const {
    return host_[statistic * (host_.size() / statistics) + column];
  }
  HostSpan<double> of_rows(Statistic statistic) const;
  HostSpan<double> of_columns(Statistic statistic) const;

  const Problem* problem_;
  DeviceSpan<double> device_;
  HostSpan<double> host_;
};

}  // namespace ladle::solvers
