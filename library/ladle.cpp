#include "ladle/ladle.hpp"

#include <iostream>

#include "library/callers_comm.hpp"
#include "scheduler/commands/commands.hpp"

namespace ladle {
namespace {

void check_usable(MPI_Comm comm) {
  if (!mpi_is_running()) {
    fail_usage("call ladle::run between MPI_Init_thread and MPI_Finalize.");
  }
  if (comm == MPI_COMM_NULL) fail_usage("ladle::run was given MPI_COMM_NULL.");
}

}  // namespace

int run(MPI_Comm comm, const std::string& job_file) {
  try {
    check_usable(comm);
    Comm world = Comm::duplicate(MPI_Comm_c2f(comm));
    return scheduler::run_batch(world, {.job_files = {job_file}, .embedded = true}, std::cout,
                                std::cerr);
  } catch (...) {
    const Error error = to_error(std::current_exception());
    std::cerr << "ladle: " << error.what() << '\n';
    return error.kind() == Error::Kind::usage ? scheduler::exit_usage : scheduler::exit_failed;
  }
}

}  // namespace ladle
