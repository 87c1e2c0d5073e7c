#include <fstream>

#include "tests/solvers/harness.hpp"
#include "tests/support/datasets.hpp"

namespace ladle::solvers::test {
namespace {

// Saves the system's factors, and turns it into a job that uses them.
void save_and_reuse(System& system, const Place& place = {}) {
  Spec& spec = system.spec;
  spec.want.factors = true;
  spec.output = {system.folder / "factors.h5", "/deep"};
  system.run(place);
  spec = {.a = spec.a,
          .b = spec.b,
          .factors = Source{spec.output.file},
          .output = {system.folder / "out.h5"}};
}

TEST(SavedFactorsOnRanks, ServeOtherBudgetsWithAndWithoutTheMatrix) {
  for (const Method method : all_methods) {
    const Dense a = 1e-200 * with_condition(29, 29, false, 100, method == Method::cholesky);
    const Dense b = random_matrix(29, 3, true);
    System system(a, {});
    system.spec.method = method;
    system.spec.block_size = 6;
    save_and_reuse(system, method == Method::lu ? Place{} : on_disk);
    system.spec.b = system.store("b", b, {true});
    system.run(on_disk);
    EXPECT_LT(residual_ratio(a, system.read("x"), b, {}), 30);
    EXPECT_LT(one_norm(system.read("backward_error")), 1e-14);

    system.spec.a.reset();
    EXPECT_TRUE(contains(joined(system.run().record.warnings), "not checked"));
    EXPECT_LT(residual_ratio(a, system.read("x"), b, {}), 30);
    EXPECT_TRUE(std::isnan(system.scalar("backward_error").real()));
    EXPECT_NEAR(system.scalar("logdet").real(), invert(a).logdet, 1e-9);
  }
}

TEST(SavedFactorsOnRanks, OfRectangularMatrices) {
  const Dense tall = random_matrix(30, 8, true);
  const Dense pseudo_inverse = invert(adjoint(tall) * tall).inverse * adjoint(tall);
  for (const bool wide : {false, true}) {
    const Dense b = random_matrix(wide ? 8 : 30, 2, true, 2);
    System system(wide ? adjoint(tall) : tall, b, {true});
    system.spec.block_size = 3;
    save_and_reuse(system);
    system.run(on_disk);
    EXPECT_LT(distance(system.read("x"), (wide ? adjoint(pseudo_inverse) : pseudo_inverse) * b),
              1e-13);
  }
}

TEST(SavedFactors, KeepTheirSettingsAndRefuseOthers) {
  const Dense a = with_condition(8, 8, false, 10, true);
  const Dense b = random_matrix(8, 1, false);
  System system(a, b);
  system.spec.shift = 2;
  system.spec.triangle = Triangle::lower;
  save_and_reuse(system);
  system.run();
  EXPECT_LT(residual_ratio(a - -2.0 * identity(8), system.read("x"), b, {}), 30);

  const Spec sound = system.spec;
  const auto refusal = [&](auto change) {
    system.spec = sound;
    change(system.spec);
    return system.error();
  };
  EXPECT_TRUE(contains(refusal([](Spec& s) { s.shift = 0; }), "`shift` contradicts"));
  EXPECT_TRUE(
      contains(refusal([](Spec& s) { s.triangle = Triangle::upper; }), "`triangle` contradicts"));
  EXPECT_TRUE(contains(refusal([](Spec& s) { s.precision = Precision::single_precision; }),
                       "`precision` contradicts"));
  EXPECT_TRUE(
      contains(refusal([](Spec& s) { s.factors = Source{s.a->source.file}; }), "holds no factors"));
  EXPECT_TRUE(
      contains(refusal([&](Spec& s) { s.a = system.store("other", 9.0 * identity(8), {}); }),
               "those of this matrix"));
}

TEST(SavedFactors, DamageIsNoticed) {
  System system(random_matrix(12, 12, false), random_matrix(12, 1, false));
  save_and_reuse(system);
  const Path path = system.spec.factors->file;
  const std::vector<std::byte> panels = read_bytes(path, "/deep/factors/panels");
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const std::string contents(std::istreambuf_iterator<char>(file), {});
  const std::size_t start =
      contents.find(std::string_view{reinterpret_cast<const char*>(panels.data()), panels.size()});
  file.seekp(static_cast<std::streamoff>(start + 80))
      .put(static_cast<char>(contents[start + 80] ^ 1))
      .flush();
  system.spec.a.reset();
  EXPECT_TRUE(contains(system.error(), "checksum is wrong"));
}

// Files of format version 1, which every release must read. Each factors 1e-100 (I + H) for the
// 7 x 7 Hilbert matrix H, with (i - j) / 4 added to its entries but for Cholesky.
TEST(SavedFactorsOnRanks, FromTheFirstRelease) {
  for (const Method method : all_methods) {
    const Path file = Path(LADLE_FIXTURES) / fmt::format("{}_factors_v1.h5", name_of(method));
    if (!exists(file)) GTEST_SKIP() << "the source tree is not here";
    Dense a = identity(7);
    for (Index i = 0; i < 7; ++i) {
      for (Index j = 0; j < 7; ++j) {
        a(i, j) += 1 / static_cast<double>(1 + i + j) +
                   (method == Method::cholesky ? 0 : static_cast<double>(i - j) / 4);
      }
    }
    const Dense b = random_matrix(7, 1, false);
    System system(a, b);
    system.spec.a.reset();
    system.spec.factors = Source{file};
    system.run();
    EXPECT_LT(residual_ratio(1e-100 * a, system.read("x"), b, {}), 30);
  }
}

}  // namespace
}  // namespace ladle::solvers::test
