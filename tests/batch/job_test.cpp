#include <cmath>

#include "tests/batch/harness.hpp"

namespace ladle::solvers::batch {
namespace {

using test::contains;

bool is_nan(Value value) { return std::isnan(value.real()); }

TEST(BatchOnRanks, ABadSystemSpoilsNoOther) {
  constexpr Index n = 4;
  Stack a = definite_stack(9, n, false);
  Stack b = random_stack({9, n}, false);
  const Solved clean = solve(a, b);
  a.set(1, [&](Index i, Index j) { return j == 2 ? 0 : a(0, i, j); });
  a(3, 2, 1) = NAN;
  b(4, 3) = INFINITY;
  a.set(6, [](Index i, Index j) { return i == j ? 1e-300 : 0; });
  b(6, 0) = 1e300;
  const Solved got = solve(a, b);

  EXPECT_EQ(got.info(), (std::vector{0, 3, 0, -1, -1, 0, -2, 0, 0}));
  for (Index s = 0; s < 9; ++s) {
    const bool failed = got.info()[s] != 0;
    EXPECT_EQ(is_nan(got["backward_error"](s)), failed);
    for (Index i = 0; i < n; ++i) {
      EXPECT_TRUE(failed ? is_nan(got["x"](s, i)) : got["x"](s, i) == clean["x"](s, i));
    }
  }
  EXPECT_EQ(got["logdet"](1), -HUGE_VAL);
  EXPECT_EQ(got["sign"](1), 0.0);
  EXPECT_EQ(got["rcond"](1), 0.0);
  EXPECT_TRUE(is_nan(got["logdet"](3)));
  EXPECT_TRUE(contains(got.warnings(), "1 of 9 systems failed as singular"));
  EXPECT_TRUE(contains(got.warnings(), "2 of 9 systems failed on NaN"));
  EXPECT_TRUE(contains(got.warnings(), "-1; the first is number 4,"));
  EXPECT_LT(got.run.record.figures.backward_error.value(), 1e-15);
}

TEST(BatchOnRanks, CholeskyNamesItsPivotAndRefusesAsymmetry) {
  Stack a = identities(3, 6);
  a(0, 4, 4) = -1;
  a(1, 0, 1) = 0.01;  // refinement would hide this from x, but not from the determinant
  a(2, 0, 1) = 1e-9;
  const Stack b = random_stack({3, 6}, false);
  const Solved got = solve(a, b, {.method = Method::cholesky});
  EXPECT_EQ(got.info(), (std::vector{5, -2, 0}));
  EXPECT_TRUE(is_nan(got["logdet"](0)));
  EXPECT_LT(backward_error(a, got["x"], b, 2), 1e-15);
  EXPECT_TRUE(contains(got.warnings(), "not positive definite"));
  EXPECT_TRUE(contains(got.warnings(), "not symmetric"));
}

TEST(BatchOnRanks, CountsIllConditionedSystems) {
  Stack a = identities(3, 14);
  a.set(2, [](Index i, Index j) { return 1.0 / static_cast<double>(1 + i + j); });
  const Stack b = random_stack({3, 14}, false);
  const Solved got = solve(a, b);
  EXPECT_LT(backward_error(a, got["x"], b, 2), 1e-15);
  EXPECT_TRUE(contains(got.warnings(), "1 of 3 systems are ill-conditioned"));
}

TEST(BatchOnRanks, NamesWhatIsOutOfRange) {
  struct Case {
    double a, b;
    Precision precision;
    const char* word;
  };
  constexpr Precision single = Precision::single_precision;
  constexpr Precision wide = Precision::double_precision;
  for (const Case& with :
       {Case{1e200, 1e-200, wide, "underflow"}, Case{1e-200, 1e200, wide, "overflow"},
        Case{1, 1e-200, wide, "underflow"}, Case{1, 1e200, wide, "overflow"},  // the form alone
        Case{1e-30, 1e-50, single, "underflow"}, Case{1e-44, 1e-20, single, "underflow"},
        Case{1e-50, 1, single, "underflow"}, Case{1, 1e50, single, "overflow"}}) {
    SCOPED_TRACE(fmt::format("{} {}", with.a, with.b));
    Stack a = identities(3, 2);
    Stack b({3, 2});
    a(1, 0, 0) = a(1, 1, 1) = with.a;
    b(1, 0) = b(1, 1) = with.b;
    b(2, 0) = 1;
    b(2, 1) = a(2, 0, 1) = 1e-60;  // harmless, as the first system's zeros are
    const Solved got = solve(a, b, {.precision = with.precision, .want = {.quadratic_form = true}});
    EXPECT_TRUE(got.info()[0] == 0 && got.info()[1] != 0 && got.info()[2] == 0);
    EXPECT_EQ(got.run.record.warnings.size(), 1U) << got.warnings();
    EXPECT_TRUE(contains(got.warnings(), with.word));
  }
}

TEST(BatchOnRanks, CountsDependentColumns) {
  Stack a = random_stack({200, 3, 3}, false);
  for (Index s = 0; s < 200; ++s) {
    for (Index i = 0; i < 3; ++i) a(s, i, 2) = 0.3 * a(s, i, 0) - 0.7 * a(s, i, 1);
  }
  const Solved got = solve(a, {});
  for (const Value rcond : got["rcond"].values) EXPECT_LT(rcond.real(), epsilon<double>);
  for (const std::string& warning : got.run.record.warnings) EXPECT_TRUE(contains(warning, "rank"));
}

TEST(BatchOnRanks, CountsEmptyTrianglesAndLostShifts) {
  Stack a = identities(3, 4);
  a(1, 3, 1) = 0.5;
  a(2, 3, 1) = a(2, 1, 3) = 0.5;
  EXPECT_TRUE(contains(solve(a, {}, {.triangle = Triangle::upper}).warnings(),
                       "1 of 3 systems hold only zeros in the half that `triangle` names"));
  EXPECT_EQ(solve(a, {}, {.triangle = Triangle::lower, .shift = 1e-8}).warnings(), "");
  EXPECT_TRUE(
      contains(solve(a, {}, {.shift = 1e-8, .precision = Precision::single_precision}).warnings(),
               "3 of 3 systems lose the `shift`"));
}

TEST(BatchOnRanks, TheReportGetsTheFigures) {
  Stack a = identities(3, 2);
  a(2, 1, 1) = 0.25;
  const Figures fair = solve(a, {}).run.record.figures;
  EXPECT_EQ(fair.rcond, 0.25);
  EXPECT_EQ(fair.equilibrated, false);
  EXPECT_FALSE(fair.logdet);
  a(0, 1, 1) = 1e-9;
  EXPECT_EQ(solve(a, {}).run.record.figures.equilibrated, true);
}

TEST(BatchOnRanks, TheResultDoesNotDependOnTheBudget) {
  const Stack a = random_stack({3001, 5, 5}, false);
  const Stack b = random_stack({3001, 5, 3}, true, 2);
  const Solved roomy = solve(a, b);
  for (const Bytes budget : {8 * KiB, 100 * KiB, MiB}) {
    const Solved tight = solve(a, b, {}, {budget, 8 * KiB, 0});
    EXPECT_TRUE(tight["x"].values == roomy["x"].values);
    EXPECT_TRUE(tight["rcond"].values == roomy["rcond"].values);
    EXPECT_EQ(tight.run.peak, tight.run.strategy.memory);
    EXPECT_EQ(test::world().all_reduce_value(tight.run.record.bytes_read, Reduction::sum),
              3001 * (25 * 8 + 15 * 16));
  }
  for (Index s = 0; s < 3001; s += 10) EXPECT_LT(backward_error(a, roomy["x"], b, s, 2), 1e-15);
}

TEST(BatchOnRanks, OutputsAreShapedLikeTheInputs) {
  const Stack a = random_stack({2, 3, 3}, false);
  const Solved got =
      solve(a, random_stack({2, 3}, true), {.precision = Precision::single_precision});
  EXPECT_EQ(got["x"].shape, (Shape{2, 3}));
  EXPECT_EQ(got["backward_error"].shape, Shape{2});
  EXPECT_EQ(got.types.at("x"), "complex64");
  EXPECT_EQ(got.types.at("sign"), "float32");
  EXPECT_EQ(got["sign"](1), Reference(a, 1).sign);

  EXPECT_EQ(solve(a, Stack({2, 3, 0})).info(), (std::vector{0, 0}));
  EXPECT_EQ(solve(a, Stack({2, 3}))["x"].values, std::vector<Value>(6));
  EXPECT_EQ(solve(Stack({0, 3, 3}), Stack({0, 3}))["x"].shape, (Shape{0, 3}));
}

TEST(BatchOnRanks, OneRightHandSideForAllAndNoneWritten) {
  const Stack a = random_stack({50, 4, 4}, false);
  const Stack one = random_stack({4}, false, 2);
  Stack each({50, 4});
  for (Index s = 0; s < 50; ++s) each.set(s, [&](Index i, Index) { return one(i); });
  const Solved want = solve(a, each);
  const Solved got = solve(a, one, {}, {8 * KiB, 8 * KiB, 0});
  EXPECT_EQ(got["x"].shape, (Shape{50, 4}));
  EXPECT_TRUE(got["x"].values == want["x"].values);

  const Solved omitted = solve(a, one, {.omit = {.x = true}});
  EXPECT_FALSE(omitted.datasets.contains("x"));
  EXPECT_TRUE(omitted["backward_error"].values == want["backward_error"].values);
}

TEST(Batch, RefusesWhatDoesNotSuitIt) {
  const Stack a = random_stack({2, 3, 3}, true);
  const auto refusal = [](const Stack& matrices, const Stack& b, const Spec& spec = {}) {
    return test::error_of([&] { solve(matrices, b, spec); });
  };
  EXPECT_TRUE(contains(refusal(Stack({2, 3, 4}), {}), "(2, 3, 4)"));
  EXPECT_TRUE(contains(refusal(a, Stack({2})), "(2, 3) or (2, 3, k)"));
  EXPECT_TRUE(contains(refusal(a, Stack({3, 3})), "(2, 3) or (2, 3, k)"));
  EXPECT_TRUE(contains(refusal(a, {}, {.want = {.factors = true}}), "factors"));
  EXPECT_TRUE(contains(refusal(a, {}, {.block_size = 2}), "block_size"));
  EXPECT_TRUE(contains(refusal(a, random_stack({2, 3}, false), {.ridge = 1}), "ridge"));
}

}  // namespace
}  // namespace ladle::solvers::batch
