#pragma once

#include <cmath>
#include <cstdint>

#include "framework/memory/arena.hpp"
#include "solvers/matrix/view.hpp"

namespace ladle::solvers {

// Powers of two, one for each row or column. Scaling by them is exact, and as exponents they reach
// subnormal numbers, whose reciprocals overflow.
class Exponents {
 public:
  Exponents(Workspace& memory, Index count) : values_(memory.host.take<std::int16_t>(count)) {}

  bool active() const { return active_; }
  int operator[](Index line) const { return active_ ? values_[line] : 0; }

  void clear() { active_ = false; }
  void set(Index line, int exponent) { values()[line] = static_cast<std::int16_t>(exponent); }

  // For reading and writing them all. They are active from then on.
  HostSpan<std::int16_t> values() {
    if (!active_) std::fill(values_.begin(), values_.end(), 0);
    active_ = true;
    return values_;
  }

 private:
  HostSpan<std::int16_t> values_;
  bool active_ = false;
};

// The solvers work on 2^rows A 2^columns.
struct Scaling {
  Exponents rows;
  Exponents columns;

  // For the system op(A) x = b.
  const Exponents& of_equations(Op op) const { return op == Op::plain ? rows : columns; }
  const Exponents& of_unknowns(Op op) const { return of_equations(opposite(op)); }

  bool active() const { return rows.active() || columns.active(); }
  void clear() {
    rows.clear();
    columns.clear();
  }
};

template <Scalar T>
T scale(T value, int exponent) {
  if (exponent == 0) return value;
  if constexpr (is_complex<T>) {
    return {std::ldexp(value.real(), exponent), std::ldexp(value.imag(), exponent)};
  } else {
    return std::ldexp(value, exponent);
  }
}

template <Scalar T>
bool is_finite(T value) {
  return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
}

}  // namespace ladle::solvers
