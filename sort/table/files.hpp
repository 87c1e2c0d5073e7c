#pragma once

#include "sort/table/source.hpp"
#include "sort/table/spec.hpp"

namespace ladle::sort {

// The columns that a job asks of a table.
struct Named {
  std::vector<std::string> names;     // the first that the table has gives its rows
  std::vector<std::string> optional;  // those of them that it need not have
  std::vector<std::string> added;     // by steps, for the error that lists what there is
};

// Those that the job names anywhere, keys first.
Named named_columns(const Spec& spec);

// The columns of `spec.input` that the job needs, joined across its files. It reads only metadata.
SourcePtr open_files(const Spec& spec, const Catalog& catalog);

// Each of `named` becomes a variable. Without `spec.columns`, the table has its other columns too.
SourcePtr open_files(const Spec& spec, const Catalog& catalog, const Named& named);

}  // namespace ladle::sort
