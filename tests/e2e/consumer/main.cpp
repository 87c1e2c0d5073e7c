// The even ranks run one job file, and the odd ranks another.
#include <cstdio>
#include <ladle/ladle.hpp>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);

  const int done = ladle::run(half, rank % 2 == 0 ? "even.yaml" : "odd.yaml");
  const int missing = ladle::run(MPI_COMM_WORLD, "missing.yaml");

  MPI_Comm_free(&half);
  MPI_Finalize();
  const int too_late = ladle::run(MPI_COMM_WORLD, "even.yaml");
  std::printf("rank %d: %d %d %d\n", rank, done, missing, too_late);
}
