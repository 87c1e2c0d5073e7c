#pragma once

#include "framework/job/kind.hpp"
#include "sort/table/spec.hpp"

namespace ladle::sort {

// The files that {table} comes to name, and those that `copy` reaches through links.
FurtherInputs further_inputs(const Spec& spec);

}  // namespace ladle::sort
