#pragma once

#include "framework/core/span.hpp"

namespace ladle {

// For data that will not be read soon. Where the processor can write whole lines straight to
// memory, that is about twice as fast as fetching them first.
void copy_past_caches(HostBytes to, ConstHostBytes from);

}  // namespace ladle
