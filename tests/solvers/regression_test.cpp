// Weights, ridge, covariance and rank, and the way by the Gram matrix.

#include "solvers/checks/injection.hpp"
#include "solvers/plan/library_model.hpp"
#include "tests/solvers/harness.hpp"

namespace ladle::solvers::test {
namespace {

constexpr Place kept_rows{"rows in core"};
constexpr Place tight_rows{"rows streamed", 1};

Dense diagonal_of(const std::vector<double>& values) {
  Dense a(std::ssize(values), std::ssize(values));
  for (Index i = 0; i < a.rows; ++i) a(i, i) = values[i];
  return a;
}

// Every fifth is zero.
Dense weights_for(Index m) {
  Dense weights(m, 1);
  for (Index i = 0; i < m; ++i) weights(i, 0) = i % 5 * 0.75;
  return weights;
}

Dense weighted(const Dense& weights, Dense a) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.columns; ++j) a(i, j) *= weights(i, 0);
  }
  return a;
}

Dense orthonormal_columns(Index m, Index n, bool complex) {
  return with_condition(m, n, complex, 1, false);
}

Layout layout_for(ScalarType type) {
  return type.single ? Layout::column_major : Layout::row_major;
}

TEST(RegressionOnRanks, WeightsAndRidgeMatchTheNormalEquations) {
  for (const ScalarType type : all_types) {
    for (const Shape& shape : {Shape{41, 7}, Shape{9, 9}, Shape{6, 17}}) {
      const Index m = shape[0];
      const Index n = shape[1];
      Dense a = rounded(random_matrix(m, n, type.complex), type);
      for (Index i = 0; i < m; ++i) a(i, 2) = 0;
      const Dense b = rounded(random_matrix(m, 3, type.complex, 2), type);
      const Dense w = weights_for(m);
      const Dense covariance = invert(adjoint(a) * weighted(w, a) - (-0.7) * identity(n)).inverse;
      const Dense x = covariance * (adjoint(a) * weighted(w, b));
      const Dense r = b - a * x;
      const double tolerance = 300 * unit_roundoff(type);
      System system(a, b, type, layout_for(type));
      system.spec.weights = system.store("w", w, {});
      system.spec.ridge = 0.7;
      system.spec.block_size = 4;
      const auto expect_solved = [&](const Place& place) {
        SCOPED_TRACE(
            fmt::format("{} rows of {}, {}", m, element_type(type).name(), place.strategy));
        EXPECT_EQ(joined(system.run(place).record.warnings), "");
        EXPECT_LT(distance(system.read("x"), x), tolerance);
        EXPECT_NEAR(system.read("residual_norm")(2, 0).real(),
                    std::sqrt((adjoint(r) * weighted(w, r))(2, 2).real()), tolerance);
        if (!system.spec.want.covariance) return;
        EXPECT_LT(distance(system.read("covariance"), covariance), tolerance);
      };
      if (m >= n) expect_solved(kept_rows);
      system.spec.want.covariance = m > n;
      expect_solved(type.complex ? on_disk : Place{});
      if (m >= n) expect_solved(type.single ? tight_rows : streamed_rows);
      system.spec.rank_tolerance = 1e-5;
      expect_solved(type.single ? tight_rows : kept_rows);
    }
  }
}

TEST(RegressionOnRanks, ARidgeLeavesTheStoredTermsOfADescriptionWhole) {
  for (const auto& [m, n] : {std::pair{41, 7}, {9, 9}, {6, 17}}) {
    const Dense half = random_matrix(m, n, false);
    const Dense a = 2.0 * half;
    const Dense b = random_matrix(m, 3, false, 2);
    const Dense x = invert(adjoint(a) * a - (-0.7) * identity(n)).inverse * (adjoint(a) * b);
    System system(half, b);
    system.spec.a.value().scale = 2;
    system.spec.ridge = 0.7;
    for (const Place& place : {Place{}, on_disk, m < n ? Place{} : streamed_rows}) {
      system.run(place);
      EXPECT_LT(distance(system.read("x"), x), 1e-13) << m << " rows, " << place.strategy;
    }
  }
}

