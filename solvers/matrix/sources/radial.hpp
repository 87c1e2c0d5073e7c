#pragma once

#include <cmath>

#include "framework/core/host_device.hpp"
#include "solvers/matrix/sources/description.hpp"

// The radial functions, for the host and for kernels.
namespace ladle::solvers {

inline constexpr int radial_count = static_cast<int>(Radial::multiquadric) + 1;

inline const char* name_of(Radial radial) {
  constexpr const char* names[radial_count] = {"gaussian", "matern12",    "matern32",
                                               "matern52", "linear",      "thin_plate",
                                               "cubic",    "multiquadric"};
  return names[static_cast<int>(radial)];
}

// exp(-s) counts as 0 from this s on, where it is within a rounding error of leaving R's range.
// Subnormal entries would slow a CPU down, and a solve would take them for a loss of digits.
template <class R>
inline constexpr double decay_limit = sizeof(R) == sizeof(float) ? 71 : 672;

// Replaces each square of a distance r with phi(r). Several at once share the choice of phi.
template <class R, int Count>
LADLE_HOST_DEVICE void apply_radial(Radial radial, double (&values)[Count]) {
  const auto decayed = [](double factor, double s) {
    const double value = factor * std::exp(-s);
    return s < decay_limit<R> ? value : 0;
  };
  switch (radial) {
    case Radial::gaussian:
      for (double& x : values) x = decayed(1, x / 2);
      return;
    case Radial::matern12:
      for (double& x : values) x = decayed(1, std::sqrt(x));
      return;
    case Radial::matern32:
      for (double& x : values) {
        const double s = std::sqrt(3 * x);
        x = decayed(1 + s, s);
      }
      return;
    case Radial::matern52:
      for (double& x : values) {
        const double s = std::sqrt(5 * x);
        x = decayed(1 + s + x * (5.0 / 3), s);
      }
      return;
    case Radial::linear:
      for (double& x : values) x = -std::sqrt(x);
      return;
    case Radial::thin_plate:
      for (double& x : values) x = x > 0 ? x * std::log(x) / 2 : 0;
      return;
    case Radial::cubic:
      for (double& x : values) x *= std::sqrt(x);
      return;
    case Radial::multiquadric:
      for (double& x : values) x = -std::sqrt(1 + x);
      return;
  }
}

// Whether its matrix on distinct points is positive definite. The others need a polynomial tail.
constexpr bool is_definite(Radial radial) {
  return radial == Radial::gaussian || radial == Radial::matern12 || radial == Radial::matern32 ||
         radial == Radial::matern52;
}

}  // namespace ladle::solvers
