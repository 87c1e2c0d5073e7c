#include "framework/core/fault.hpp"
#include "tests/solvers/harness.hpp"

namespace ladle::solvers::test {
namespace {

using Counts = std::array<Index, 3>;

// G^H S G or G^T S G, for a G of full rank. By Sylvester's law, the first has the inertia of S.
Dense congruent_to(const Counts& signs, ScalarType type, bool hermitian = true) {
  const Index n = signs[0] + signs[1] + signs[2];
  const Dense g = with_condition(n, n, type.complex, 3, false);
  Dense left = adjoint(g);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      const Index turn = 11 * j % n;  // mixes the signs, so that many pivots are 2 x 2
      const double sign = turn < signs[0] ? 1 : turn < signs[0] + signs[1] ? -1 : 0;
      left(i, j) = sign * (hermitian ? left(i, j) : std::conj(left(i, j)));
    }
  }
  Dense a = rounded(left * g, type);
  for (Index i = 0; i < n; ++i) {
    if (hermitian) a(i, i) = a(i, i).real();
    for (Index j = 0; j < i; ++j) a(j, i) = hermitian ? std::conj(a(i, j)) : a(i, j);
  }
  return a;
}

// [0 C; C^T H], whose first diagonal blocks hold no pivot. H is positive definite.
Dense constraints_first(Index constraints, Index unknowns) {
  const Dense c = random_matrix(constraints, unknowns, false);
  const Dense h = congruent_to({unknowns, 0, 0}, {});
  Dense a(constraints + unknowns, constraints + unknowns);
  for (Index j = 0; j < unknowns; ++j) {
    for (Index i = 0; i < constraints; ++i) a(i, constraints + j) = a(constraints + j, i) = c(i, j);
    for (Index i = 0; i < unknowns; ++i) a(constraints + i, constraints + j) = h(i, j);
  }
  return a;
}

Dense lower_half_of(Dense a) {
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = 0; i < j; ++i) a(i, j) = NAN;
  }
  return a;
}

struct Indefinite : System {
  Indefinite(const Dense& a, const Dense& b, Index width, ScalarType type = {},
             Layout layout = Layout::row_major)
      : System(lower_half_of(a), b, type, layout) {
    spec.method = Method::ldlt;
    spec.block_size = width;
    if (type.complex) spec.symmetry = Symmetry::hermitian;
  }

  Counts inertia() const {
    const Dense found = read("inertia");
    const auto count = [&](Index i) { return static_cast<Index>(found(i, 0).real()); };
    return {count(0), count(1), count(2)};
  }
  std::string warnings(const Place& place = {}) const { return joined(run(place).record.warnings); }

  // Refinement would hide a fault from `x`, but not from the inverse.
  void expect_results(const Dense& a, const Dense& b, const Inversion& exact,
                      ScalarType type) const {
    const double close =
        (type.single ? 3e3 : 1e5) * epsilon_of(type);  // narrow blocks let entries grow
    EXPECT_LT(residual_ratio(a, read("x"), b, type), 30);
    EXPECT_LT(distance(read("inverse"), exact.inverse), close);
    EXPECT_NEAR(scalar("logdet").real(), exact.logdet, close);
    EXPECT_LT(std::abs(scalar("sign") - exact.sign), close);
  }
};

TEST(LdltOnRanks, EveryTypeAndSymmetry) {
  const Counts signs{21, 19, 0};
  for (const ScalarType type : all_types) {
    for (const bool hermitian : {true, false}) {
      if (!hermitian && !type.complex) continue;
      SCOPED_TRACE(fmt::format("{} hermitian {}", element_type(type).name(), hermitian));
      const Dense a = congruent_to(signs, type, hermitian);
      const Dense b = rounded(random_matrix(a.rows, 2, type.complex), type);
      Indefinite system(a, b, type.single ? 35 : 6, type,
                        type.single ? Layout::column_major : Layout::row_major);
      if (!hermitian) system.spec.symmetry = Symmetry::symmetric;
      system.spec.want.inverse = true;
      system.run(type.single ? Place{} : Place{"panels on host", 4});
      system.expect_results(a, b, invert(a), type);
      if (hermitian) {
        EXPECT_EQ(system.inertia(), signs);
      }
    }
  }
}

