#pragma once

namespace ladle {

// Named ranges on this thread, for Nsight. They cost nothing when no profiler is attached.
void push_profiler_range(const char* name);
void pop_profiler_range();

}  // namespace ladle
