#include "tests/solvers/harness.hpp"

namespace ladle::solvers::test {
namespace {

constexpr Place tall_places[] = {
    streamed_rows, {"rows streamed", 1}, {"rows in core"}, {"rows in core", 1}, {}, on_disk};

TEST(RectangularOnRanks, LeastSquaresMatchTheNormalEquations) {
  for (const ScalarType type : all_types) {
    const Dense a = rounded(with_condition(67, 13, type.complex, 5, false), type);
    const Dense b = rounded(random_matrix(67, 5, type.complex), type);
    const Dense covariance = invert(adjoint(a) * a).inverse;
    const Dense x = covariance * (adjoint(a) * b);
    const Dense r = b - a * x;
    const double tolerance = 1000 * unit_roundoff(type);
    System system(a, b, type, type.single ? Layout::column_major : Layout::row_major);
    system.spec.block_size = 5;
    system.spec.want.inverse_diagonal = true;
    for (const Place& place : tall_places) {
      SCOPED_TRACE(element_type(type).name() + ", " + place.strategy);
      system.run(place);
      EXPECT_LT(distance(system.read("x"), x), tolerance);
      EXPECT_NEAR(system.read("residual_norm")(4, 0).real(),
                  std::sqrt((adjoint(r) * r)(4, 4).real()), tolerance);
      EXPECT_LT(std::abs(system.read("inverse_diagonal")(11, 0) / covariance(11, 11) - 1.0),
                tolerance);
      EXPECT_LT(system.read("backward_error")(4, 0).real(), 30 * unit_roundoff(type));
      EXPECT_NEAR(std::log10(system.scalar("rcond").real()), -1.2, 0.7);
    }
  }
}

TEST(RectangularOnRanks, WideSystemsGetTheShortestSolution) {
  for (const ScalarType type : all_types) {
    const Dense a = rounded(with_condition(11, 40, type.complex, 5, false), type);
    const Dense b = rounded(random_matrix(11, 2, type.complex), type);
    System system(a, b, type, type.single ? Layout::column_major : Layout::row_major);
    system.spec.block_size = 3;
    system.run(type.complex ? on_disk : Place{});
    EXPECT_LT(distance(system.read("x"), adjoint(a) * (invert(a * adjoint(a)).inverse * b)),
              1000 * unit_roundoff(type));
  }
}

TEST(RectangularOnRanks, ColumnsOfAnyScale) {
  const Dense even = random_matrix(50, 7, false);
  const Dense b = random_matrix(50, 1, false, 2);
  Dense scales(7, 7);
  for (Index j = 0; j < 7; ++j) scales(j, j) = std::ldexp(1.0, 300 * static_cast<int>(j) - 900);
  System system(even * scales, b);
  for (const Place& place : tall_places) {
    system.run(place);
    EXPECT_LT(distance(scales * system.read("x"),
                       invert(adjoint(even) * even).inverse * (adjoint(even) * b)),
              1e-13);
  }
}

TEST(RectangularOnRanks, FewerRowsThanRanks) {
  Dense a(2, 1);
  a.values = {3, 4};
  System system(a, 2.0 * a);
  system.run(streamed_rows);
  EXPECT_NEAR(system.scalar("x").real(), 2, 1e-15);
}

TEST(RectangularOnRanks, BadColumnsAreNamed) {
  Dense zero = random_matrix(40, 6, false);
  Dense holed = zero;
  for (Index i = 0; i < 40; ++i) zero(i, 3) = 0;
  holed(37, 2) = NAN;
  for (const Place& place : {streamed_rows, Place{"rows in core"}, on_disk}) {
    EXPECT_TRUE(contains(System(zero, {}).error(place), "singular: its column 4 is all zeros"));
    EXPECT_TRUE(
        contains(System(holed, {}).error(place), "NaN or a missing value at row 38, column 3"));
  }
}

}  // namespace
}  // namespace ladle::solvers::test
