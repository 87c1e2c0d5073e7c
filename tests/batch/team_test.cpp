#include <cmath>

#include "solvers/batch/cpu/panel.hpp"
#include "solvers/batch/system.hpp"
#include "tests/batch/harness.hpp"

namespace ladle::solvers::batch {
namespace {

// Makes an `each`'s calls forwards or backwards. If one of them depends on another, which on a GPU
// is a race, the two give different bits.
struct OrderedTeam {
  bool backwards;
  std::function<void()> after_each = [] {};

  void each(int begin, int end, const std::function<void(int)>& body) const {
    for (int i = begin; i < end; ++i) body(backwards ? begin + end - 1 - i : i);
    after_each();
  }
  template <class N, class Entry>
  void assign(Square<N> to, Interval rows, Interval columns, Entry value) const {
    each(columns.begin, columns.end,
         [&](int j) { each(rows.begin, rows.end, [&](int i) { to(i, j) = value(i, j); }); });
  }
  double sum(int begin, int end, const std::function<double(int)>& term) const {
    return begin >= end ? 0 : term(begin) + sum(begin + 1, end, term);
  }
  double max(int begin, int end, const std::function<double(int)>& term) const {
    return begin >= end ? -infinity : larger(term(begin), max(begin + 1, end, term));
  }
};

// Every result of one system, each in a row of its own. The work memory starts as `garbage`.
std::vector<Value> results_of(const Parameters& parameters, const Stack& a, bool backwards,
                              double garbage) {
  using N = Number<Value>;
  const Index row = parameters.n * parameters.n;
  const Stack b = random_stack({1, parameters.n, parameters.nrhs}, true);
  std::vector<Value> results(result_kinds * row);
  Systems systems{1, a.values.data(), b.values.data()};
  for (int kind = 0; kind < result_kinds; ++kind) systems.results[kind] = &results[kind * row];

  std::vector<Value> memory(Work<N>::bytes(parameters.n, false) / sizeof(Value), garbage);
  const Work<N> work(reinterpret_cast<std::byte*>(memory.data()), parameters.n, false);
  const OrderedTeam team{backwards};
  solve_system(team, work, parameters, systems, 0);
  EXPECT_EQ(*systems.result<Info>(Result::info, 0), solved);
  return results;
}

TEST(Team, NoStepDependsOnTheOrderOfItsThreads) {
  constexpr int n = 7;
  for (const auto kind : {Factorization::cholesky, Factorization::lu, Factorization::qr}) {
    for (const Stored stored : {Stored::whole, Stored::lower, Stored::upper}) {
      for (const double skew : {1.0, 1e3}) {
        const Stack fair = kind == Factorization::cholesky ? definite_stack(1, n, true)
                                                           : random_stack({1, n, n}, true);
        Stack a = fair;
        a.set(0, [&](Index i, Index j) { return fair(0, i, j) * std::pow(skew, i + j); });
        const Parameters parameters{.n = n,
                                    .nrhs = 2,
                                    .factorization = kind,
                                    .stored = stored,
                                    .hermitian = stored != Stored::whole,
                                    .shift = 0.5};
        EXPECT_EQ(results_of(parameters, a, false, 0),
                  results_of(parameters, a, true, not_a_number));
      }
    }
  }
}

// Refinement would hide it from x, but not from the determinant.
TEST(Team, AnErrorInTheFactorsDoesNotPass) {
  using N = Number<Value>;
  constexpr int n = 5;
  constexpr Index row = Index{n} * n;
  const Stack a = definite_stack(1, n, true);
  const Stack b = random_stack({1, n}, true);
  for (const auto kind : {Factorization::cholesky, Factorization::lu, Factorization::qr}) {
    for (const Index nrhs : {0, 1}) {
      std::vector<Value> results(result_kinds * row);
      Systems systems{1, a.values.data(), b.values.data()};
      for (int i = 0; i < result_kinds; ++i) systems.results[i] = &results[i * row];
      systems.results[static_cast<int>(Result::inverse)] = nullptr;
      systems.results[static_cast<int>(Result::inverse_diagonal)] = nullptr;
      std::vector<Value> memory(Work<N>::bytes(n, false) / sizeof(Value));
      const Work<N> work(reinterpret_cast<std::byte*>(memory.data()), n, false);
      bool struck = false;
      const auto strike = [&] {
        if (struck || magnitude(work.factors(n - 1, n - 1)) == 0) return;
        work.factors(n - 1, n - 1).re *= 1.001;
        struck = true;
      };
      const OrderedTeam team{false, strike};
      const Parameters parameters{.n = n, .nrhs = nrhs, .factorization = kind};
      solve_system(team, work, parameters, systems, 0);
      EXPECT_EQ(*systems.result<Info>(Result::info, 0), inaccurate);
    }
  }
}

// The processor that runs the tests would take only its widest vectors.
template <class N>
void expect_panel_applied(int widest) {
  constexpr int n = 77;
  constexpr Interval panel{panel_width, 2 * panel_width};
  const Stack a = random_stack({1, n, n}, !is_real<N>);
  std::vector<Value> memory(Work<N>::bytes(n, true) / sizeof(Value), {NAN, NAN});
  const Work<N> work(reinterpret_cast<std::byte*>(memory.data()), n, true);
  Stack want = a;
  for (int i = 0; i < n * n; ++i) {
    work.factors(i / n, i % n) = number<N>(a.values[i].real(), a.values[i].imag());
  }
  for (int k = panel.begin; k < panel.end; ++k) work.pivots[k] = k + 7 * k % (n - k);
  apply_panel_on_cpu(work, panel, widest);

  for (const int j : {0, panel.end, n - 2}) {
    for (int k = panel.begin; k < panel.end; ++k)
      std::swap(want(0, k, j), want(0, work.pivots[k], j));
    for (int k = panel.begin; k < panel.end && j >= panel.end; ++k) {
      for (int i = k + 1; i < n; ++i) want(0, i, j) -= a(0, i, k) * want(0, k, j);
    }
    const double size = fold<Largest>({0, n}, [&](int i) { return std::abs(want(0, i, j)); });
    for (int i = 0; i < n; ++i) {
      const N got = work.factors(i, j);
      ASSERT_LT(std::abs(Value(real(got), imag(got)) - want(0, i, j)), 1e3 * precision<N> * size);
    }
  }
}

TEST(Team, APanelIsAppliedAlikeWithVectorsOfAnyWidth) {
  for (const int widest : {16, 32, 64}) {
    expect_panel_applied<double>(widest);
    expect_panel_applied<Complex<float>>(widest);
  }
}

}  // namespace
}  // namespace ladle::solvers::batch
