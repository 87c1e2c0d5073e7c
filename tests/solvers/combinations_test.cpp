// Random combinations of inputs, keys and strategies, against plain loops. A fault in the order of
// the device's work may show in one alone. LADLE_SEEDS=FIRST-END tries more of them.

#include <cstdlib>

#include "tests/solvers/known.hpp"

namespace ladle::solvers::test {
namespace {

Range seeds_to_try(Index count) {
  const char* const given = std::getenv("LADLE_SEEDS");
  if (given == nullptr) return {count * (world().size() - 1), count * world().size()};
  const std::string text = given;
  return {std::stol(text), std::stol(text.substr(text.find('-') + 1))};
}

// What the results should be, for the equations E x = b.
struct Answer {
  Answer(const Dense& e, const Dense& b, bool by_normal_equations, double ridge) {
    const bool wide = e.rows < e.columns;
    const Dense gram = wide ? e * adjoint(e) : adjoint(e) * e;
    const Dense square = by_normal_equations ? gram - -ridge * identity(gram.rows) : e;
    inversion = invert(square);
    const Dense& inverse = inversion.inverse;
    condition = one_norm(square) * one_norm(inverse);
    x = !by_normal_equations ? inverse * b
        : wide               ? adjoint(e) * (inverse * b)
                             : inverse * (adjoint(e) * b);
  }

  Inversion inversion;
  double condition;
  Dense x;
};

class CombinationsOnRanks : public WithKnownMatrices {
 protected:
  bool one_in(Index count) { return below(count) == 0; }
  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  void for_each_seed(Index count, const std::function<void()>& work) {
    const Range seeds = seeds_to_try(count);
    for (Index seed = seeds.begin; seed < seeds.end; ++seed) {
      SCOPED_TRACE(fmt::format("seed {}", seed));
      random_.seed(seed);
      holds_arrays_ = one_in(2);
      EXPECT_NO_THROW(work());
      expect_held_arrays_unchanged();
    }
  }

  Known operand(Index m, Index n, bool complex) {
    if (!one_in(3)) return any(m, n, complex, static_cast<int>(below(3)));
    if (!holds_arrays_ || !one_in(3)) return array(m, n, complex);
    const Dense values = rounded(random_matrix(m, n, complex, random_()), {complex, true});
    return {hold("single", values, {complex, true},
                 one_of<Layout>({Layout::row_major, Layout::column_major})),
            values};
  }

  // These two add a key to the job, and change `a` as that does.
  void take_triangle(Dense& a, bool hermitian) {
    Spec& spec = system_.spec;
    spec.triangle = one_of<Triangle>({Triangle::lower, Triangle::upper});
    spec.symmetry = hermitian ? Symmetry::hermitian : Symmetry::symmetric;
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = 0; j < a.rows; ++j) {
        if (spec.triangle == Triangle::lower ? i >= j : i <= j) continue;
        a(i, j) = hermitian ? std::conj(a(j, i)) : a(j, i);
      }
      if (hermitian) a(i, i) = a(i, i).real();
    }
  }
  void add_shift(Dense& a, bool complex) {
    const double size = 2 * one_norm(a) + 1e-3;
    Dense each = 0.3 * size * random_matrix(a.rows, 1, complex, random_());
    for (Number& value : each.values) value += size;
    if (one_in(2)) {
      system_.spec.shift = array(each, complex).description.source;
    } else {
      each.values.assign(a.rows, each(0, 0));
      system_.spec.shift = Shift(each(0, 0).real(), each(0, 0).imag());
    }
    for (Index i = 0; i < a.rows; ++i) a(i, i) += each(i, 0);
  }

  void add_weights(Dense& e, Dense& b) {
    Dense weights = random_matrix(e.rows, 1, false, random_());
    for (Index i = 0; i < e.rows; ++i) {
      const double root = 1 + weights(i, 0).real() / 2;
      weights(i, 0) = root * root;
      for (Index j = 0; j < e.columns; ++j) e(i, j) *= root;
      for (Index j = 0; j < b.columns; ++j) b(i, j) *= root;
    }
    system_.spec.weights = array(weights).description.source;
  }

  // Nothing if the job moves to a plan that the strategy or its budget does not allow.
  std::optional<JobRun> run_anywhere() {
    const auto job = make_job(system_.spec, Catalog());
    system_.grid = one_in(2) ? std::optional(one_of(split_grids())) : std::nullopt;
    system_.checkpoint_every = one_in(6) ? std::optional(0.0) : std::nullopt;
    Resources resources{world().size(), threads().size(), roomy, {}, device()};
    resources.grid = system_.grid;
    resources.checkpoint_every = system_.checkpoint_every;
    std::vector<std::string> names;
    for (const Strategy& one : job->strategies(resources)) {
      if (!one.ruled_out) names.push_back(one.name);
    }
    const std::string name = one_of(names);
    try {
      return system_.run(*job, {name.c_str(), one_of<double>({0, 1, 1.5, 3})});
    } catch (const Error& error) {
      if (!contains(error.what(), "no strategy fits")) throw;
      return std::nullopt;
    }
  }

  void expect_from_saved_factors(const Dense& x, double bound) {
    Spec& spec = system_.spec;
    spec.factors = Source{spec.output.file};
    spec.output = {system_.folder / fmt::format("{}.h5", ++files_)};
    spec.want = {};
    if (run_anywhere()) {
      EXPECT_LT(distance(system_.read("x"), x), bound);
    }
  }

