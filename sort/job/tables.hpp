#pragma once

#include "sort/table/spec.hpp"

namespace ladle::sort {

// The sort of one table for each that `spec.tables` selects, or else for its input.
std::vector<Spec> table_specs(const Spec& spec, const Catalog& catalog);

// Those of `typed` whose files are the same for every table, at a path that holds every table's.
std::vector<Source> fixed_sources(const Spec& spec, const std::vector<Source>& typed);

// Patterns that match the files whose names hold {table}, whichever tables there are.
std::vector<Path> varying_files(const Spec& spec);

}  // namespace ladle::sort
