#include "framework/comm/mpi.hpp"

#include <array>
#include <chrono>
#include <thread>

#include "framework/core/error.hpp"

namespace ladle::mpi {

void check(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail("{} failed: {}. Check the network between the ranks.", call, text.data());
}

void wait_all(std::vector<MPI_Request>& requests) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  for (int polls = 1;; ++polls) {
    int done = 0;
    check(
        MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE),
        "MPI_Testall");
    if (done != 0) return;
    // Nothing moves unless it is polled, so even a long wait polls in bursts. It sleeps between
    // them, since on a busy machine a yield gives away a whole time slice.
    if (polls % 8 == 0 && Clock::now() - start > 50us) std::this_thread::sleep_for(20us);
  }
}

}  // namespace ladle::mpi
