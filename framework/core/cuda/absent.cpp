#include "framework/core/profiler.hpp"

namespace ladle {

void push_profiler_range(const char* /*name*/) {}
void pop_profiler_range() {}

}  // namespace ladle
