// ladle_bench_scalapack N: prints the seconds of ScaLAPACK's LU at its best block size, on a
// 1 x Q grid with one thread a rank, after checking that its factors solve a system.

#include <omp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <random>

#include "framework/comm/comm.hpp"
#include "framework/core/job_log.hpp"

extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
int numroc_(const int* n, const int* block, const int* rank, const int* first, const int* ranks);
void pdgetrf_(const int* m, const int* n, double* a, const int* row, const int* column,
              const int* layout, int* pivots, int* info);
void pdgetrs_(const char* transpose, const int* n, const int* sides, const double* a,
              const int* row, const int* column, const int* layout, const int* pivots, double* b,
              const int* b_row, const int* b_column, const int* b_layout, int* info, std::size_t);
}

namespace ladle {
namespace {

double seconds_to_factor(Comm& comm, int grid, int n, int block) {
  const int zero = 0;
  const int one = 1;
  const int rank = comm.rank();
  const int ranks = comm.size();
  std::vector<double> a(Index{n} * numroc_(&n, &block, &rank, &zero, &ranks));
  std::vector<double> b(n);  // A times a vector of ones
  std::mt19937_64 random(rank);
  for (std::size_t i = 0; i < a.size(); ++i) {
    b[i % n] += a[i] = std::uniform_real_distribution(-1.0, 1.0)(random);
  }
  comm.all_reduce(HostSpan<double>(b), Reduction::sum);

  const std::array layout{1, grid, n, n, block, block, 0, 0, n};
  const std::array b_layout{1, grid, n, 1, block, block, 0, 0, n};
  std::vector<int> pivots(n + block);
  int info = 0;
  const double start = now();
  pdgetrf_(&n, &n, a.data(), &one, &one, layout.data(), pivots.data(), &info);
  const double seconds = comm.all_reduce_value(now() - start, Reduction::max);

  pdgetrs_("N", &n, &one, a.data(), &one, &one, layout.data(), pivots.data(), b.data(), &one, &one,
           b_layout.data(), &info, 1);
  const auto is_one = [](double x) { return std::abs(x - 1) < 1e-6; };
  if (comm.any(info != 0 || (comm.is_root() && !std::all_of(b.begin(), b.end(), is_one)))) {
    fail("ScaLAPACK's solution is wrong");
  }
  return seconds;
}

}  // namespace
}  // namespace ladle

int main(int argc, char** argv) try {
  ladle::MpiSession session;
  ladle::Comm& world = session.world();
  omp_set_num_threads(1);
  int grid = 0;
  Cblacs_get(0, 0, &grid);
  Cblacs_gridinit(&grid, "Row", 1, world.size());
  double best = INFINITY;
  for (const int block : {64, 128, 256}) {
    best = std::min(
        best, ladle::seconds_to_factor(world, grid, argc > 1 ? std::stoi(argv[1]) : 6000, block));
  }
  if (world.is_root()) std::cout << best << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
