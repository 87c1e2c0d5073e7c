#pragma once

#include <complex>
#include <concepts>
#include <limits>

#include <tuple>
#include "framework/core/element_type.hpp"

namespace ladle::solvers {

template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

// The type of T's real part.
template <Scalar T>
using Real = decltype(std::real(T{}));

// T in double precision.
template <Scalar T>
using Double = std::conditional_t<is_complex<T>, std::complex<double>, double>;

// T in single precision.
template <Scalar T>
using Single = std::conditional_t<is_complex<T>, std::complex<float>, float>;

template <Scalar T>
inline constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();

// Unlike std::conj, it leaves a real number real.
template <Scalar T>
T conjugate(T value) {
  if constexpr (is_complex<T>) {
    return std::conj(value);
  } else {
    return value;
  }
}

// A real T takes the real part.
template <Scalar T>
T narrow(std::complex<double> value) {
  if constexpr (is_complex<T>) {
    return T(value);
  } else {
    return static_cast<T>(value.real());
  }
}

// Which Scalar a job works in.
struct ScalarType {
  bool complex = false;
  bool single = false;

  bool operator==(const ScalarType&) const = default;
};

inline double epsilon_of(ScalarType type) { return type.single ? epsilon<float> : epsilon<double>; }
inline const char* precision_name(ScalarType type) { return type.single ? "single" : "double"; }

// Calls `work` with a zero of that type: dispatch(type, []<Scalar T>(T) { ... }).
template <class Work>
decltype(auto) dispatch(ScalarType type, Work&& work) {
  if (type.complex) return type.single ? work(std::complex<float>{}) : work(std::complex<double>{});
  return type.single ? work(float{}) : work(double{});
}

// An F<T> for each Scalar, of which std::get<F<T>> picks one.
template <template <class> class F>
using PerScalar = std::tuple<F<float>, F<double>, F<std::complex<float>>, F<std::complex<double>>>;

// What `make` returns for a zero of each type.
template <class Make>
auto per_scalar(Make make) {
  return std::tuple(make(float{}), make(double{}), make(std::complex<float>{}),
                    make(std::complex<double>{}));
}

inline ElementType element_type(ScalarType type) {
  return dispatch(type, []<Scalar T>(T) { return element_type_of<T>(); });
}

// Of a routine's four forms, in BLAS's order (s, d, c, z), the one for T.
template <Scalar T, class S, class D, class C, class Z>
constexpr auto routine_for(S s, D d, C c, Z z) {
  if constexpr (std::same_as<T, float>) {
    return s;
  } else if constexpr (std::same_as<T, double>) {
    return d;
  } else if constexpr (std::same_as<T, std::complex<float>>) {
    return c;
  } else {
    return z;
  }
}

}  // namespace ladle::solvers

// Expands `instantiate(T)` for each Scalar.
#define LADLE_FOR_EACH_SCALAR(instantiate) \
  instantiate(float);                      \
  instantiate(double);                     \
  instantiate(std::complex<float>);        \
  instantiate(std::complex<double>)
