#pragma once

#include "framework/io/formats/tables.hpp"

namespace ladle::columnar {

// Marks the columns that pandas shows as the index, and adds one for a range that has a name: the
// file holds only its ends. Metadata that makes no sense is passed over, as it changes no value.
void apply_pandas_index(std::string_view metadata, TableFile& table);

}  // namespace ladle::columnar
