// Split products, against plain loops in double precision.

#include "solvers/kernels/products.hpp"

#include "solvers/plan/speeds.hpp"
#include "tests/solvers/operands.hpp"

namespace ladle::solvers::test {
namespace {

// Entry (i, j) times 2^(down * i / rows + across * j / columns), rounded to single.
Dense graded_by(Dense a, int down, int across, int overall = 0) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.columns; ++j) {
      a(i, j) *= std::ldexp(1.0, overall + down * i / a.rows + across * j / a.columns);
    }
  }
  return rounded(a, {true, true});
}

Dense magnitudes_of(Dense a) {
  for (Number& value : a.values) value = std::abs(value);
  return a;
}

template <Scalar T>
class SplitProducts : public testing::Test {
 protected:
  // None is a multiple of the workspace's sides.
  static constexpr Index m = 77, n = 43, k = 19;
  static constexpr SplitShape shape{64, 32, 12, is_complex<T>};

  static Dense random(Index rows, Index columns, std::uint64_t seed) {
    return graded_by(random_matrix(rows, columns, is_complex<T>, seed), 0, 0);
  }

  // Returns what `call` leaves in the first operand.
  static Dense run(const std::vector<Dense>& operands,
                   const std::function<void(Products<T>&, const Operands<T>&)>& call,
                   const SplitShape& room = shape) {
    const Block<Space::device> block = device().allocate(
        footprint_of([&](Workspace& sizing) { SplitMemory(sizing, room); }).device);
    Workspace workspace{Arena(block.span), {}};
    const SplitMemory memory(workspace, room);
    return run_on<T>(device(), operands, [&](Kernels<T>& kernels, auto& views, Stream& stream) {
      Products<T> products(kernels, memory, stream);
      call(products, views);
      stream.synchronize();
    })[0];
  }

  static Dense subtract(const Dense& c, const Dense& a, const Dense& b, Op op_a = Op::plain,
                        Op op_b = Op::plain, const SplitShape& room = shape) {
    return run(
        {c, op_a == Op::plain ? a : adjoint(a), op_b == Op::plain ? b : adjoint(b)},
        [&](auto& products, auto& x) { products.multiply(-1, op_a, x[1], op_b, x[2], 1, x[0]); },
        room);
  }

  // Of any entry of C - A B, in units of its own terms' rounding. It skips those above `diagonal`.
  static double worst_error(const Dense& got, const Dense& c, const Dense& a, const Dense& b,
                            Index diagonal = n) {
    const Dense error = got - (c - a * b);
    const Dense terms = magnitudes_of(a) * magnitudes_of(b);
    double worst = 0;
    for (Index i = 0; i < c.rows; ++i) {
      for (Index j = 0; j < std::min(c.columns, i + diagonal + 1); ++j) {
        const double ratio =
            std::abs(error(i, j)) / (std::abs(c(i, j)) + terms(i, j).real() + 1e-36);
        worst = std::isnan(ratio) ? HUGE_VAL : std::max(worst, ratio);
      }
    }
    return worst / epsilon<float>;
  }
};

using SingleScalars = testing::Types<float, std::complex<float>>;
TYPED_TEST_SUITE(SplitProducts, SingleScalars);

TYPED_TEST(SplitProducts, KeepSinglesAccuracyInEveryOrientation) {
  const Dense a = this->random(this->m, this->k, 1), b = this->random(this->k, this->n, 2);
  const Dense c = this->random(this->m, this->n, 3);
  for (const Op op_a : {Op::plain, Op::adjoint}) {
    for (const Op op_b : {Op::plain, Op::adjoint}) {
      EXPECT_LT(this->worst_error(this->subtract(c, a, b, op_a, op_b), c, a, b), 6);
    }
  }
  // It was split: the kernels' own product rounds differently.
  EXPECT_GT(one_norm(this->subtract(c, a, b) - this->subtract(c, a, b, Op::plain, Op::plain, {})),
            0);
}

