#include <algorithm>
#include <cstdlib>
#include <initializer_list>

#include "framework/comm/comm.hpp"
#include "framework/comm/mpi.hpp"

namespace ladle {
namespace {

bool any_set(std::initializer_list<const char*> names) {
  return std::any_of(names.begin(), names.end(),
                     [](const char* name) { return std::getenv(name) != nullptr; });
}

// How many tasks the launcher says that it started, or 0 if it does not say.
long launched_tasks() {
  // Under mpirun, Slurm's count is that of mpirun's own daemons, so it comes last.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name)) return std::strtol(count, nullptr, 10);
  }
  return 0;
}

[[noreturn]] void fail_to_form_world(long tasks) {
  fail_usage(
      "{} tasks were started, but they did not form one MPI world. Use the mpirun of the MPI that "
      "Ladle was built with, or `srun --mpi=pmix`.",
      tasks);
}

}  // namespace

MpiSession::MpiSession() {
  const long tasks = launched_tasks();
  const bool can_meet = any_set({"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"});
  if (tasks > 1 && !can_meet) fail_to_form_world(tasks);
  if (!can_meet) return;

  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);  // mpi::wait_all() sleeps instead
  int provided = 0;
  mpi::check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided), "MPI_Init_thread");
  int size = 0;
  mpi::check(MPI_Comm_size(MPI_COMM_WORLD, &size), "MPI_Comm_size");
  if (tasks > 1 && size == 1) {
    MPI_Finalize();
    fail_to_form_world(tasks);
  }
  started_ = true;
  world_ = Comm::duplicate(MPI_Comm_c2f(MPI_COMM_WORLD));
}

MpiSession::~MpiSession() {
  world_ = Comm();
  if (started_) MPI_Finalize();
}

}  // namespace ladle