// With no diagonal, pivots are 2 x 2, and some of them lie across the end of a strip.
TEST(Ldlt, OneBlockOfSeveralStripsIsStable) {
  constexpr Index n = 100;
  Dense a = random_matrix(n, n, false);
  a = a - -1.0 * adjoint(a);
  for (Index i = 0; i < n; ++i) a(i, i) = 0;
  const Dense b = random_matrix(n, 1, false);
  Indefinite system(a, b, n);
  EXPECT_EQ(system.warnings(), "");
  EXPECT_NEAR(system.scalar("logdet").real(), invert(a).logdet, 1e-11);
}

TEST(LdltOnRanks, EveryPlaceAndGrid) {
  const Counts signs{14, 15, 0};
  const Dense a = congruent_to(signs, {});
  const Dense b = random_matrix(a.rows, 3, false);
  const Inversion exact = invert(a);
  Indefinite system(a, b, 4);
  system.spec.want.inverse = true;
  for (const Grid grid : split_grids()) {
    for (const Place& place : {Place{}, Place{"panels on host", 1.7}, on_disk}) {
      system.grid = grid;
      system.run(place);
      system.expect_results(a, b, exact, {});
      EXPECT_EQ(system.inertia(), signs);
    }
  }
}

TEST(LdltOnRanks, SavedFactorsKeepTheirInertia) {
  const Counts signs{9, 14, 0};
  const Dense a = congruent_to(signs, {true});
  const Dense b = random_matrix(a.rows, 1, true);
  Indefinite system(a, b, 5, {true});
  system.spec.want.factors = true;
  system.run(on_disk);
  system.spec = {.b = system.spec.b,
                 .factors = Source{system.spec.output.file},
                 .output = {system.folder / "again.h5"}};
  system.grid = split_grids().front();
  system.run();
  EXPECT_LT(distance(system.read("x"), invert(a).inverse * b), 1e-12);
  EXPECT_EQ(system.inertia(), signs);
}

// A file that every release must read. It has scales, swaps and 2 x 2 pivots.
TEST(LdltOnRanks, SavedFactorsOfFormatVersionOne) {
  const Path file = Path(LADLE_FIXTURES) / "ldlt_factors_v1.h5";
  if (!exists(file)) GTEST_SKIP() << "the source tree is not here";
  Dense a(7, 7);
  for (Index i = 0; i < 7; ++i) {
    for (Index j = 0; j < 7; ++j) {
      a(i, j) = 1 / static_cast<double>(1 + i + j) + (i + j == 5 ? 3 : 0) +
                (std::abs(i - j) == 2 ? 2 : 0);
    }
  }
  const Dense b = random_matrix(7, 1, false);
  Indefinite system(a, b, 3);
  system.spec.a.reset();
  system.spec.factors = Source{file};
  system.run();
  EXPECT_LT(residual_ratio(1e-100 * a, system.read("x"), b, {}), 30);
  EXPECT_EQ(system.inertia(), (Counts{4, 3, 0}));
}

TEST(LdltOnRanks, ARerunCountsTheFinishedPanelsToo) {
  const Counts signs{6, 8, 0};
  const Indefinite system(congruent_to(signs, {}), {}, 3);
  Index resumed = 0;
  for (Index point = 0; resumed == 0 && point < 1000; point += 9) {
    {
      std::optional<InjectedFault> fault;
      if (world().is_root()) fault.emplace(point);
      error_of([&] { world().together([&] { system.run(on_disk); }); });
    }
    resumed = world().all_reduce_value(system.run(on_disk).record.resumed_chunks, Reduction::sum);
    EXPECT_EQ(system.inertia(), signs) << point;
  }
  EXPECT_GT(resumed, 0);
}

