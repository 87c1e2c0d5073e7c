#include "solvers/solve/blocks.hpp"

#include "solvers/checks/accuracy.hpp"
#include "solvers/matrix/rounding.hpp"

namespace ladle::solvers {

template <Scalar T>
HostMatrix<T> BlockOperators<T>::on_host(Use use, Index rows, Index columns) const {
  const Index size = plan_.block_columns * plan_.layout.rows.length;
  return {memory_.host_blocks.as<T>().subspan(static_cast<Index>(use) * size, size), rows, columns};
}

template <Scalar T>
DeviceSpan<T> BlockOperators<T>::block_memory(int which) const {
  return memory_.sweep.slab.as<T>().from(which * plan_.block_columns *
                                         memory_.input_layout.block_stride());
}

template <Scalar T>
Matrix<T> BlockOperators<T>::on_device(int which, Index columns) const {
  return {block_memory(which), plan_.layout.rows.length, columns,
          memory_.input_layout.block_stride()};
}

template <Scalar T>
void BlockOperators<T>::through_device(HostMatrix<T> from, HostMatrix<T> to,
                                       const std::function<void(Matrix<T>)>& work) {
  const auto phase = log_.phase("solve");
  const Matrix<T> x = on_device(0, from.columns());
  transfer().upload(x.top(from.rows()), from);
  work(x);
  transfer().download(to, x.top(to.rows()));
}

template <Scalar T>
void BlockOperators<T>::solve(Op op, HostMatrix<T> from, HostMatrix<T> to, Sharing sharing,
                              Index first_row) {
  if (single_factors_) return solve_in_single(op, from, to, sharing, first_row);
  through_device(from, to, [&](Matrix<T> x) {
    factors().solve(problem_.on_factored(op), x, sharing, first_row);
  });
}

// Each column is scaled into the range of single, and back.
template <Scalar T>
void BlockOperators<T>::solve_in_single(Op op, HostMatrix<T> from, HostMatrix<T> to,
                                        Sharing sharing, Index first_row) {
  using F = Single<T>;
  const auto phase = log_.phase("solve");
  const Factors<F>& factors = single_factors_.value();
  constexpr int reach = std::numeric_limits<Real<T>>::max_exponent - 2;  // with a finite reciprocal
  std::vector<Real<T>> scales(from.columns());
  transfer().staging().threads().for_each(from.columns(), [&](Index j) {
    const int exponent = normalizer(exponent_of(static_cast<double>(largest_of(from.column(j)))));
    scales[j] = std::ldexp(Real<T>{1}, std::clamp(exponent, -reach, reach));
  });
  const Matrix<F> x(memory_.sweep.slab.as<F>(), from.rows(), from.columns(),
                    plan_.layout.block_stride());
  factors.transfer().upload(x, Layout::column_major, [&](const Box& box, HostMatrix<F> tile) {
    const HostMatrix<T> part = from.block(box);
    for (Index j = 0; j < tile.columns(); ++j) {
      std::ranges::transform(
          part.column(j), tile.column(j).begin(),
          [by = scales[box.columns.begin + j]](T value) { return F(value * by); });
    }
  });
  factors.solve(problem_.on_factored(op), x, sharing, first_row);
  factors.transfer().download(x, [&](const Box& box, HostMatrix<F> tile) {
    const HostMatrix<T> part = to.block(box);
    for (Index j = 0; j < tile.columns(); ++j) {
      std::ranges::transform(
          tile.column(j), part.column(j).begin(),
          [by = 1 / scales[box.columns.begin + j]](F value) { return T(value) * by; });
    }
  });
}

template <Scalar T>
void BlockOperators<T>::solve_triangle(Op op, HostMatrix<T> x, Sharing sharing) {
  through_device(x, x, [&](Matrix<T> y) {
    if (op == Op::adjoint) return factors().solve_half(y.top(x.rows()), sharing, 0);
    factors().finish_solve(Op::plain, y.top(x.rows()), sharing);
  });
}

template <Scalar T>
void BlockOperators<T>::make_null_vector(HostMatrix<T> z) {
  fill_random(z.column(0));
  std::fill_n(z.data(), problem_.order(), T{0});
  through_device(z, z, [&](Matrix<T> y) { factors().multiply_by_q(y, Sharing::replicated); });
}

template <Scalar T>
void BlockOperators<T>::multiply(Op op, HostMatrix<T> from, HostMatrix<T> to, Sharing sharing) {
  Comm& comm = transfer().comm();
  const bool in_terms = sharing == Sharing::replicated || comm.size() == 1;
  if (in_terms && op == Op::plain && plan_.checks_on_host(from.columns())) {
    matrix_.multiply_on_host(from, to);
  } else {
    const Matrix<T> x = on_device(0, from.columns());
    const Matrix<T> y = on_device(1, from.columns());
    transfer().upload(x.top(from.rows()), from);
    if (in_terms) {
      matrix_.multiply(problem_.on_factored(op), x, y);
    } else {
      OwnRows<T> own(x, sharing, matrix_.panels(), memory_.own_rows.as<T>());
      // Until it is collected, the product lies in the whole of Y's block.
      const Matrix<T> product =
          !plan_.layout.split()
              ? y
              : Matrix<T>(block_memory(1), own.rows().rows(), own.rows().columns());
      matrix_.multiply_distributed(problem_.on_factored(op), own.rows(), product);
      own.collect(product, y);
    }
    transfer().download(to, y.top(to.rows()));
  }
  if (in_terms) comm.all_reduce(to.span().template as<Real<T>>(), Reduction::sum);
}

template <Scalar T>
void BlockOperators<T>::for_each_round(Range range, Index most,
                                       const std::function<bool(Range, Index)>& work) const {
  const Comm& comm = transfer().comm();
  const Index rounds = ceil_div(range.size(), most * comm.size());
  for (Index round = 0; round < rounds; ++round) {
    const Range all = shifted(even_share(range.size(), rounds, round), range.begin);
    if (!work(shifted(even_share(all.size(), comm.size(), comm.rank()), all.begin), all.begin))
      return;
  }
}

#define LADLE_INSTANTIATE(T) template class BlockOperators<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
