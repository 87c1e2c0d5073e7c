#include "generate/values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace ladle::generate {
namespace {

using Word = std::uint64_t;

// SplitMix64, whose nth word needs none of those before it. One seed gives several `sequence`s.
class RandomWords {
 public:
  RandomWords(Word seed, Word sequence) : start_(mix(mix(seed) + (sequence + 1) * step)) {}

  Word operator[](Index n) const { return mix(start_ + static_cast<Word>(n) * step); }

 private:
  static constexpr Word step = 0x9e3779b97f4a7c15;

  static Word mix(Word word) {
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
  }

  Word start_;
};

// Maps the words evenly, and in order, onto all of an integer type, or onto [0, 1).
template <class T>
T spread(Word word) {
  if constexpr (std::is_floating_point_v<T>) {
    constexpr int digits = std::numeric_limits<T>::digits;
    return static_cast<T>(static_cast<Index>(word >> (64 - digits))) / (Index{1} << digits);
  } else {
    const Word sign = std::is_signed_v<T> ? Word{1} << 63 : 0;
    return static_cast<T>((word ^ sign) >> (64 - 8 * sizeof(T)));
  }
}

// Standard normal, by Box and Muller. Integers get a deviation of 1/32 of their range, about its
// middle: no draw is as far as 16 deviations out.
template <class T>
T normal(Word radius, Word angle) {
  const double value = std::sqrt(-2 * std::log(1 - spread<double>(radius))) *
                       std::cos(2 * std::numbers::pi * spread<double>(angle));
  if constexpr (std::is_floating_point_v<T>) return static_cast<T>(value);
  return spread<T>(static_cast<Word>(static_cast<Index>(value * 0x1p59)) + (Word{1} << 63));
}

// Uniform in [-1, 1), in both parts of a complex number.
template <class T>
T entry(const RandomWords& random, Index n) {
  if constexpr (is_complex<T>) {
    using Real = typename T::value_type;
    return {entry<Real>(random, 2 * n), entry<Real>(random, 2 * n + 1)};
  } else {
    return 2 * spread<T>(random[n]) - 1;
  }
}

template <class Formula>
Values tabulate(Formula formula) {
  return [formula](Index first, HostBytes to) {
    for (auto& value : to.as<decltype(formula(0))>()) value = formula(first++);
  };
}

template <class T>
Values keys(Index count, Distribution distribution, Word seed) {
  const RandomWords random(seed, 0);
  const RandomWords second(seed, 1);
  switch (distribution) {
    case Distribution::normal:
      return tabulate([=](Index i) { return normal<T>(random[i], second[i]); });
    case Distribution::zipf: {
      // The value k, from 1 up, has a chance in proportion to ln(1 + 1/k), or about 1/k.
      const double most =
          std::min<double>(count, static_cast<double>(std::numeric_limits<T>::max()));
      const double span = std::log(most + 1);
      return tabulate([=](Index i) {
        const double value = std::floor(std::exp(span * spread<double>(random[i])));
        return static_cast<T>(std::min(value, most));
      });
    }
    case Distribution::few:
      return tabulate([=](Index i) { return spread<T>(second[spread<Index>(random[i]) & 15]); });
    case Distribution::sorted: {
      // Key i lies somewhere in the ith of `count` equal strata.
      const Word stratum = std::numeric_limits<Word>::max() / std::max<Index>(count, 1);
      return tabulate([=](Index i) { return spread<T>(i * stratum + random[i] % stratum); });
    }
    case Distribution::uniform:
      break;
  }
  return tabulate([=](Index i) { return spread<T>(random[i]); });
}

// A Hermitian matrix whose diagonal outweighs the rest of its row is positive definite.
template <class T>
T definite_entry(const RandomWords& random, Index n, Index row, Index column) {
  if (row == column) return static_cast<T>(is_complex<T> ? 2 * n : n);
  const T value = entry<T>(random, std::max(row, column) * n + std::min(row, column));
  if constexpr (is_complex<T>) return row > column ? value : std::conj(value);
  return value;
}

template <class T>
Values matrix(Index n, MatrixKind kind, Word seed) {
  const RandomWords random(seed, 2);
  if (kind == MatrixKind::general) return tabulate([=](Index i) { return entry<T>(random, i); });
  return [=](Index first, HostBytes to) {
    Index row = first / n;
    Index column = first % n;
    for (T& value : to.as<T>()) {
      value = definite_entry<T>(random, n, row, column);
      if (++column == n) {
        column = 0;
        ++row;
      }
    }
  };
}

// make(T{}) for the one of Types that `type` is.
template <class... Types, class Make>
Values for_type(const ElementType& type, const char* allowed, Make make) {
  Values values;
  ((same_layout(type, element_type_of<Types>()) ? void(values = make(Types{})) : void()), ...);
  if (!values) fail_usage("cannot generate {}: the dtype of {}", type.name(), allowed);
  return values;
}

template <class Make>
Values for_matrix_type(const ElementType& type, Make make) {
  return for_type<float, double, std::complex<float>, std::complex<double>>(
      type, "a matrix is float32, float64, complex64 or complex128", make);
}

}  // namespace

Values key_values(const ElementType& type, Index count, Distribution distribution, Word seed) {
  return for_type<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                  std::uint16_t, std::uint32_t, std::uint64_t, float, double>(
      type, "keys is an integer, float32 or float64",
      [&]<class T>(T) { return keys<T>(count, distribution, seed); });
}

Values matrix_values(const ElementType& type, Index n, MatrixKind kind, Word seed) {
  return for_matrix_type(type, [&]<class T>(T) { return matrix<T>(n, kind, seed); });
}

Values right_side_values(const ElementType& type, Word seed) {
  const RandomWords random(seed, 3);
  return for_matrix_type(
      type, [&]<class T>(T) { return tabulate([=](Index i) { return entry<T>(random, i); }); });
}

}  // namespace ladle::generate