TEST(LdltOnRanks, BadScalingIsUndoneWithoutADiagonal) {
  constexpr Index n = 16;
  Dense even = random_matrix(n, n, false);
  even = even - -1.0 * adjoint(even);
  Dense scales(n, n);
  for (Index i = 0; i < n; ++i) {
    even(i, i) = 0;
    scales(i, i) = std::ldexp(1.0, 25 * static_cast<int>(i) - 200);
  }
  const Dense b = random_matrix(n, 1, false);
  const Inversion exact = invert(even);
  const Indefinite system(scales * even * scales, scales * b, 4);
  system.run();
  EXPECT_LT(distance(scales * system.read("x"), exact.inverse * b), 1e-11);
  EXPECT_NEAR(system.scalar("logdet").real(), exact.logdet + 2 * invert(scales).logdet, 1e-9);
}

TEST(LdltOnRanks, PerturbedPivotsGiveNoDeterminant) {
  const Dense a = constraints_first(6, 17);
  const Dense b = random_matrix(a.rows, 1, false);
  const Indefinite system(a, b, 4);
  EXPECT_TRUE(contains(system.warnings(on_disk), "perturbed"));
  EXPECT_LT(residual_ratio(a, system.read("x"), b, {}), 30);
  EXPECT_TRUE(std::isnan(system.scalar("logdet").real()));
  EXPECT_EQ(system.inertia(), (Counts{17, 6, 0}));
}

TEST(LdltOnRanks, NorDoesRuinousGrowth) {
  const Dense a = constraints_first(4, 13) - 1e-12 * identity(17);
  const Dense b = random_matrix(a.rows, 1, false);
  const Indefinite system(a, b, 4);
  EXPECT_TRUE(contains(system.warnings(), "`logdet` and `sign` are NaN"));
  EXPECT_LT(residual_ratio(a, system.read("x"), b, {}), 30);
  EXPECT_TRUE(std::isnan(system.scalar("logdet").real()));
  EXPECT_EQ(system.inertia(), (Counts{13, 4, 0}));
}

TEST(LdltOnRanks, ASmallMatrixIsPivotedAsOneBlock) {
  const Dense a = constraints_first(33, 37);
  Indefinite system(a, {}, 1);
  system.spec.block_size.reset();
  EXPECT_EQ(system.warnings(), "");
  EXPECT_NEAR(system.scalar("logdet").real(), invert(a).logdet, 1e-10);
  EXPECT_EQ(system.inertia(), (Counts{37, 33, 0}));
}

TEST(LdltOnRanks, ZeroEigenvaluesAreCounted) {
  const Counts signs{9, 7, 3};
  const Indefinite rounded_off(congruent_to(signs, {}), {}, 4);
  EXPECT_TRUE(contains(rounded_off.warnings(), "singular"));
  EXPECT_EQ(rounded_off.inertia(), signs);

  Dense exact = -1.0 * identity(6);
  exact(0, 0) = 0;
  exact(4, 4) = exact(5, 4) = exact(5, 5) = 2;
  const Indefinite alone(exact, {}, 2);
  EXPECT_TRUE(contains(alone.warnings(), "singular"));
  EXPECT_EQ(alone.inertia(), (Counts{1, 3, 2}));

  exact(0, 0) = 1;
  EXPECT_TRUE(contains(Indefinite(exact, random_matrix(6, 1, false), 2).error(), "is singular"));
}

TEST(Ldlt, AComplexMatrixMustNameItsSymmetry) {
  Indefinite system(identity(3), {}, 3, {true});
  system.spec.symmetry.reset();
  EXPECT_TRUE(contains(system.error(), "`method: ldlt` needs `symmetry: symmetric` or"));
}

}  // namespace
}  // namespace ladle::solvers::test
