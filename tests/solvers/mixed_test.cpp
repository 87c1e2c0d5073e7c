// Double's solutions from single factors, and the systems of A's transpose and adjoint.

#include "framework/core/fault.hpp"
#include "tests/solvers/harness.hpp"

namespace ladle::solvers::test {
namespace {

void expect_mixed(const System& system, const JobRun& run, const Dense& a, const Dense& b) {
  EXPECT_EQ(run.record.figures.precision, "mixed") << joined(run.record.warnings);
  EXPECT_GT(run.record.figures.refinement_steps, 0);
  EXPECT_LT(residual_ratio(a, system.read("x"), b, {}), 30);
}

// Returns the warnings.
std::string expect_given_way(const Dense& a, Method method = Method::automatic) {
  const Dense b = random_matrix(a.rows, 1, false, 3);
  System system(a, b);
  system.spec.precision = Precision::mixed;
  system.spec.method = method;
  const JobRun run = system.run();
  EXPECT_EQ(run.record.figures.precision, "double");
  EXPECT_LT(residual_ratio(a, system.read("x"), b, {}), 30);
  EXPECT_NEAR(system.scalar("logdet").real(), invert(a).logdet, 0.05);
  return joined(run.record.warnings);
}

Dense graded_both_ways(Dense a, double base) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.columns; ++j) a(i, j) *= std::pow(base, i % 7 - 2 * (j % 5));
  }
  return a;
}

TEST(MixedOnRanks, EveryMethodAndPlaceGivesDoublesAccuracy) {
  int turn = 0;
  for (const Method method : all_methods) {
    for (const Place& place : {Place{}, {"in core", 1.3}, {"panels on host", 1.7}, on_disk}) {
      const bool complex = ++turn % 3 == 0;
      const bool hermitian = traits_of(method).hermitian;
      const Dense a = with_condition(29, 29, complex, 1e5, hermitian);
      const Dense b = random_matrix(29, turn % 5 == 0 ? 35 : 2, complex, turn);
      System system(a, b, {complex}, turn % 2 == 0 ? Layout::row_major : Layout::column_major);
      system.spec.precision = Precision::mixed;
      system.spec.method = method;
      system.spec.block_size = 8;
      if (hermitian && place.room != 1) {
        system.spec.triangle = Triangle::lower;
        system.spec.symmetry = Symmetry::hermitian;
      }
      if (turn % 2 == 1) system.grid = split_grids().front();
      SCOPED_TRACE(fmt::format("{}, {}", name_of(method), place.strategy));
      expect_mixed(system, system.run(place), a, b);
      EXPECT_NEAR(system.scalar("logdet").real(), invert(a).logdet, 0.1);
    }
  }
}

TEST(MixedOnRanks, NumbersMayLieBeyondTheRangeOfSingle) {
  const Dense plain = random_matrix(20, 20, false);
  for (const auto& [a, size] : {std::pair{1e100 * plain, 1e-100},
                                {1e-90 * plain, 1.0},
                                {plain, 1e200},
                                {graded_both_ways(plain, 10), 1.0}}) {
    Dense b = size * random_matrix(20, 2, false, 2);
    for (Index i = 0; i < b.rows; ++i) b(i, 1) = 0;
    System system(a, b);
    system.spec.precision = Precision::mixed;
    EXPECT_EQ(system.run().record.figures.precision, "mixed");
    EXPECT_LT(distance(system.read("x"), invert(a).inverse * b), 1e-11);
  }
}

TEST(MixedOnRanks, ItGivesWayToDouble) {
  EXPECT_TRUE(contains(expect_given_way(with_condition(40, 40, false, 1e13, false)), "double"));
  const Dense definite = with_condition(40, 40, false, 1e12, true);
  EXPECT_TRUE(contains(expect_given_way(definite, Method::cholesky), "breaks down in single"));

  // GMRES finds one small singular value at once, but the factors' logdet would be far off.
  Dense twins = random_matrix(20, 20, false);
  for (Index i = 0; i < 20; ++i) twins(i, 3) = twins(i, 4) + twins(i, 5) + 1e-12 * twins(i, 3);
  EXPECT_TRUE(contains(expect_given_way(twins), "double"));
}