TEST(RegressionOnRanks, AWideSystemDropsItsEquationsOfWeightZero) {
  const Dense a = random_matrix(6, 15, false);
  const Dense b = random_matrix(6, 1, false, 2);
  Dense kept(4, 6);
  for (Index i = 0; i < 4; ++i) kept(i, i + 1) = 1;
  const Dense rows = kept * a;
  System system(a, b);
  system.spec.weights = system.store("w", weights_for(6), {});
  system.run();
  EXPECT_LT(distance(system.read("x"),
                     adjoint(rows) * (invert(rows * adjoint(rows)).inverse * (kept * b))),
            1e-13);
}

TEST(RegressionOnRanks, SmallSingularValuesAreDropped) {
  for (const ScalarType type : all_types) {
    for (const auto& [m, n] : {std::pair{40, 8}, {8, 8}, {8, 30}}) {
      const Dense u = orthonormal_columns(m, 6, type.complex);
      const Dense v = orthonormal_columns(n, 6, type.complex);
      const double size = type.single ? 1e-12 : 1e120;
      const Dense a = size * (u * diagonal_of({1, 0.5, 0.2, 0.1, 0.01, 0.001}) * adjoint(v));
      const Dense inverse = (1 / size) * (v * diagonal_of({1, 2, 5, 10, 0, 0}) * adjoint(u));
      const Dense b = rounded(random_matrix(m, 5, type.complex), type);
      System system(a, b, type, layout_for(type));
      system.spec.rank_tolerance = 0.03;
      system.spec.want.covariance = m > n;
      for (const Place& place : {kept_rows, tight_rows}) {
        SCOPED_TRACE(
            fmt::format("{} rows of {}, {}", m, element_type(type).name(), place.strategy));
        EXPECT_EQ(joined(system.run(place).record.warnings), "");
        EXPECT_EQ(system.scalar("rank").real(), 4);
        EXPECT_NEAR(system.scalar("rcond").real(), 0.1, 1e-5);
        EXPECT_LT(distance(system.read("x"), inverse * b), 1000 * unit_roundoff(type));
        if (m <= n) continue;
        EXPECT_LT(distance(system.read("covariance"), inverse * adjoint(inverse)),
                  1000 * unit_roundoff(type));
      }
    }
  }
}

TEST(RegressionOnRanks, AnIllConditionedWideMatrixKeepsItsRank) {
  const Dense a = with_condition(12, 200, false, 1e12, false);
  const Dense x = adjoint(a) * random_matrix(12, 2, false, 2);
  const Dense b = random_matrix(12, 2, false, 3);
  for (const Dense& rhs : {a * x, b}) {
    System system(a, rhs);
    system.spec.rank_tolerance = 1e-13;
    system.run(streamed_rows);
    EXPECT_EQ(system.scalar("rank").real(), 12);
    EXPECT_LT(residual_ratio(a, system.read("x"), rhs, {}), 30);
  }
}

TEST(RegressionOnRanks, AMatrixOfZerosHasRankZero) {
  System system(Dense(5, 3), random_matrix(5, 1, false));
  system.spec.rank_tolerance = 0;
  system.run(streamed_rows);
  EXPECT_EQ(system.scalar("rank").real(), 0);
  EXPECT_EQ(one_norm(system.read("x")), 0);
}

TEST(RegressionOnRanks, DependentColumnsNameTheKey) {
  const Dense b = random_matrix(30, 1, false, 3);
  System system(random_matrix(30, 3, false) * random_matrix(3, 5, false, 2), b);
  const auto says = [&](const std::string& words) {
    try {
      return contains(joined(system.run(kept_rows).record.warnings), words);
    } catch (const Error& error) {  // a pivot may be exactly zero
      return contains(error.what(), words);
    }
  };
  EXPECT_TRUE(says("give a `rank_tolerance`"));
  system.spec.rank_tolerance = 0;
  EXPECT_TRUE(says("aise `rank_tolerance`"));
}

