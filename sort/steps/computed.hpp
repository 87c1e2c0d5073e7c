#pragma once

#include <functional>

#include "sort/steps/steps.hpp"

namespace ladle::sort {

// `below`, with the computed and the assembled columns. They are made when they are read, so only
// for the rows that are kept, and are never stored. `memory` is for the device's evaluator.
// `release` holds what `below` has set aside, and is called after the last read.
SourcePtr with_computed(const Steps& steps, SourcePtr below, DeviceBytes memory,
                        std::function<void()> release, const Device& device);

}  // namespace ladle::sort
