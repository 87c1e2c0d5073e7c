// Results that a small backward error does not vouch for.

#include "tests/solvers/harness.hpp"

namespace ladle::solvers::test {
namespace {

constexpr Place roomy_tall_places[] = {streamed_rows, {}};

// The job's error, or else its warnings.
std::string said(const System& system, const Place& place = {}) {
  try {
    return joined(system.run(place).record.warnings);
  } catch (const Error& error) {
    return error.what();
  }
}

Dense diagonal(const std::vector<double>& entries) {
  Dense a(std::ssize(entries), std::ssize(entries));
  for (Index i = 0; i < a.rows; ++i) a(i, i) = entries[i];
  return a;
}

Dense vector(const std::vector<double>& entries) {
  Dense b(std::ssize(entries), 1);
  b.values.assign(entries.begin(), entries.end());
  return b;
}

// Stores doubles, and works in `type`.
void narrow_to(System& system, ScalarType type) {
  if (type.single) system.spec.precision = Precision::single_precision;
}

// Noise, and a constant beside two dummies, each on a scale of its own.
Dense dummies(Index m, bool complex) {
  Dense a = random_matrix(m, 4, complex);
  for (Index i = 0; i < m; ++i) {
    const bool treated = a(i, 1).real() > 0.3;
    a(i, 1) = 0.1;
    a(i, 2) = treated ? 70 : 0;
    a(i, 3) = treated ? 0 : 1;
  }
  return a;
}

TEST(DoubtsOnRanks, DependentColumnsAndRows) {
  for (const ScalarType type : all_types) {
    for (const Index m : {12, type.complex ? 500 : 30'000}) {
      SCOPED_TRACE(fmt::format("{}, m {}", element_type(type).name(), m));
      const Dense a = dummies(m, type.complex);
      const System tall(a, random_matrix(m, 1, false, 2), type);
      for (const Place& place : roomy_tall_places)
        EXPECT_TRUE(contains(said(tall, place), "full rank"));
      EXPECT_TRUE(contains(said(System(adjoint(a), {}, type)), "full rank"));
    }
  }
}

TEST(DoubtsOnRanks, DependentColumnsAreNamedAndRemembered) {
  System system(dummies(900, false), random_matrix(900, 1, false, 2));
  EXPECT_TRUE(contains(said(system, {"rows streamed", 1}), "columns 2, 3 and 4"));
  system.spec.want.factors = true;
  EXPECT_TRUE(contains(said(system, on_disk), "columns 2, 3 and 4"));
  const Source factors{system.spec.output.file};
  system.spec = {.factors = factors, .output = {system.folder / "again.h5"}};
  EXPECT_TRUE(contains(said(system), "lacks full rank"));
}

// At this many rows, only a look at the input tells its smallest singular value from rounding.
TEST(DoubtsOnRanks, NearlyDependentColumnsAreSolved) {
  constexpr Index m = 10'000;
  Dense a = random_matrix(m, 3, false);
  for (Index i = 0; i < m; ++i) a(i, 2) = a(i, 1) + 2e-5 * a(i, 2);
  const Dense x = vector({1, 2, 3});
  const System system(a, rounded(a, real_single) * x, real_single);
  for (const Place& place : roomy_tall_places) {
    EXPECT_EQ(said(system, place), "");
    EXPECT_LT(distance(system.read("x"), x), 0.05);
  }
}

TEST(DoubtsOnRanks, AHeavyRow) {
  for (const Index row : {0, 59}) {
    for (const bool one_entry : {false, true}) {
      Dense a = random_matrix(60, 4, false);
      for (Index j = 0; j < 4; ++j) a(row, j) *= one_entry && j != 1 ? 0 : 1e12;
      const System system(a, a * vector({1, 2, 3, 4}));
      for (const Place& place : roomy_tall_places)
        EXPECT_TRUE(contains(said(system, place), "outweigh"));
    }
  }
  Dense mild = random_matrix(60, 4, false);
  for (Index j = 0; j < 4; ++j) mild(30, j) *= 1e4;
  const System system(mild, mild * vector({1, 2, 3, 4}));
  EXPECT_EQ(said(system, streamed_rows), "");
  EXPECT_LT(distance(system.read("x"), vector({1, 2, 3, 4})), 1e-10);
}

TEST(DoubtsOnRanks, SolutionsOutOfRange) {
  struct Case {
    double a, b;
    ScalarType type;
    const char* word;
  };
  Dense tall(4, 2);
  tall.values = {2, 1, 1, 3, 0, 1, 1, 0};
  for (const Case& with :
       {Case{1e200, 1e-200, {}, "underflow"}, Case{1e60, 1e-260, {}, "underflow"},
        Case{1e20, 1e-290, {}, "underflow"}, Case{1, 1e-50, real_single, "underflow"},
        Case{1e-30, 1e-43, real_single, "underflow"}, Case{1e-50, 1, real_single, "underflow"},
        Case{1e-42, 1e-30, real_single, "underflow"}, Case{1e-200, 1e200, {}, "overflow"},
        Case{1e-20, 1e300, {}, "overflow"}, Case{1, 1e50, real_single, "overflow"}}) {
    for (const Dense& a : {adjoint(tall) * tall, tall, adjoint(tall)}) {
      SCOPED_TRACE(fmt::format("{} {} ({}, {})", with.a, with.b, a.rows, a.columns));
      System system(with.a * a, with.b * random_matrix(a.rows, 1, false));
      narrow_to(system, with.type);
      EXPECT_TRUE(contains(said(system), with.word));
      if (a.rows > a.columns) {
        EXPECT_TRUE(contains(said(system, streamed_rows), with.word));
      }
    }
  }
}

TEST(DoubtsOnRanks, OtherResultsOutOfRange) {
  EXPECT_TRUE(contains(said(System(diagonal({1e200, 1}), vector({1e-200, 1}))), "underflow"));
  for (const double b : {1e-200, 1e200}) {
    System system(identity(2), vector({b, b}));
    system.spec.want.quadratic_form = true;
    EXPECT_TRUE(contains(said(system), b < 1 ? "`quadratic_form` underflows" : "overflows"));
  }
  System huge(diagonal({1.7e308, 1e308}), {});
  huge.spec.want.inverse = true;
  EXPECT_TRUE(contains(said(huge), "`inverse` underflow"));
  System tall(1e200 * random_matrix(9, 2, false), {});
  tall.spec.want.inverse_diagonal = true;
  EXPECT_TRUE(contains(said(tall, streamed_rows), "`inverse_diagonal` underflows"));
}

TEST(DoubtsOnRanks, HarmlessUnderflowGetsNoWarning) {
  Dense a = identity(3);
  a(0, 2) = 1e-60;
  Dense b(3, 2);  // its second column is zero
  b(0, 0) = 1;
  b(1, 0) = 1e-60;
  System system(a, b);
  narrow_to(system, real_single);
  EXPECT_EQ(said(system), "");
}

TEST(DoubtsOnRanks, TheEmptyTriangle) {
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    Dense a = identity(40);
    System truly_diagonal(a, {}, {}, layout);
    a(39, 2) = 0.5;
    System system(a, {}, {}, layout);
    system.spec.triangle = truly_diagonal.spec.triangle = Triangle::upper;
    EXPECT_TRUE(contains(said(system, on_disk), "Use `triangle: lower`"));
    EXPECT_EQ(said(truly_diagonal), "");
    system.spec.triangle = Triangle::lower;
    EXPECT_EQ(said(system), "");
  }
}

TEST(DoubtsOnRanks, AShiftThatRoundingRemoves) {
  Dense ones(2, 2);
  ones.values = {1, 1, 1, 1};
  System system(ones, {}, real_single);
  system.spec.method = Method::cholesky;
  system.spec.shift = 1e-8;
  EXPECT_TRUE(contains(said(system), "Rounding removes the `shift` of 1e-08"));
  system.spec.shift = -0.5;
  EXPECT_TRUE(contains(said(system), "a larger `shift`"));
  system.spec.shift = 1e-3;
  EXPECT_EQ(said(system), "");
  system.spec.a = system.store("definite", identity(2), real_single);
  system.spec.shift = 1e-8;
  EXPECT_TRUE(contains(said(system), "too small for single precision"));
}

TEST(DoubtsOnRanks, TheReportGetsTheFigures) {
  const auto figures_of = [](const System& system, const Place& place) {
    Figures figures = system.run(place).record.figures;
    for (auto* figure : {&figures.rcond, &figures.logdet}) {
      *figure = world().broadcast_value(*figure, 0);
    }
    figures.equilibrated = world().broadcast_value(figures.equilibrated, 0);
    EXPECT_EQ(figures.rcond, system.scalar("rcond").real());
    return figures;
  };
  const Figures graded = figures_of(System(diagonal({1e30, 2}), {}), on_disk);
  EXPECT_NEAR(graded.logdet.value_or(0), std::log(2e30), 1e-12);
  EXPECT_EQ(graded.equilibrated, true);
  const Figures tall = figures_of(System(random_matrix(9, 2, false), {}), streamed_rows);
  EXPECT_FALSE(tall.logdet);
  EXPECT_EQ(tall.equilibrated, false);
}

}  // namespace
}  // namespace ladle::solvers::test