TEST(RegressionOnRanks, ASolutionThatIsNotTheShortestIsCaught) {
  Dense a = random_matrix(20, 4, false);
  for (Index i = 0; i < a.rows; ++i) a(i, 1) = 0;
  System system(a, random_matrix(20, 1, false, 2));
  system.spec.rank_tolerance = 1e-8;
  const InjectedError injected(InjectedError::solution, {0, 1e-10, 0, 0});
  EXPECT_TRUE(contains(system.error(streamed_rows), "backward error"));
}

TEST(RegressionOnRanks, BadWeightsAreNamed) {
  System system(random_matrix(12, 3, false), {});
  for (const auto& [weight, words] : {std::pair{-2.0, "the negative number -2 at row 8"},
                                      {NAN, "NaN or a missing value at row 8"}}) {
    Dense weights = weights_for(12);
    weights(7, 0) = weight;
    system.spec.weights = system.store(weight < 0 ? "negative" : "holed", weights, {});
    EXPECT_TRUE(contains(system.error(kept_rows), words));
  }
}

// Normal equations alone would lose the square of the condition number.
TEST(RegressionOnRanks, TheGramMatrixCostsNoAccuracy) {
  for (const ScalarType type : all_types) {
    for (const double condition : {1e1, 1e3, 1e5, 1e9}) {
      if (condition * unit_roundoff(type) > 1e-3) continue;
      const Dense a = rounded(with_condition(150, 9, type.complex, condition, false), type);
      const Dense x = random_matrix(9, 2, type.complex);
      const System system(a, a * x, type);
      const JobRun run = system.run(kept_rows);
      EXPECT_EQ(joined(run.record.warnings), "");
      EXPECT_LT(distance(system.read("x"), x), 4 * condition * unit_roundoff(type)) << condition;
      // Reflections need none.
      const bool safe = condition * condition * unit_roundoff(type) < 1e-4;
      EXPECT_EQ(run.record.figures.refinement_steps > 0, safe) << condition;
    }
  }
}

TEST(RegressionOnRanks, RightHandSidesTooSmallForTheGramMatrix) {
  const Dense a = random_matrix(30, 4, false);
  const Dense x = random_matrix(4, 1, false, 2);
  const System system(1e-70 * a, 1e-270 * (a * x));
  system.run(kept_rows);
  EXPECT_LT(distance(1e200 * system.read("x"), x), 1e-14);
}

// The model says that it needs nothing, so the run must put that right.
TEST(Regression, TheLibraryDecomposesWhatTheHostCannotHold) {
  for (const ScalarType type : all_types) {
    const Dense u = random_matrix(130, 3, type.complex);
    const Dense v = random_matrix(120, 3, type.complex, 2);
    const Dense x = v * random_matrix(3, 1, type.complex, 3);
    System system(u * adjoint(v), u * (adjoint(v) * x), type);
    system.spec.rank_tolerance = 1e-3;
    system.profile.models[model_name(Routine::gesvd, type)] = {};
    const JobRun run = run_job(*make_job(system.spec, Catalog()), system.spec.output,
                               {roomy.device, 256 * KiB, 0}, system.profile);
    EXPECT_TRUE(contains(run.strategy.detail, library_name(device().backend())));
    EXPECT_EQ(system.scalar("rank").real(), 3);
    EXPECT_LT(distance(system.read("x"), x), 300 * unit_roundoff(type));
  }
}

TEST(Regression, TheLibrarysWorkspaceFollowsItsModel) {
  System system(random_matrix(300, 200, false), {});
  system.spec.rank_tolerance = 1e-10;
  const auto job = make_job(system.spec, Catalog());
  MemoryModel& model = system.profile.models[model_name(Routine::gesvd, {})];
  const auto planned = [&] {
    const Footprint small_host{GiB, MiB, 0};
    return named(job->strategies({1, 1, small_host, system.profile, device()}), kept_rows.strategy);
  };
  const Strategy before = planned();
  EXPECT_TRUE(contains(before.detail, library_name(device().backend())));
  model.fixed_bytes = MiB;
  EXPECT_EQ(planned().memory.device - before.memory.device, MiB);
}

}  // namespace
}  // namespace ladle::solvers::test
