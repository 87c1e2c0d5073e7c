#pragma once

#include "benchmarks/solvers/cuda/system.hpp"
#include "solvers/checks/bounds.hpp"
#include "solvers/solve/gmres.hpp"

// A solve to double's accuracy from single factors, with the matrix on the device.
namespace ladle::solvers {

// Rounds, factors and refines as a job does, and to its bounds. Returns the seconds that it took.
inline double solve_mixed(const System<double>& system, SweepFixture<float>& fixture,
                          Device& device, ThreadPool& threads, Stream& stream) {
  constexpr Index depth = 20;
  constexpr int most_cycles = 5;
  const Index n = system.x().rows();
  const double good = epsilon<double> * refinement_bound(static_cast<double>(n));
  const Block<Space::device> block = device.allocate(n * size_of<float>);
  const Matrix<float> rough(block.span.as<float>(), n, 1);
  std::vector<float> singles(n);
  std::vector<double> x(n), r(n), krylov(gmres_workspace(n, 1, depth));
  Comm alone;

  const auto precondition = [&](HostMatrix<double> from, HostMatrix<double> to) {
    std::copy_n(from.data(), n, singles.begin());
    system.copy_vector(rough.data(), singles.data());
    fixture.solve(rough);
    system.copy_vector(singles.data(), rough.data());
    std::ranges::copy(singles, to.data());
  };
  const auto multiply = [&](HostMatrix<double> from, HostMatrix<double> to) {
    system.copy_vector(system.x().data(), from.data());
    system.kernels().multiply(1, Op::plain, system.a(), Op::plain, system.x(), 0, system.r(),
                              stream);
    system.copy_vector(to.data(), system.r().data());
  };
  const auto check = [&] {
    system.copy_vector(system.x().data(), x.data());
    const double error = system.backward_error();
    system.copy_vector(r.data(), system.r().data());
    return error;
  };

  const double start = now();
  system.kernels().narrow(fixture.matrix(), system.a(), fixture.stream());
  fixture.factor();
  const double factored = now();
  system.copy_vector(r.data(), system.r().data());
  precondition({r, n, 1}, {x, n, 1});
  Index steps = 0;
  for (int cycle = 0;; ++cycle) {
    const double error = check();
    if (error <= good) break;
    if (cycle == most_cycles) fail("refinement stays at a backward error of {:.1e}.", error);
    const std::vector<double> reduction{std::min(good / 16 / error, 0.1)};
    steps += Gmres<double>({r, n, 1}, reduction, krylov, depth, threads)
                 .run(precondition, multiply, alone);
    std::ranges::transform(x, r, x.begin(), std::plus());
  }
  const double end = now();
  fmt::print(stderr, "Ladle, n = {}: {:.3f} s to factor, {:.3f} s for {} steps\n", n,
             factored - start, end - factored, steps);
  return end - start;
}

// Ladle's, and the best of cuSOLVER's. At this size they take turns in the GPU's memory.
inline std::pair<Outcome, Outcome> compare_mixed(const Case& what, Device& device,
                                                 ThreadPool& threads) {
  const Block<Space::device> block = device.allocate(what.n * what.n * size_of<double>);
  const std::unique_ptr<Stream> stream = device.make_stream();
  const System<double> system(what, device, {block.span.as<double>(), what.n, what.n}, *stream);
  Outcome ours;
  Outcome theirs;
  {
    SweepFixture<float> fixture = fixture_for<float>(what, device, threads);
    system.make();
    const double seconds = solve_mixed(system, fixture, device, threads, *stream);
    ours.add(seconds, system.checked_error("Ladle"));
  }
  Peer<double> peer(device, *stream, what.method, system.a());
  system.make();
  const double start = now();
  peer.factor();
  peer.solve(system.x(), system.kernels());
  const double direct = now() - start;
  theirs.add(direct, system.checked_error("cuSOLVER"));
  fmt::print(stderr, "cuSOLVER in double, n = {}: {:.3f} s\n", what.n, direct);
  if (what.method == Method::lu) {
    system.make();
    const double mixed = peer.solve_mixed(device, CUSOLVER_R_TF32, system.r(), system.x());
    if (mixed < direct) theirs.add(mixed, system.checked_error("cuSOLVER's mixed solver"));
  }
  return {ours, theirs};
}

}  // namespace ladle::solvers
