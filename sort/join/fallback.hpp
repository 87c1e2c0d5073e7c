#pragma once

#include "sort/table/schema.hpp"

namespace ladle::sort {

// Fills `to`, a row of the variable, with the value that `missing` gives it, or else with NaN, 0 or
// no text. Fails, with a message that `origin` starts, if its type cannot hold that. Returns
// whether the value is a missing one, which the variable's mask must then say.
bool write_fallback(const Variable& variable, const std::optional<std::string>& typed,
                    const std::string& origin, HostBytes to);

}  // namespace ladle::sort
