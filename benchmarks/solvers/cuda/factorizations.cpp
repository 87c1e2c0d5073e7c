// Times the sweep beside cuSOLVER, on the same matrix in GPU memory, and checks both by solving.
//
//   ladle_bench_solvers [N [PANEL_WIDTH [CASE]]]
//
// Prints one line of JSON for each case. The complex cases have half of N, and a width of 0 is the
// planner's. With " steps" after a case's name, it times the sweep alone, and then each of its
// steps.

#include <iostream>

#include "benchmarks/solvers/cuda/mixed.hpp"

namespace ladle::solvers {
namespace {

template <Scalar T>
std::pair<Outcome, Outcome> compare(const Case& what, Device& device, ThreadPool& threads) {
  SweepFixture<T> fixture = fixture_for<T>(what, device, threads);
  const System<T> system(what, device, fixture.matrix(), fixture.stream());
  Peer<T> peer(device, fixture.stream(), what.method, fixture.matrix());
  Outcome ours;
  Outcome theirs;
  // They take turns, since a GPU slows down as it warms up.
  for (int turn = 0; turn < what.turns(); ++turn) {
    system.make();
    double seconds = fixture.factor();
    fixture.solve(system.x());
    ours.add(seconds, system.checked_error("Ladle"));
    system.make();
    seconds = peer.factor();
    peer.solve(system.x(), fixture.kernels());
    theirs.add(seconds, system.checked_error("cuSOLVER"));
  }
  return {ours, theirs};
}

// Each step runs alone, so their sum less the whole is what look-ahead hides.
template <Scalar T>
void time_steps(const Case& what, Device& device, ThreadPool& threads) {
  SweepFixture<T> fixture = fixture_for<T>(what, device, threads);
  const System<T> system(what, device, fixture.matrix(), fixture.stream());
  Outcome whole;
  for (int turn = 0; turn < 2; ++turn) {
    system.make();
    const double seconds = fixture.factor();
    fixture.solve(system.x());
    whole.add(seconds, system.checked_error("Ladle"));
  }

  system.make();
  PanelStore<T>& panels = fixture.panels();
  Queue<T>& queue = panels.trailing();
  const auto method = make_factorization(what.method, fixture.kernels());
  const auto time = [&](auto step) {
    const double start = now();
    step();
    queue.stream->synchronize();
    return now() - start;
  };
  const Index count = panels.layout().panels();
  double factoring = 0;
  double updating = 0;
  for (Index k = 0; k < count; ++k) {
    const Panel<T> panel = panels.panel_at(k);
    factoring += time([&] { method->factor_panel(panel, queue); });
    if (k + 1 == count) break;
    updating += time([&] { method->apply_panel(panel, panels, {k + 1, count}, queue); });
  }
  fmt::print(
      "{}, n = {}, width {}: {:.3f} s, error {:.1e}; alone, panels {:.3f} s, updates {:.3f} s\n",
      what.name, what.n, panels.layout().width(), whole.seconds, whole.error, factoring, updating);
}

void run(const std::vector<std::string>& arguments) {
  if (const GpuCensus gpus = find_gpus(); gpus.count == 0)
    fail("it needs a GPU: {}.", gpus.why_none);
  const std::unique_ptr<Device> device = make_cuda_device(0);
  ThreadPool threads(static_cast<int>(std::thread::hardware_concurrency()));
  const Index n = arguments.empty() ? 32768 : std::stoll(arguments[0]);
  const Index width = arguments.size() > 1 ? std::stoll(arguments[1]) : 0;
  const std::string chosen = arguments.size() > 2 ? arguments[2] : "";
  const auto bench = [&]<Scalar T>(T, const Case& what) {
    if (chosen == what.name + " steps" && what.slabs == 1) time_steps<T>(what, *device, threads);
    if (!chosen.empty() && chosen != what.name) return;
    // A smaller one loads both sides' kernels.
    if (what.turns() == 1) compare<T>({what.name, what.method, 8192, 2048}, *device, threads);
    const auto [ours, theirs] = compare<T>(what, *device, threads);
    print_row(what, ours, theirs);
  };
  bench(double{}, {"LU", Method::lu, n, width});
  bench(double{}, {"LU", Method::lu, n, width, 3});  // as while a job is still reading the matrix
  bench(double{}, {"Cholesky", Method::cholesky, n, width});
  bench(double{}, {"QR", Method::qr, n, width});
  bench(std::complex<double>{}, {"complex LU", Method::lu, n / 2, width});
  if (chosen.empty()) return;
  bench(float{}, {"single LU", Method::lu, n, width});
  bench(float{}, {"single Cholesky", Method::cholesky, n, width});
  bench(std::complex<float>{}, {"single complex LU", Method::lu, n / 2, width});
  for (const Method method : {Method::lu, Method::cholesky}) {
    const Case what{fmt::format("mixed {}", traits_of(method).title), method, n, width};
    if (chosen != what.name) continue;
    compare_mixed({what.name, method, 8192, 2048}, *device, threads);
    const auto [ours, theirs] = compare_mixed(what, *device, threads);
    print_row(what, ours, theirs);
  }
}

}  // namespace
}  // namespace ladle::solvers

int main(int argc, char** argv) {
  try {
    ladle::solvers::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "ladle_bench_solvers: " << error.what() << '\n';
    return 1;
  }
}
