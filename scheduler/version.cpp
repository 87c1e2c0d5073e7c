#include "scheduler/version.hpp"

namespace ladle::scheduler {

const char* version() { return LADLE_VERSION; }

}  // namespace ladle::scheduler
