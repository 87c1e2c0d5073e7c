// Every kernel, on the device under test and on the oracle.

#include "solvers/kernels/kernels.hpp"

#include "tests/solvers/operands.hpp"

namespace ladle::solvers::test {
namespace {

template <Scalar T>
class SolverKernels : public testing::Test {
 protected:
  static Dense random(Index m, Index n, std::uint64_t seed = 1) {
    return random_matrix(m, n, is_complex<T>, seed);
  }
  static Index leaf_width(Index rows) { return make_kernels<T>(device(), {})->leaf_width(rows); }

  static std::vector<Dense> compare(const std::vector<Dense>& operands, const Call<T>& call) {
    std::vector<Dense> got = run_on<T>(device(), operands, call);
    const std::vector<Dense> want = run_on<T>(oracle_device(), operands, call);
    for (std::size_t i = 0; i < got.size(); ++i) {
      EXPECT_LE(one_norm(got[i] - want[i]), 500 * epsilon<T> * one_norm(want[i]))
          << "operand " << i << " of " << operands[0].rows << " rows";
    }
    return got;
  }

  // What lies outside `part` is NaN, so it must not be read.
  static void check_solve(Index n, Part part, Op op) {
    Dense triangle = 2.0 * identity(n) - 0.02 * random(n, n);
    Dense stored = triangle;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) {
        if (part == Part::upper ? j >= i : j < i || (j == i && part == Part::lower)) continue;
        triangle(i, j) = i == j ? 1 : 0;
        stored(i, j) = NAN;
      }
    }
    if (op == Op::adjoint) triangle = adjoint(triangle);
    const Dense b = random(n, 35);
    const Dense few = random(n, 3);
    const auto x = run_on<T>(device(), {stored, b, adjoint(b), few},
                             [&](auto& kernels, auto& m, auto& stream) {
                               kernels.solve(Side::left, part, op, m[0], m[1], stream);
                               kernels.solve(Side::right, part, op, m[0], m[2], stream);
                               kernels.solve(Side::left, part, op, m[0], m[3], stream);
                             });
    EXPECT_LT(distance(triangle * x[3], few), 100 * epsilon<T>) << n;
    EXPECT_LT(distance(triangle * x[1], b), 100 * epsilon<T>) << n;
    EXPECT_LT(distance(x[2] * triangle, adjoint(b)), 100 * epsilon<T>) << n;
  }

  static void check_lu(Index rows) {
    const Index width = std::min(rows, leaf_width(rows));
    Dense a = random(rows, width);
    // Clear winners, so that rounding cannot pick other pivots, and one column with none.
    for (Index j = 0; j < width; ++j) a((j * 7919 + rows / 2) % rows, j) = 40 + 3 * j;
    for (Index i = 0; i < rows && width > 3; ++i) a(i, width - 1) = 0;
    compare({a, Dense(1, width)},
            [](auto& kernels, auto& m, auto& stream) { kernels.factor_lu(m[0], m[1], stream); });
  }

  static void check_qr(Index rows) {
    const Index width = std::min(rows, leaf_width(rows));
    Dense a = random(rows, width);
    for (Index i = 1; i < rows; ++i) a(i, 0) = 0;
    const auto parts = compare(
        {a, Dense(width, width), Dense(width, width)},
        [](auto& kernels, auto& m, auto& stream) { kernels.factor_qr(m[0], m[1], m[2], stream); });
    Dense r(rows, width);
    std::copy(parts[1].values.begin(), parts[1].values.end(), r.values.begin());
    if (rows > 5000) return;
    EXPECT_LT(distance(a - parts[0] * (invert(parts[2]).inverse * (adjoint(parts[0]) * a)), r),
              1000 * epsilon<T>);
  }
};

using Scalars = testing::Types<float, double, std::complex<float>, std::complex<double>>;
TYPED_TEST_SUITE(SolverKernels, Scalars);

TYPED_TEST(SolverKernels, ProductsOfFewColumnsAndOfMore) {
  for (const Index columns : {Index{1}, few_columns, few_columns + 1}) {
    const Index depth = columns == 1 ? 261 : 21;  // a GPU has its own kernel for the first
    const Dense a = this->random(333, depth, 1);
    const Dense b = this->random(333, columns, 2);
    const Dense c = this->random(depth, columns, 3);
    Dense unwritten(333, columns);
    std::fill(unwritten.values.begin(), unwritten.values.end(), NAN);
    const auto got = this->compare({a, b, c, unwritten}, [](auto& kernels, auto& m, auto& stream) {
      kernels.multiply(2, Op::plain, m[0], Op::plain, m[2], 0, m[3], stream);
      kernels.subtract_product(m[2], Op::adjoint, m[0], m[1], stream);
    });
    EXPECT_LT(distance(got[2], c - adjoint(a) * b), 100 * epsilon<TypeParam>);
    EXPECT_LT(distance(got[3], 2.0 * (a * c)), 100 * epsilon<TypeParam>);
  }
}

TYPED_TEST(SolverKernels, GramsCoverTheLowerTriangleOnce) {
  for (const Index n : {37, device().backend() == Backend::cuda ? 2200 : 300}) {
    const Dense a = this->random(n, 2);
    const Dense c = run_on<TypeParam>(
        device(), {Dense(n, n), a},
        [](auto& kernels, auto& m, auto& stream) { kernels.subtract_gram(m[0], m[1], stream); })[0];
    const Dense gram = a * adjoint(a);
    double worst = 0;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) worst = std::max(worst, std::abs(c(i, j) + gram(i, j)));
    }
    EXPECT_LT(worst, 50 * epsilon<TypeParam> * one_norm(adjoint(a)));
  }
}