TYPED_TEST(SplitProducts, KeepItAtAnyScale) {
  struct Exponents {
    int rows, inner, columns, of_a, of_b, of_c;
  };
  for (const Exponents e : {Exponents{60, 0, -60, 0, 0, -70},
                            {0, 90, 0, 0, 0, 0},
                            {-40, 50, 30, 10, 0, -20},
                            {0, 0, 0, 115, -120, 0},
                            {0, 0, 0, -55, -55, -110},
                            {0, 0, 0, 58, 58, 100},
                            {-120, 0, -120, 0, 0, 30}}) {
    const Dense a = graded_by(this->random(this->m, this->k, 1), e.rows, e.inner, e.of_a);
    const Dense b = graded_by(this->random(this->k, this->n, 2), -e.inner, e.columns, e.of_b);
    const Dense c = graded_by(this->random(this->m, this->n, 3), 0, 0, e.of_c);
    EXPECT_LT(this->worst_error(this->subtract(c, a, b), c, a, b), 6) << e.rows << ' ' << e.of_a;
  }
}

TYPED_TEST(SplitProducts, ShowWhatIsNotFiniteAndNothingElse) {
  Dense a = this->random(this->m, this->k, 1), b = this->random(this->k, this->n, 2);
  for (Index i = 0; i < this->m; ++i) a(i, 7) = 0;
  for (Index j = 0; j < this->k; ++j) a(9, j) = 0;
  a(3, 2) = INFINITY;
  b(7, 5) = NAN;
  const Dense got = this->subtract(Dense(this->m, this->n), a, b);
  for (Index i = 0; i < this->m; ++i) {
    for (Index j = 0; j < this->n; ++j) {
      ASSERT_EQ(std::isfinite(std::abs(got(i, j))), i != 3 && j != 5) << i << ", " << j;
    }
  }
  EXPECT_EQ(got(9, 0), 0.0);
}

TYPED_TEST(SplitProducts, UpdateALowerPartFromHeldRows) {
  const Dense a = graded_by(this->random(this->m, 12, 1), -30, 0), b = this->random(this->n, 12, 2);
  const Dense c = graded_by(this->random(this->m, this->n, 3), -30, 0);
  for (const Index room : {this->m, Index{40}}) {  // the second cannot hold it
    const Dense got = this->run({c, a, b},
                                [](auto& products, auto& x) {
                                  products.hold(x[1]);
                                  products.subtract_lower(x[0].left(16), x[1], x[2].top(16));
                                  products.subtract_lower(x[0].right_of(16).below(16),
                                                          x[1].below(16), x[2].below(16));
                                },
                                {room, 24, 12, is_complex<TypeParam>});
    EXPECT_LT(this->worst_error(got, c, a, adjoint(b), 0), 6);
  }
}

// Without `a`, the second job cannot refine, and so shows the factors as they are.
TEST(SplitProductsOnRanks, GiveFactorsOfSinglesAccuracy) {
  constexpr Index n = 115;
  int turn = 0;
  for (const Method method : {Method::lu, Method::cholesky, Method::ldlt}) {
    for (const Place& place : {Place{}, Place{"panels on host", 4}}) {
      const ScalarType type{.complex = ++turn % 3 == 0, .single = true};
      SCOPED_TRACE(fmt::format("{} {}", name_of(method), place.strategy));
      const Dense a =
          graded_by(with_condition(n, n, type.complex, 10, method != Method::lu), 0, 0, 70);
      const Dense b = graded_by(random_matrix(n, 1, type.complex), 0, 0, 70);
      System system(a, b, type);
      system.spec.method = method;
      if (method == Method::ldlt) system.spec.symmetry = Symmetry::hermitian;
      system.spec.block_size = 8;
      system.spec.want.factors = true;
      if (turn % 2 == 1) system.grid = split_grids().back();
      const Bytes plain = system.run().peak.device;
      system.profile.rates = {{split_rate_name(type), 1e15}, {flop_rate_name(type), 1e6}};
      const JobRun run = system.run(place);
      EXPECT_EQ(joined(run.record.warnings), "");
      EXPECT_TRUE(place.room > 0 || device().backend() == Backend::cuda || run.peak.device > plain);

      System again(a, b, type);
      again.spec.a.reset();
      again.spec.factors = Source{.file = system.spec.output.file};
      again.run();
      EXPECT_LT(residual_ratio(a, again.read("x"), b, type), 30);
    }
  }
}

}  // namespace
}  // namespace ladle::solvers::test
