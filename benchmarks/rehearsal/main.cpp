// Under a launcher, on one rank: ladle_bench_rehearsal PROFILE N SIDE WIDTH BYTES_A_SECOND
//
// Factors the first rank's share of a matrix on a SIDE x SIDE grid, with the real sweep and kernels
// and a channel that only waits. Prints the time beside the model's, as rows of JSON. The model
// is of the rank that has most, which is the first throughout if it also owns the last panel.

#include <fstream>
#include <iostream>

#include "benchmarks/rehearsal/peers.hpp"
#include "scheduler/calibration/calibration.hpp"
#include "solvers/plan/grid_cost.hpp"
#include "solvers/plan/sweep_fixture.hpp"

namespace ladle::solvers {
namespace {

std::string rehearse(Comm& comm, const Resources& resources, Method method, Index n, int side,
                     Index width) {
  const bool half = traits_of(method).hermitian;
  SweepLayout layout = SweepLayout::of(n, n, width, footer_rows(method, width), size_of<double>,
                                       {side, side}, half ? Extent::lower_half : Extent::square);
  layout.store.on_device = layout.store.size;
  layout.slab_panels = layout.columns.owned_before(layout.panels(), 0);
  layout.exchanged_columns = layout.most_local_columns();
  layout.tournament = !half;
  layout.buffers = 2;
  const Profile::Machine& machine = resources.profile.machine;
  absent_peers = {layout, !half, resources.transport, machine.network, machine.message_seconds};

  ThreadPool threads(resources.threads);
  SweepFixture<double> fixture(resources.device, threads, method, layout, &comm);
  PanelStore<double>& panels = fixture.panels();
  if (half) {
    for (const Index k : panels.own()) fixture.fill(panels.panel_at(k).body, true);
  } else {
    fixture.fill(fixture.matrix());
  }
  absent_peers.updates = &fixture.stream();
  absent_peers.start = now();
  const double seconds = fixture.factor();
  const Speeds speeds(resources.profile, resources.device, {});
  return fmt::format(
      R"({{"case": "{}, n = {}: one rank of {} x {}, links of {:g} GB/s", "peer": "the model", )"
      R"("ladle_seconds": {}, "peer_seconds": {}}})"
      "\n",
      traits_of(method).title, n, side, side, machine.network / 1e9, seconds,
      GridCost(layout, method, false, resources, speeds).factor().right_looking);
}

}  // namespace
}  // namespace ladle::solvers

int main(int argc, char** argv) try {
  using namespace ladle;
  if (argc != 6) fail("usage: ladle_bench_rehearsal PROFILE N SIDE WIDTH BYTES_A_SECOND");
  MpiSession session;
  std::ifstream file(argv[1]);
  scheduler::Calibration calibration =
      scheduler::parse_calibration({std::istreambuf_iterator<char>(file), {}});
  calibration.profile.machine.network = std::stod(argv[5]);
  const int threads = calibration.parts.at("solve").threads;
  const bool on_gpu = calibration.identity.backend == "cuda";
  const auto device = on_gpu ? make_cuda_device(0) : make_cpu_device({.threads = threads});
  const int side = std::stoi(argv[3]);
  Resources resources{side * side, threads, {}, calibration.profile, *device};
  resources.transport = on_gpu ? Transport::nccl : Transport::mpi;
  for (const auto method : {solvers::Method::lu, solvers::Method::cholesky}) {
    const auto rehearse = [&](Index n) {
      return solvers::rehearse(session.world(), resources, method, n, side, std::stol(argv[4]));
    };
    // Else the peers would each take as long over a panel as this rank did to load its kernels.
    rehearse(std::stol(argv[2]) / 4);
    std::cout << rehearse(std::stol(argv[2])) << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