TYPED_TEST(SolverKernels, EveryTriangularSolve) {
  for (const Index n : {1, 40, 299}) {
    for (const Part part : {Part::lower, Part::unit_lower, Part::upper}) {
      this->check_solve(n, part, Op::plain);
      this->check_solve(n, part, Op::adjoint);
    }
  }
}

TYPED_TEST(SolverKernels, Clearing) {
  const auto got = this->compare({this->random(300, 9), this->random(5, 5)},
                                 [](auto& kernels, auto& m, auto& stream) {
                                   kernels.zero_below_diagonal(m[0], stream);
                                   kernels.zero(m[1].top(4), stream);
                                 });
  EXPECT_TRUE(got[0](299, 8) == 0.0 && got[0](8, 8) != 0.0 && got[1](3, 4) == 0.0 &&
              got[1](4, 4) != 0.0);
}

TYPED_TEST(SolverKernels, RowSwaps) {
  const auto check = [&](Index count, const auto& distance_of) {
    const Dense a = rounded(this->random(count + 2100, 21), {is_complex<TypeParam>, true});
    Dense pivots(1, count);
    Dense want = a;
    for (Index j = 0; j < count; ++j) {
      const Index distance = distance_of(j, a.rows - j);
      pivots(0, j) = static_cast<double>(distance);
      for (Index c = 0; c < a.columns; ++c) std::swap(want(j, c), want(j + distance, c));
    }
    const auto got = this->compare({a, want, pivots}, [](auto& kernels, auto& m, auto& stream) {
      kernels.swap_rows(m[0], m[2], Op::plain, stream);
      kernels.swap_rows(m[1], m[2], Op::adjoint, stream);
    });
    EXPECT_EQ(got[0].values, want.values);
    EXPECT_EQ(got[1].values, a.values);
  };
  for (const Index count : {1, 33, 1100}) {
    check(count, [](Index j, Index left) { return (j * j + 5) % left; });
    check(count, [](Index j, Index) { return j * j % 7; });  // chains, and rows that stay
    check(count, [](Index j, Index left) { return left - 1 - j % 3 * 1024; });  // few partners
  }
}

TYPED_TEST(SolverKernels, LuLeaves) {
  for (const Index rows : {1, 5, 32, 300, 2500}) this->check_lu(rows);
}

TYPED_TEST(SolverKernels, QrLeaves) {
  for (const Index rows : {1, 5, 40, 300, 2500}) this->check_qr(rows);
}

TYPED_TEST(SolverKernels, TallLeaves) {
  if (device().backend() == Backend::cpu) GTEST_SKIP() << "only a GPU treats them differently";
  for (const Index rows : {70'001, 1'000'003}) {
    this->check_lu(rows);
    this->check_qr(rows);
  }
}

TYPED_TEST(SolverKernels, GatherAndScatterRows) {
  const std::vector<Index> rows{8, 0, 5};
  const Block<Space::host> on_host = allocate_host(3 * size_of<Index>);
  const Block<Space::device> on_device = device().allocate(3 * size_of<Index>);
  const Pin pin = device().pin(on_host.span);
  std::ranges::copy(rows, on_host.span.template as<Index>().begin());
  const auto got = run_on<TypeParam>(
      device(), {this->random(9, 300), Dense(3, 300), Dense(9, 300)},
      [&](auto& kernels, auto& m, Stream& stream) {
        stream.copy(on_device.span, on_host.span);
        kernels.gather_rows(m[1], m[0], on_device.span.template as<Index>(), stream);
        kernels.scatter_rows(m[2], m[1], on_device.span.template as<Index>(), stream);
      });
  Dense picks(3, 9);
  for (Index i = 0; i < 3; ++i) picks(i, rows[i]) = 1;
  EXPECT_EQ(got[1].values, (picks * got[0]).values);
  EXPECT_EQ(got[2].values, (adjoint(picks) * got[1]).values);
}

TYPED_TEST(SolverKernels, CholeskyLeaves) {
  const Call<TypeParam> factor = [](auto& kernels, auto& m, auto& stream) {
    kernels.factor_cholesky(m[0], stream);
  };
  const Index largest = make_kernels<TypeParam>(device(), {})->small_triangle();
  for (const Index n : {Index{1}, Index{7}, Index{33}, largest - 5, largest}) {
    this->compare({with_condition(n, n, is_complex<TypeParam>, 10, true)}, factor);
  }
  Dense indefinite = identity(9);
  indefinite(4, 4) = -1;
  const Dense l = run_on<TypeParam>(device(), {indefinite}, factor)[0];
  EXPECT_TRUE(l(3, 3) == 1.0 && l(4, 4) == 0.0);
}

TEST(NormKernels, MeasureRowsAndColumns) {
  Dense a = random_matrix(700, 11, false);
  a(600, 3) = NAN;
  a(2, 9) = -7;
  const auto got = run_on<double>(device(), {a, Dense(700, statistics), Dense(11, statistics)},
                                  [](auto& kernels, auto& m, auto& stream) {
                                    kernels.measure(m[0].left(5), m[1], m[2].top(5), stream);
                                    kernels.measure(m[0].right_of(5), m[1], m[2].below(5), stream);
                                  });
  double row_sum = 0;
  for (Index j = 0; j < 11; ++j) row_sum += std::abs(a(699, j));
  EXPECT_NEAR(got[1](699, sum_of_magnitudes).real(), row_sum, 1e-13);
  EXPECT_NEAR(got[2](9, sum_of_squares).real(), (adjoint(a) * a)(9, 9).real(), 1e-10);
  EXPECT_EQ(got[1](2, largest_magnitude), 7.0);
  EXPECT_EQ(got[1](600, largest_magnitude), HUGE_VAL);
  EXPECT_EQ(got[2](3, largest_magnitude), HUGE_VAL);
}

}  // namespace
}  // namespace ladle::solvers::test
