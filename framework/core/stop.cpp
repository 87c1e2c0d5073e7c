#include "framework/core/stop.hpp"

#include <atomic>

#include "framework/core/error.hpp"

namespace ladle {
namespace {

std::atomic<bool> requested{false};
static_assert(decltype(requested)::is_always_lock_free);

}  // namespace

void request_stop() { requested = true; }
void clear_stop_request() { requested = false; }
bool stop_requested() { return requested; }

void stop_if_requested() {
  if (requested) {
    throw Error(Error::Kind::interrupted, "stopped by a signal. Run the same command to go on.");
  }
}

}  // namespace ladle
