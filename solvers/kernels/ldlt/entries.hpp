#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "framework/core/host_device.hpp"
#include "solvers/kernels/ldlt/kernels.hpp"

// What both back ends do to an entry.
// N is a Scalar, or Thrust's complex number in its place.
namespace ladle::solvers::ldlt {

template <class N>
struct Entries {
  template <Scalar T>
  explicit Entries(Matrix<T> a) : data(reinterpret_cast<N*>(a.data())), stride(a.stride()) {}

  LADLE_HOST_DEVICE N& operator()(int i, int j) const { return data[i + j * stride]; }

  N* data;
  Index stride;
};

template <class N>
LADLE_HOST_DEVICE auto real_of(N value) {
  if constexpr (std::is_floating_point_v<N>) {
    return value;
  } else {
    return value.real();
  }
}

// cabs1
template <class N>
LADLE_HOST_DEVICE auto size_of_entry(N value) {
  if constexpr (std::is_floating_point_v<N>) {
    return std::fabs(value);
  } else {
    return std::fabs(value.real()) + std::fabs(value.imag());
  }
}

template <class N>
LADLE_HOST_DEVICE N conjugate_if(bool wanted, N value) {
  if constexpr (!std::is_floating_point_v<N>) {
    if (wanted) return N(value.real(), -value.imag());
  }
  return value;
}

// A 2 x 2 block of D, or of its inverse.
template <class N>
struct Pair {
  N first;
  N below;
  N above;
  N second;

  LADLE_HOST_DEVICE static Pair in(Entries<N> footer, int j, bool hermitian) {
    const N beside = footer(d_subdiagonal, j);
    return {footer(d_diagonal, j), beside, conjugate_if(hermitian, beside),
            footer(d_diagonal, j + 1)};
  }

  // A pivot's largest entries lie off its diagonal. Dividing by them first, nothing overflows.
  LADLE_HOST_DEVICE Pair inverse() const {
    const auto unit = 1 / size_of_entry(below);
    const Pair p{first * unit, below * unit, above * unit, second * unit};
    const N factor = N(unit) / (p.first * p.second - p.below * p.above);
    return {p.second * factor, -p.below * factor, -p.above * factor, p.first * factor};
  }

  LADLE_HOST_DEVICE Pair transposed() const { return {first, above, below, second}; }

  // [x y] = [u v] times this
  LADLE_HOST_DEVICE void multiply(N u, N v, N& x, N& y) const {
    x = u * first + v * below;
    y = u * above + v * second;
  }
};

// Kernels::apply_d at one entry. The first of a pair does both.
template <class N>
struct ApplyD {
  ByD how;
  Entries<N> footer;
  bool hermitian;
  Entries<N> a;
  Entries<N> b;

  LADLE_HOST_DEVICE void operator()(int i, int j) const {
    const bool left = how == ByD::divide_left;
    const int k = left ? i : j;
    if (k > 0 && footer(d_subdiagonal, k - 1) != N(0)) return;
    if (footer(d_subdiagonal, k) == N(0)) {
      const N d = footer(d_diagonal, k);
      b(i, j) = how == ByD::multiply ? a(i, j) * d : a(i, j) / d;
      return;
    }
    Pair<N> pair = Pair<N>::in(footer, k, hermitian);
    if (how != ByD::multiply) pair = pair.inverse();
    if (left) return pair.transposed().multiply(a(i, j), a(i + 1, j), b(i, j), b(i + 1, j));
    pair.multiply(a(i, j), a(i, j + 1), b(i, j), b(i, j + 1));
  }
};

template <class N>
struct Mirror {
  Entries<N> a;
  bool hermitian;

  LADLE_HOST_DEVICE void operator()(int i, int j) const {
    if (i < j) a(i, j) = conjugate_if(hermitian, a(j, i));
  }
};

template <class N>
struct Conjugate {
  Entries<N> a;

  LADLE_HOST_DEVICE void operator()(int i, int j) const { a(i, j) = conjugate_if(true, a(i, j)); }
};

}  // namespace ladle::solvers::ldlt
