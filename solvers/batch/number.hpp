#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "framework/core/host_device.hpp"
#include "solvers/matrix/rounding.hpp"
#include "solvers/matrix/scalar.hpp"

// Arithmetic that is the same in a CPU and a GPU kernel.
namespace ladle::solvers::batch {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// Laid out as std::complex, whose operators a GPU cannot call.
template <std::floating_point R>
struct alignas(2 * sizeof(R)) Complex {
  R re;
  R im = 0;

  LADLE_HOST_DEVICE Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  LADLE_HOST_DEVICE Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  LADLE_HOST_DEVICE Complex operator*(Complex z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
  // Smith's method, which squares nothing and so does not overflow.
  LADLE_HOST_DEVICE Complex operator/(Complex z) const {
    const bool flat = std::fabs(z.re) >= std::fabs(z.im);
    const R ratio = flat ? z.im / z.re : z.re / z.im;
    const Complex direction = flat ? Complex{1, -ratio} : Complex{ratio, -1};
    const Complex top = *this * direction;
    const R bottom = (z * direction).re;
    return {top.re / bottom, top.im / bottom};
  }
};

// The Scalar T in a kernel.
template <Scalar T>
using Number = std::conditional_t<is_complex<T>, Complex<Real<T>>, T>;

template <class N>
inline constexpr bool is_real = std::is_floating_point_v<N>;

template <class N>
LADLE_HOST_DEVICE auto real(N value) {
  if constexpr (is_real<N>) {
    return value;
  } else {
    return value.re;
  }
}

template <class N>
LADLE_HOST_DEVICE auto imag(N value) {
  if constexpr (is_real<N>) {
    return N{0};
  } else {
    return value.im;
  }
}

template <class N>
using Part = decltype(real(N{}));

template <class N>
inline constexpr double precision = std::numeric_limits<Part<N>>::epsilon();

// Below it, numbers lose digits.
template <class N>
inline constexpr double least_normal = std::numeric_limits<Part<N>>::min();

// A real N drops `im`.
template <class N>
LADLE_HOST_DEVICE N number(double re, [[maybe_unused]] double im = 0) {
  if constexpr (is_real<N>) {
    return static_cast<N>(re);
  } else {
    return {static_cast<Part<N>>(re), static_cast<Part<N>>(im)};
  }
}

template <class N>
LADLE_HOST_DEVICE N conj(N value) {
  return number<N>(real(value), -imag(value));
}

LADLE_HOST_DEVICE inline double larger(double a, double b) { return a > b ? a : b; }

// The larger part's absolute value. That of a NaN is infinite, so that no maximum overlooks it.
template <class N>
LADLE_HOST_DEVICE double magnitude(N value) {
  if constexpr (is_real<N>) {
    const double size = std::fabs(value);
    return size < infinity ? size : infinity;
  } else {
    return larger(magnitude(value.re), magnitude(value.im));
  }
}

// |value|, and likewise never NaN.
template <class N>
LADLE_HOST_DEVICE double modulus(N value) {
  const double size = magnitude(value);
  if (is_real<N> || size == 0 || size == infinity) return size;
  const double ratio = std::fmin(magnitude(real(value)), magnitude(imag(value))) / size;
  return size * std::sqrt(1 + ratio * ratio);
}

// value / |value|, or 1 for 0.
template <class N>
LADLE_HOST_DEVICE N phase(N value) {
  if constexpr (is_real<N>) return number<N>(real(value) < 0 ? -1 : 1);
  const double size = modulus(value);
  return size == 0 ? number<N>(1) : number<N>(real(value) / size, imag(value) / size);
}

// value * 2^exponent, for any exponent. Unless the result is out of range it is exact.
template <class N>
LADLE_HOST_DEVICE N scaled(N value, int exponent) {
  if (exponent < -1022 || exponent > 1023) {
    return number<N>(std::ldexp(double{real(value)}, exponent),
                     std::ldexp(double{imag(value)}, exponent));
  }
  const auto bits = static_cast<std::uint64_t>(exponent + 1023) << 52;
  double power = 0;
  std::memcpy(&power, &bits, sizeof power);
  return number<N>(real(value) * power, imag(value) * power);
}

// scaled() for many values, with no branch. The exponent is the normalizer() of a double.
class PowerOfTwo {
 public:
  LADLE_HOST_DEVICE explicit PowerOfTwo(int exponent)
      : first_(scaled(1.0, exponent > 1023 ? 1023 : exponent)),
        second_(scaled(1.0, exponent > 1023 ? exponent - 1023 : 0)) {}

  template <class N>
  LADLE_HOST_DEVICE N operator()(N value) const {
    return number<N>(real(value) * first_ * second_, imag(value) * first_ * second_);
  }

 private:
  double first_;
  double second_;
};

}  // namespace ladle::solvers::batch
