#pragma once

#include <array>
#include <string>

#include "framework/comm/comm.hpp"
#include "ladle/ladle.hpp"

namespace ladle {

inline bool mpi_is_running() {
  int started = 0;
  int finished = 0;
  return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&finished) == MPI_SUCCESS &&
         started != 0 && finished == 0;
}

// A duplicate of the communicator with this Fortran handle, from a program that was not linked with
// Ladle. It names its MPI as MPI_Get_library_version does.
inline Comm callers_comm(int handle, const std::string& library) {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const auto first_line = [](const std::string& all) {
    return all.substr(0, all.find_first_of(std::string(",\n\0", 3)));
  };
  if (!mpi_is_running() || first_line(text.data()) != first_line(library)) {
    fail_usage(
        "`comm` is of {}, but Ladle was built with its own {}. Build both with one MPI: "
        "pip install --force-reinstall --no-binary mpi4py mpi4py",
        first_line(library), first_line(text.data()));
  }
  return Comm::duplicate(handle);
}

}  // namespace ladle
