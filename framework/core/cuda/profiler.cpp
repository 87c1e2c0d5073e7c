#include "framework/core/profiler.hpp"

#include <nvtx3/nvToolsExt.h>

namespace ladle {

void push_profiler_range(const char* name) { nvtxRangePushA(name); }
void pop_profiler_range() { nvtxRangePop(); }

}  // namespace ladle
