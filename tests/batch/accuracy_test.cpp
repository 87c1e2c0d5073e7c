#include <cmath>

#include "tests/batch/harness.hpp"

namespace ladle::solvers::batch {
namespace {

constexpr double eps = epsilon<double>;

void expect_solved(const Stack& a, const Stack& b, const Solved& got, Index s, double unit = eps) {
  SCOPED_TRACE(fmt::format("system {}", s));
  ASSERT_EQ(got.info()[s], 0);
  for (Index column = 0; column < b.extent(2); ++column) {
    const double error = backward_error(a, got["x"], b, s, column);
    EXPECT_LT(error, 30 * unit);
    EXPECT_NEAR(got["backward_error"](s, column).real(), error, 3 * unit);
  }
}

void expect_summary(const Stack& a, const Solved& got, Index s, double unit = eps) {
  const Reference want(a, s);
  const double tolerance = 30 * unit * (1 / want.rcond + std::abs(want.logdet));
  EXPECT_NEAR(got["logdet"](s).real(), want.logdet, tolerance);
  EXPECT_LT(std::abs(got["sign"](s) - want.sign), tolerance);
  EXPECT_GT(got["rcond"](s).real() / want.rcond, 1 - tolerance);
  EXPECT_LT(got["rcond"](s).real() / want.rcond, 5);
}

// The sizes cross every width of a GPU team.
TEST(Batch, EveryMethodTypeAndSize) {
  for (const Method method : {Method::lu, Method::cholesky, Method::qr}) {
    for (const ScalarType type :
         {ScalarType{false, false}, {false, true}, {true, false}, {true, true}}) {
      for (const Index n : {1, 2, 3, 7, 16, 17, 33, 50}) {
        SCOPED_TRACE(fmt::format("method {}, complex {}, single {}, n {}", static_cast<int>(method),
                                 type.complex, type.single, n));
        const Index count = 1 + 70 / n;
        const Stack a = method == Method::cholesky ? definite_stack(count, n, type.complex)
                                                   : random_stack({count, n, n}, type.complex);
        const Stack b = random_stack({count, n, 2}, type.complex, 2);
        const Precision precision =
            type.single ? Precision::single_precision : Precision::double_precision;
        const Solved got = solve(a, b, {.method = method, .precision = precision});
        const double unit = type.single ? epsilon<float> : eps;
        EXPECT_EQ(got.warnings(), "");
        for (Index s = 0; s < count; ++s) {
          expect_solved(a, b, got, s, unit);
          expect_summary(a, got, s, unit);
        }
      }
    }
  }
}

// The last panel is ragged.
TEST(Batch, SystemsBeyondSharedMemory) {
  constexpr Index n = 173;
  for (const bool complex : {false, true}) {
    const Stack general = random_stack({2, n, n}, complex);
    const Stack definite = definite_stack(2, n, complex);
    const Stack b = random_stack({2, n}, complex, 2);
    for (const Precision precision : {Precision::single_precision, Precision::double_precision}) {
      const bool single = precision == Precision::single_precision;
      const double unit = single ? epsilon<float> : eps;
      const Solved by_qr = solve(general, b, {.method = Method::qr, .precision = precision});
      const Solved by_lu = solve(general, b, {.method = Method::lu, .precision = precision});
      const Solved by_cholesky =
          solve(definite, b, {.method = Method::cholesky, .precision = precision});
      expect_solved(general, b, by_qr, 0, unit);
      expect_solved(general, b, by_lu, 1, unit);
      expect_solved(definite, b, by_cholesky, 1, unit);
      for (const char* name : {"logdet", "sign", "rcond"}) {
        const Value want = by_qr[name](1);
        EXPECT_LT(std::abs(by_lu[name](1) - want), 1e5 * unit * std::abs(want)) << name;
      }
      if (!complex && !single) expect_summary(general, by_lu, 1);
    }
  }
}

// Each stage must pass over those that have failed, or are done.
TEST(Batch, LargeSystemsGoTheirOwnWays) {
  constexpr Index n = 130;
  Stack a = definite_stack(5, n, false);
  a(1, 100, 100) = -1;
  a(2, 129, 3) = NAN;
  a.set(3, [&](Index i, Index j) { return i == 70 || j == 70 ? 0 : a(0, i, j); });
  a.set(4, [&](Index i, Index j) { return a(0, i, j) * std::ldexp(1.0, static_cast<int>(i + j)); });
  const Stack b = random_stack({5, n}, false);
  const Solved got = solve(a, b, {.triangle = Triangle::lower});
  EXPECT_EQ(got.info(), (std::vector{0, 0, -1, 71, 0}));
  for (const Index s : {0, 1, 4}) expect_solved(a, b, got, s);
  EXPECT_EQ(got["sign"](1), -1.0);
  EXPECT_TRUE(test::contains(got.warnings(), "1 of 5 systems broke down in Cholesky"));
  EXPECT_EQ(solve(a, b, {.method = Method::cholesky}).info(), (std::vector{0, 101, -1, 71, 0}));
}

TEST(Batch, ScalesFromSubnormalToHuge) {
  const std::vector<int> exponents{-1040, -1000, -500, 500, 1018};
  const auto count = std::ssize(exponents);
  for (const Method method : {Method::lu, Method::cholesky, Method::qr}) {
    Stack a = definite_stack(count, 6, true);
    Stack b = random_stack({count, 6}, true, 2);
    for (Index s = 0; s < count; ++s) {
      for (Stack* stack : {&a, &b}) {
        stack->set(
            s, [&](Index i, Index j) { return (*stack)(s, i, j) * std::ldexp(1.0, exponents[s]); });
      }
    }
    const Solved got = solve(a, b, {.method = method});
    for (Index s = 0; s < count; ++s) {
      expect_solved(a, b, got, s);
      expect_summary(a, got, s);
    }
  }
}

TEST(Batch, EquilibratesRowsAndColumns) {
  constexpr Index n = 9;
  const Stack fair = definite_stack(1, n, false);
  const Stack fair_b = random_stack({1, n}, false, 2);
  const Solved want = solve(fair, fair_b);
  const auto scale = [](Index i) { return std::ldexp(1.0, static_cast<int>(100 * i - 400)); };
  struct Case {
    Method method;
    bool rows, columns;
  };
  for (const Case& with : {Case{Method::lu, true, false}, Case{Method::qr, false, true},
                           Case{Method::cholesky, true, true}}) {
    const auto row = [&](Index i) { return with.rows ? scale(i) : 1; };
    const auto column = [&](Index j) { return with.columns ? scale(j) : 1; };
    Stack a = fair, b = fair_b;
    a.set(0, [&](Index i, Index j) { return fair(0, i, j) * row(i) * column(j); });
    b.set(0, [&](Index i, Index) { return fair_b(0, i) * row(i); });
    const Solved got = solve(a, b, {.method = with.method});
    expect_solved(a, b, got, 0);
    EXPECT_EQ(got.warnings(), "");
    EXPECT_NEAR(got["logdet"](0).real(), want["logdet"](0).real(), 1e-11);
    for (Index i = 0; i < n; ++i) {
      EXPECT_LT(std::abs(got["x"](0, i) * column(i) - want["x"](0, i)), 1e-14);
    }
  }
}

// Partial pivoting doubles this matrix's last column in every step.
Stack wilkinson(Index n) {
  Stack a({1, n, n});
  a.set(0, [&](Index i, Index j) { return i == j || j == n - 1 ? 1 : i > j ? -1 : 0; });
  return a;
}

TEST(Batch, RefinesAfterModerateGrowth) {
  const Stack a = wilkinson(24);
  Stack b({1, 24});
  b.set(0, [](Index i, Index) { return std::sin(i); });
  expect_solved(a, b, solve(a, b, {.method = Method::lu}), 0);
}

TEST(Batch, FallsBackToQrAfterLargeGrowthOrSaysSo) {
  const Stack a = wilkinson(123);
  const Stack b = random_stack({1, 123}, false);
  const Solved got = solve(a, b);
  expect_solved(a, b, got, 0);
  expect_summary(a, got, 0);
  EXPECT_TRUE(test::contains(got.warnings(), "solved by QR"));

  const Solved refused = solve(a, {}, {.method = Method::lu});
  EXPECT_EQ(refused.info()[0], -2);
  EXPECT_TRUE(test::contains(refused.warnings(), "accuracy"));
}

TEST(Batch, ReadsOneTriangleAndShiftsIt) {
  constexpr Index n = 5;
  for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
    for (const Symmetry symmetry : {Symmetry::hermitian, Symmetry::symmetric}) {
      const Stack base = definite_stack(2, n, true);
      Stack whole = base, half = base;
      for (Index s = 0; s < 2; ++s) {
        whole.set(s, [&](Index i, Index j) {
          if (i == j) return s == 1 && i == 3 ? Value(-4) : base(s, i, i);  // indefinite
          return symmetry == Symmetry::symmetric && i < j ? base(s, j, i) : base(s, i, j);
        });
        half.set(s, [&](Index i, Index j) {
          if (i == j) return whole(s, i, i) - 0.25;
          return (i > j) == (triangle == Triangle::lower) ? whole(s, i, j) : Value(NAN);
        });
      }
      const Stack b = random_stack({2, n}, false);
      const Solved got =
          solve(half, b, {.triangle = triangle, .symmetry = symmetry, .shift = 0.25});
      for (Index s = 0; s < 2; ++s) {
        expect_solved(whole, b, got, s);
        expect_summary(whole, got, s);
      }
      EXPECT_EQ(got.warnings().starts_with("1 of 2 systems broke down in Cholesky"),
                symmetry == Symmetry::hermitian);
    }
  }
}

// What is written of the determinant and the inverse stays A's.
TEST(Batch, TransposedAndAdjointSystemsWithComplexShifts) {
  constexpr Index n = 6;
  const Value shift(0.5, -2);
  const Stack b = random_stack({2, n}, true, 2);
  for (const bool half : {false, true}) {
    const Stack given = half ? definite_stack(2, n, true) : random_stack({2, n, n}, true);
    Stack stored = given, a = given, equations = given;
    for (const SystemOp system : {SystemOp::plain, SystemOp::transposed, SystemOp::adjoint}) {
      for (Index s = 0; s < 2; ++s) {
        stored.set(s, [&](Index i, Index j) { return half && i > j ? NAN : given(s, i, j); });
        a.set(s, [&](Index i, Index j) { return given(s, i, j) + (i == j ? shift : 0); });
        equations.set(s, [&](Index i, Index j) {
          if (system == SystemOp::plain) return a(s, i, j);
          return system == SystemOp::adjoint ? std::conj(a(s, j, i)) : a(s, j, i);
        });
      }
      Spec spec{.shift = Shift(shift.real(), shift.imag()), .want = {true}, .system = system};
      if (half) spec.triangle = Triangle::upper, spec.symmetry = Symmetry::hermitian;
      const Solved got = solve(stored, b, spec);
      expect_solved(equations, b, got, 1);
      EXPECT_LT(std::abs(got["sign"](1) - Reference(a, 1).sign), 1e-13);
      EXPECT_LT(backward_error(a, got["inverse"], identities(2, n), 1, 2), 1e-14);
    }
  }
}

TEST(Batch, InverseItsDiagonalAndQuadraticForms) {
  constexpr Index n = 11;
  const Stack a = random_stack({4, n, n}, true);
  const Stack b = random_stack({4, n, 3}, true, 2);
  const Solved got = solve(a, b, {.want = {true, true, true}});
  const Solved alone = solve(a, {}, {.want = {.inverse_diagonal = true}});
  EXPECT_EQ(alone["inverse_diagonal"].values, got["inverse_diagonal"].values);
  for (Index s = 0; s < 4; ++s) {
    expect_solved(a, b, got, s);
    Value form = 0;
    for (Index i = 0; i < n; ++i) {
      EXPECT_LT(backward_error(a, got["inverse"], identities(4, n), s, i), 30 * eps);
      EXPECT_EQ(got["inverse_diagonal"](s, i), got["inverse"](s, i, i));
      for (Index j = 0; j < n; ++j) {
        form += std::conj(b(s, i, 2)) * got["inverse"](s, i, j) * b(s, j, 2);
      }
    }
    EXPECT_LT(std::abs(got["quadratic_form"](s, 2) - form), 1e-11);
  }
}

}  // namespace
}  // namespace ladle::solvers::batch