TEST(MixedOnRanks, AnIndefiniteMatrixMovesOnInSingle) {
  Dense a = with_condition(20, 20, false, 10, true);
  a(4, 15) = a(15, 4) = 3.1;
  const Dense b = random_matrix(20, 1, false);
  System system(a, b);
  system.spec.precision = Precision::mixed;
  const JobRun run = system.run();
  expect_mixed(system, run, a, b);
  EXPECT_TRUE(contains(joined(run.record.warnings), "not positive definite"));
}

TEST(MixedOnRanks, ARerunGoesOnInThePrecisionThatItHadComeTo) {
  for (const double condition : {1e3, 1e12}) {
    const Dense a = with_condition(14, 14, false, condition, true);
    const Dense b = random_matrix(14, 1, false);
    System system(a, b);
    system.spec.precision = Precision::mixed;
    system.spec.method = Method::cholesky;
    system.spec.block_size = 3;
    const Place place{on_disk.strategy, 2};  // with room for double too
    const bool gives_way = condition > 1e8;
    bool seen = false;
    for (Index point = 0; !seen && point < 300; point += 9) {
      {
        std::optional<InjectedFault> fault;
        if (world().is_root()) fault.emplace(point);
        error_of([&] { world().together([&] { system.run(place); }); });
      }
      const JobRecord rerun = system.run(place).record;
      EXPECT_EQ(rerun.figures.precision, gives_way ? "double" : "mixed");
      EXPECT_LT(residual_ratio(a, system.read("x"), b, {}), 30) << point;
      const bool spared_single = joined(rerun.warnings).find("an earlier run") != std::string::npos;
      seen = world().any(gives_way ? spared_single : rerun.resumed_chunks > 0);
    }
    EXPECT_TRUE(seen) << condition;
  }
}

TEST(MixedOnRanks, SavedFactorsStayMixed) {
  const Dense a = with_condition(24, 24, false, 1e4, false);
  const Dense b = random_matrix(24, 2, true);
  System first(a, {});
  first.spec.precision = Precision::mixed;
  first.spec.want.factors = true;
  first.run();

  System later(a, {});
  later.spec.b = later.store("b", b, {true});
  later.spec.factors = Source{.file = first.spec.output.file};
  for (const Place& place : {Place{}, on_disk}) expect_mixed(later, later.run(place), a, b);

  later.spec.want.inverse = true;
  EXPECT_EQ(later.run().record.figures.precision, "double");
  EXPECT_LT(distance(later.read("inverse"), invert(a).inverse), 1e-10);

  later.spec.a.reset();
  EXPECT_TRUE(contains(later.error(), "needs `a`"));
}

TEST(MixedOnRanks, TransposedAndAdjointSystems) {
  const Dense a = graded_both_ways(random_matrix(21, 21, true), 30);
  const Dense b = random_matrix(21, 2, true, 2);
  Dense transposed = adjoint(a);
  for (Number& value : transposed.values) value = std::conj(value);
  const auto expect_solved = [&](System& system, SystemOp op, const Place& place) {
    system.spec.system = op;
    system.spec.want.quadratic_form = true;
    system.run(place);
    const Dense matrix = op == SystemOp::plain     ? a
                         : op == SystemOp::adjoint ? adjoint(a)
                                                   : transposed;
    const Dense x = invert(matrix).inverse * b;
    EXPECT_LT(distance(system.read("x"), x), 1e-11);
    EXPECT_LT(std::abs(system.scalar("quadratic_form") / (adjoint(b) * x)(0, 0) - 1.0), 1e-10);
    EXPECT_LT(std::abs(system.scalar("sign") - invert(a).sign), 1e-3);
  };
  for (const Precision precision : {Precision::double_precision, Precision::mixed}) {
    System first(a, b, {true});
    first.spec.precision = precision;
    first.spec.want.factors = true;
    first.spec.block_size = 6;
    expect_solved(first, SystemOp::transposed, on_disk);
    System later(a, b, {true});
    later.spec.factors = Source{.file = first.spec.output.file};
    for (const SystemOp op : {SystemOp::plain, SystemOp::adjoint}) expect_solved(later, op, {});
  }
}

}  // namespace
}  // namespace ladle::solvers::test
