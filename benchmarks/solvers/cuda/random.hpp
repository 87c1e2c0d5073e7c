#pragma once

#include "solvers/matrix/view.hpp"

namespace ladle::solvers {

// Fills a block of a matrix of order n with entries that depend only on their place, each part
// between -1 and 1.
// A `definite` matrix is Hermitian, with a diagonal just heavy enough.
template <Scalar T>
void fill_random(Matrix<T> to, Index first_row, Index first_column, Index n, bool definite,
                 Stream& stream);

}  // namespace ladle::solvers
