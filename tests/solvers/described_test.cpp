// Described matrices, in products and in solves, against matrices that are written out.

#include "solvers/checks/injection.hpp"
#include "tests/solvers/known.hpp"

namespace ladle::solvers::test {
namespace {

using DescribedOnRanks = WithKnownMatrices;

TEST_F(DescribedOnRanks, EveryKernelIsTiledAndFused) {
  const Known from = points(37, 2);
  const Known to = points(21, 2);
  const Known vectors = array(21, 2);
  const Known all = array(identity(21));
  for (int radial = 0; radial < 8; ++radial) {
    const Known k = kernel(static_cast<Radial>(radial), from, to);
    EXPECT_EQ(expect_product(k, vectors, 0).name, "fused");
    EXPECT_EQ(expect_product(k, all, 0).name, "tiles");
  }
}

TEST_F(DescribedOnRanks, ProductsOfNestedDescriptions) {
  for (int round = 0; round < 12; ++round) {
    SCOPED_TRACE(round);
    const Index m = 1 + below(40);
    const Index k = round % 4 == 0 ? m : 1 + below(40);
    const Known a = any(m, k, round % 3 == 0);
    const Known b = any(k, round % 2 == 0 ? 1 + below(6) : 15 + below(20), round % 5 == 0, 1);
    expect_product(a, b, round % 3, round % 4 == 3);
  }
}

TEST_F(DescribedOnRanks, AProductWithTheTransposeIsHalvedAndExactlySymmetric) {
  for (const bool conjugate : {false, true}) {
    const Known a = any(27, 40, true, 1);
    const Known b = reflected(a, true, conjugate, 0.1);
    for (const double room : {0.0, 1.0}) {
      EXPECT_TRUE(contains(expect_product(a, b, room).detail, "half"));
      const Known c{{}, system_.read("c")};
      EXPECT_EQ(c.values.values, reflected(c, true, conjugate).values.values);
    }
  }
}

TEST_F(DescribedOnRanks, PointsThatDoNotFitPassThroughWindows) {
  const Known from = points(70, 40);
  const Known to = points(45, 40);
  const Known k = kernel(Radial::multiquadric, from, to);
  for (const Index columns : {1, 15}) {
    EXPECT_LT(expect_product(k, array(45, columns), 1).memory.device, (70 + 45) * 40 * 8);
  }
}

TEST_F(DescribedOnRanks, AWrongProductFailsItsCheck) {
  const Known a = array(20, 30);
  const Known b = array(30, 5);
  const InjectedError injected(InjectedError::solution, {0, 1e-10});
  EXPECT_TRUE(contains(error_of([&] { run_product(a, b, 0); }), "fails its check"));
}

TEST_F(DescribedOnRanks, SolvesWithShiftsScalesAndTriangles) {
  constexpr Index n = 23;
  for (int round = 0; round < 8; ++round) {
    SCOPED_TRACE(round);
    const bool complex = round % 2 == 1;
    const double size = round % 4 < 2 ? 1 : 1e200;  // which is equilibrated
    Known a = reflected(any(n, n, complex), false, false, size);
    const Known b = any(n, 3, false, 1);
    Spec& spec = system_.spec = {
        .a = a.description, .b = b.description, .block_size = 4, .output = system_.spec.output};
    if (round >= 4) {
      spec.triangle = round % 3 == 0 ? Triangle::lower : Triangle::upper;
      spec.symmetry = Symmetry::hermitian;
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j < n; ++j) {
          if (spec.triangle == Triangle::lower ? i < j : i > j)
            a.values(i, j) = std::conj(a.values(j, i));
        }
        a.values(i, i) = a.values(i, i).real();
      }
    }
    const Known each = array(9 * size * random_matrix(n, 1, complex, round + 1), complex);
    spec.shift = round % 3 == 0 ? Shift(size, 2 * size) : Shift(each.description.source);
    for (Index i = 0; i < n; ++i)
      a.values(i, i) += spec.shift->each ? each.values(i, 0) : spec.shift->number;
    system_.grid = split_grids().front();
    system_.run(round % 3 == 1 ? on_disk : Place{});
    EXPECT_LT(residual_ratio(a.values, system_.read("x"), b.values, {}), 30);
  }
}

TEST_F(DescribedOnRanks, ASymmetricDescriptionTakesHalfTheMemory) {
  const Known sites = points(30, 2);
  const Known tail = array(30, 3);
  const Known b = array(30, 1);
  Spec& spec = system_.spec;
  const Known prior = kernel(Radial::matern52, sites, sites);
  spec = {.a = prior.description,
          .b = b.description,
          .shift = 0.1,
          .block_size = 4,
          .output = spec.output};
  EXPECT_TRUE(contains(system_.run().strategy.detail, "lower half"));
  EXPECT_LT(residual_ratio(prior.values - -0.1 * identity(30), system_.read("x"), b.values, {}),
            30);

  // Cholesky is not tried on a saddle point, and the zeros below b are as many as it takes.
  const Known saddle =
      bordered(kernel(Radial::cubic, sites, sites), tail, reflected(tail, true, false));
  Description padded = bordered(b, b, b).description;
  padded.blocks = {{b.description}, {padded.blocks[1][1]}};
  spec = {.a = saddle.description, .b = padded, .output = spec.output};
  EXPECT_FALSE(contains(joined(system_.run().record.warnings), "cholesky"));
  Dense rhs = b.values;
  rhs.values.resize(rhs.rows = 33);
  EXPECT_LT(residual_ratio(saddle.values, system_.read("x"), rhs, {}), 30);
}

TEST_F(DescribedOnRanks, ErrorsNameTheSourceAndTheCause) {
  const auto refusal = [&](const Known& a, const Known& b) {
    return error_of([&] { run_product(a, b, 0); });
  };
  Dense holed = random_matrix(5, 2, false);
  holed(3, 1) = NAN;
  const Known bad = array(holed);
  const std::string hole =
      fmt::format("{}.h5:/data holds NaN or a missing value at row 4, column 2", files_);
  const Known good = array(5, 2);
  const Known wide = array(2, 5);
  EXPECT_TRUE(contains(refusal(kernel(Radial::linear, good, bad), good), hole));
  EXPECT_TRUE(contains(refusal(bad, wide), hole));
  EXPECT_TRUE(contains(refusal(wide, bad), hole));
  EXPECT_TRUE(contains(refusal(good, good), "`transpose: true`"));
  Known both = sum_of(good, good);
  both.description.terms[1] = wide.description;
  EXPECT_TRUE(contains(refusal(both, good), "has (5, 2), and"));
  both = bordered(good, good, good);
  both.description.blocks[0][1] = wide.description;
  EXPECT_TRUE(contains(refusal(both, good), "in row 1 of `blocks`"));
  const Known huge = reflected(good, false, false, 1e200);
  EXPECT_TRUE(contains(refusal(huge, reflected(huge, true, false)), "`c` overflows"));
}

}  // namespace
}  // namespace ladle::solvers::test
