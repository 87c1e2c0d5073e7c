#include "solvers/solve/gmres.hpp"

#include <array>

#include "solvers/checks/accuracy.hpp"

namespace ladle::solvers {
namespace {

// dotc. Several sums hide the latency of addition.
template <Scalar T>
T inner_product(HostSpan<T> x, HostSpan<T> y) {
  constexpr Index ways = 4;
  std::array<T, ways> sums{};
  const Index whole = round_down(x.size(), ways);
  for (Index i = 0; i < whole; i += ways) {
    for (Index k = 0; k < ways; ++k) sums[k] += conjugate(x[i + k]) * y[i + k];
  }
  for (Index i = whole; i < x.size(); ++i) sums[0] += conjugate(x[i]) * y[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// axpy
template <Scalar T>
void add_multiple(T alpha, HostSpan<T> x, HostSpan<T> y) {
  for (Index i = 0; i < x.size(); ++i) y[i] += alpha * x[i];
}

// A length of 0 leaves zeros, which the later steps map to zeros.
template <Scalar T>
void divide_by_length(HostSpan<T> x, double length) {
  for (T& value : x) value = length > 0 ? value / static_cast<Real<T>>(length) : T{0};
}

template <Scalar T>
void rotate_pair(T cosine, T sine, T& x, T& y) {
  const T first = conjugate(cosine) * x + sine * y;
  y = cosine * y - sine * x;
  x = first;
}

}  // namespace

template <Scalar T>
Gmres<T>::Gmres(HostMatrix<T> r, HostSpan<const double> reductions, HostSpan<T> workspace,
                Index depth, ThreadPool& threads)
    : r_(r), workspace_(workspace), depth_(depth), threads_(threads), progress_(r.columns()) {
  threads_.for_each(r.columns(), [&](Index j) { start(j, reductions[j]); });
}

template <Scalar T>
Index Gmres<T>::run(const Operator& precondition, const Operator& multiply, Comm& comm) {
  Index step = 0;
  for (; step < depth_ && comm.any(!std::ranges::all_of(progress_, &Progress::done)); ++step) {
    // Z_k = M^-1 V_k;  V_k+1 = A Z_k, made orthonormal
    precondition(v(step), z(step));
    multiply(z(step), v(step + 1));
    threads_.for_each(r_.columns(), [&](Index j) { extend(j, step); });
  }
  threads_.for_each(r_.columns(), [&](Index j) { combine(j); });
  return step;
}

template <Scalar T>
HostMatrix<T> Gmres<T>::block(Index number) const {
  return {workspace_.from(number * r_.rows() * r_.columns()), r_.rows(), r_.columns()};
}

template <Scalar T>
typename Gmres<T>::Projection Gmres<T>::projection(Index column) const {
  const Index first = 2 * depth_ * r_.rows() * r_.columns() + column * (depth_ + 1) * (depth_ + 3);
  const HostMatrix<T> all(workspace_.from(first), depth_ + 1, depth_ + 3);
  return {all.left(depth_), all.column(depth_), all.column(depth_ + 1), all.column(depth_ + 2)};
}

template <Scalar T>
void Gmres<T>::start(Index column, double reduction) {
  const double length = two_norm(r_.column(column));
  const bool usable = length > 0 && std::isfinite(length);
  progress_[column] = {.goal = reduction * length, .done = !usable};
  projection(column).g[0] = static_cast<Real<T>>(length);
  divide_by_length(r_.column(column), usable ? length : 0);
}

// Arnoldi's step, by modified Gram-Schmidt.
template <Scalar T>
void Gmres<T>::extend(Index column, Index step) {
  Progress& progress = progress_[column];
  const HostSpan<T> w = v(step + 1).column(column);
  if (progress.done) return divide_by_length(w, 0);
  const Projection p = projection(column);
  const HostSpan<T> h = p.h.column(step);
  for (Index k = 0; k <= step; ++k) {
    h[k] = inner_product(v(k).column(column), w);
    add_multiple(-h[k], v(k).column(column), w);
  }
  const double length = two_norm(w);
  for (Index k = 0; k < step; ++k) rotate_pair(p.cosines[k], p.sines[k], h[k], h[k + 1]);

  const auto pivot = static_cast<Real<T>>(std::hypot(std::abs(h[step]), length));
  const bool usable = pivot > 0 && std::isfinite(pivot);
  if (usable) {
    p.cosines[step] = std::exchange(h[step], pivot) / pivot;
    p.sines[step] = static_cast<Real<T>>(length) / pivot;
    p.g[step + 1] = 0;
    rotate_pair(p.cosines[step], p.sines[step], p.g[step], p.g[step + 1]);
    progress.steps = step + 1;
  }
  progress.done = !usable || std::abs(p.g[step + 1]) <= progress.goal;
  divide_by_length(w, progress.done ? 0 : length);
}

// D = Z H^-1 g
template <Scalar T>
void Gmres<T>::combine(Index column) const {
  const Projection p = projection(column);
  const HostSpan<T> d = r_.column(column);
  std::ranges::fill(d, T{0});
  for (Index k = progress_[column].steps - 1; k >= 0; --k) {
    const T y = p.g[k] / p.h(k, k);
    add_multiple(-y, p.h.column(k).first(k), p.g);
    add_multiple(y, z(k).column(column), d);
  }
}

#define LADLE_INSTANTIATE(T) template class Gmres<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
