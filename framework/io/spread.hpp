#pragma once

#include <vector>

#include "framework/comm/comm.hpp"
#include "framework/io/array/held.hpp"

// Arrays that the ranks of a job hold. These calls are collective.
namespace ladle {

// Where each rank's rows of a table start, and after those their total.
using RowStarts = std::vector<Index>;

// The rows that a rank is to be able to read.
enum class Reach { even_share, all };

// Makes one table of the ranks' own rows, which must be alike in all but their number. A rank's
// rows stay where they are, and it gets copies of the others within its reach.
RowStarts join_rows(Comm& comm, HeldArrays& table, Reach reach);

// Fails unless all ranks hold the same values. Of a large array on a GPU, it compares a sample.
void require_same_arrays(Comm& comm, const HeldArrays& held);

}  // namespace ladle