  void try_a_solve() {
    const bool complex = one_in(3);
    const Index n = 1 + below(24);
    const Index m = one_in(2) ? n : 1 + below(one_in(2) ? 24 : 120);
    Known a = operand(m, n, complex);
    Spec& spec = system_.spec = {.output = system_.spec.output};
    spec.precision = one_of<Precision>(
        {Precision::double_precision, Precision::mixed, Precision::single_precision});
    const bool single = spec.precision == Precision::single_precision;
    const bool is_regression = one_in(m == n ? 4 : 2);
    const bool is_square = m == n && !is_regression;
    if (!is_regression && one_in(5)) a = reflected(a, false, false, single ? 1e14 : 1e100);
    spec.a = a.description;
    if (!one_in(5)) spec.block_size = 1 + below(8);

    const bool hermitian = one_in(2);
    std::vector<Method> methods{Method::automatic, Method::qr};
    if (is_square) methods.push_back(Method::lu);
    if (m == n && one_in(2)) take_triangle(a.values, hermitian);
    if (m == n && one_in(2)) add_shift(a.values, !(spec.triangle && hermitian) && complex);
    if (is_square && spec.triangle && spec.shift) {
      methods.push_back(Method::ldlt);
      if (hermitian || !complex) methods.insert(methods.end(), 2, Method::cholesky);
    }
    spec.method = one_of(methods);
    if (one_in(3)) spec.system = one_of<SystemOp>({SystemOp::transposed, SystemOp::adjoint});
    const auto as_posed = [&](const Dense& plain) {
      return reflected({{}, plain}, spec.system != SystemOp::plain,
                       spec.system == SystemOp::adjoint)
          .values;
    };
    Dense e = as_posed(a.values);

    Known b = operand(e.rows, one_in(5) ? 35 + below(9) : 1 + below(4), one_in(4));
    spec.b = b.description;
    if (is_regression) {
      if (one_in(3)) add_weights(e, b.values);
      if (!spec.weights || one_in(2)) spec.ridge = 0.7;
      if (one_in(4)) spec.rank_tolerance = 0;
    }
    spec.want.inverse = is_square && one_in(4);
    spec.want.covariance = e.rows > e.columns && one_in(4);
    spec.want.factors =
        (is_square || (!is_regression && spec.system == SystemOp::plain)) && one_in(4);

    const Answer want(e, b.values, !is_square, spec.ridge.value_or(0));
    // A ridge hides dependent columns from the answer, but a tolerance of 0 would keep them.
    const double condition =
        spec.rank_tolerance ? Answer(e, b.values, true, 0).condition : want.condition;
    const double bound = 200 * want.condition * unit_roundoff({complex, single});
    if (!(condition < (spec.precision == Precision::double_precision ? 1e8 : 1e3))) return;
    if (!(one_norm(want.x) > 1e-3 * one_norm(b.values) / one_norm(e))) return;

    const std::optional<JobRun> run = run_anywhere();
    if (!run) return;
    ++solved_;
    SCOPED_TRACE(run->strategy.name + ", " + run->strategy.detail);
    // Refinement or another method would repair what a fault did to the factors.
    const std::string warnings = joined(run->record.warnings);
    for (const char* sign : {"backward error", "inaccurate", "single factors", "overflows"}) {
      EXPECT_FALSE(contains(warnings, sign)) << warnings;
    }
    EXPECT_LT(distance(system_.read("x"), want.x), bound);
    if (spec.want.inverse) {
      EXPECT_LT(distance(as_posed(system_.read("inverse")), want.inversion.inverse), bound);
    }
    if (spec.want.covariance) {
      EXPECT_LT(distance(system_.read("covariance"), want.inversion.inverse), bound);
    }
    if (is_square) {
      const double rounding =
          unit_roundoff({complex, spec.precision != Precision::double_precision});
      EXPECT_NEAR(system_.scalar("logdet").real(), want.inversion.logdet,
                  200 * rounding * (want.condition + std::abs(want.inversion.logdet)));
    }
    if (spec.want.factors) expect_from_saved_factors(want.x, bound);
  }

  void try_a_product() {
    const Index m = 1 + below(50);
    const Index k = 1 + below(50);
    const Known a = operand(m, k, one_in(3));
    const Known b = one_in(4) ? reflected(a, true, one_in(2), 0.5)
                              : operand(k, 1 + below(one_in(2) ? 6 : 50), one_in(4));
    const bool single = one_in(3);
    const JobRun run = run_product(a, b, one_of<double>({0, 1, 1.5, 3}), single);
    EXPECT_LE(
        one_norm(system_.read("c") - a.values * b.values),
        100 * unit_roundoff({false, single}) * one_norm(a.values) * one_norm(b.values) + 1e-30)
        << run.strategy.detail;
  }

  int solved_ = 0;
};

TEST_F(CombinationsOnRanks, Solves) {
  for_each_seed(100, [&] { try_a_solve(); });
  EXPECT_GT(solved_, seeds_to_try(100).size() / 2);
}

TEST_F(CombinationsOnRanks, Products) {
  for_each_seed(30, [&] { try_a_product(); });
}

}  // namespace
}  // namespace ladle::solvers::test
