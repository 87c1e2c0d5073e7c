#include "tests/solvers/dense.hpp"

#include <algorithm>
#include <random>

namespace ladle::solvers::test {
namespace {

// (I - 2 v v^H / v^H v) A
Dense reflected(const Dense& a, const Dense& v) {
  return a - (2.0 / (adjoint(v) * v)(0, 0) * v) * (adjoint(v) * a);
}

}  // namespace

Dense identity(Index n) {
  Dense a(n, n);
  for (Index i = 0; i < n; ++i) a(i, i) = 1;
  return a;
}

Dense adjoint(const Dense& a) {
  Dense result(a.columns, a.rows);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.columns; ++j) result(j, i) = std::conj(a(i, j));
  }
  return result;
}

Dense operator*(const Dense& a, const Dense& b) {
  Dense c(a.rows, b.columns);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index k = 0; k < a.columns; ++k) {
      for (Index j = 0; j < b.columns; ++j) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return c;
}

Dense operator*(Number factor, Dense a) {
  for (Number& value : a.values) value *= factor;
  return a;
}

Dense operator-(Dense a, const Dense& b) {
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] -= b.values.at(i);
  return a;
}

Dense rounded(Dense a, ScalarType type) {
  dispatch(type, [&]<Scalar T>(T) {
    std::vector<T> narrowed;
    for (const Number value : a.values) narrowed.push_back(narrow<T>(value));
    a.values.assign(narrowed.begin(), narrowed.end());
  });
  return a;
}

double one_norm(const Dense& a) {
  double norm = 0;
  for (Index j = 0; j < a.columns; ++j) {
    double sum = 0;
    for (Index i = 0; i < a.rows; ++i) sum += std::abs(a(i, j));
    if (std::isnan(sum)) return sum;
    norm = std::max(norm, sum);
  }
  return norm;
}

double distance(const Dense& got, const Dense& want) {
  return one_norm(got - want) / one_norm(want);
}

double unit_roundoff(ScalarType type) { return type.single ? epsilon<float> : epsilon<double>; }

Inversion invert(const Dense& a) {
  using Wide = std::complex<long double>;
  const Index n = a.rows;
  std::vector<std::vector<Wide>> rows(n, std::vector<Wide>(2 * n));
  for (Index i = 0; i < n; ++i) {
    std::copy_n(&a.values[i * n], n, rows[i].begin());
    rows[i][n + i] = 1;
  }
  Inversion result{Dense(n, n)};
  for (Index k = 0; k < n; ++k) {
    const auto best = std::max_element(
        rows.begin() + k, rows.end(),
        [&](const auto& x, const auto& y) { return std::norm(x[k]) < std::norm(y[k]); });
    if (best != rows.begin() + k) result.sign *= -1;
    std::swap(rows[k], *best);
    const Wide pivot = rows[k][k];
    result.logdet += static_cast<double>(std::log(std::abs(pivot)));
    result.sign *= Number(pivot / std::abs(pivot));
    for (Wide& value : rows[k]) value /= pivot;
    for (Index i = 0; i < n; ++i) {
      const Wide factor = rows[i][k];
      for (Index j = k; j < 2 * n && i != k; ++j) rows[i][j] -= factor * rows[k][j];
    }
  }
  for (Index i = 0; i < n * n; ++i) result.inverse.values[i] = Number(rows[i / n][n + i % n]);
  return result;
}

Dense random_matrix(Index m, Index n, bool complex, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto draw = [&] { return static_cast<double>(random() >> 11) * 0x1p-52 - 1; };
  Dense a(m, n);
  for (Number& value : a.values) value = {draw(), complex ? draw() : 0};
  return a;
}

Dense with_condition(Index m, Index n, bool complex, double condition, bool definite) {
  Dense a(m, n);
  const Index order = std::min(m, n);
  for (Index i = 0; i < order; ++i) {
    a(i, i) = std::pow(
        condition, -static_cast<double>(i) / static_cast<double>(std::max<Index>(order - 1, 1)));
  }
  for (Index k = 0; k < std::min<Index>(order, 12); ++k) {
    a = reflected(a, random_matrix(m, 1, complex, 2 * k));
    a = adjoint(reflected(adjoint(a), random_matrix(n, 1, complex, definite ? 2 * k : 2 * k + 1)));
  }
  return definite ? 0.5 * (a - -1.0 * adjoint(a)) : a;
}

}  // namespace ladle::solvers::test
