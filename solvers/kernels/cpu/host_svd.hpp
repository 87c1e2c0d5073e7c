#pragma once

#include "solvers/matrix/view.hpp"

// LAPACK's gesdd in host memory. It is several times as fast as gesvd, for much more workspace.
namespace ladle::solvers {

// Beyond it, LAPACK cannot count its workspace.
inline constexpr Index largest_host_svd = 20'000;

Bytes host_svd_workspace(ScalarType type, Index n);

// As Library::gesvd, on so many threads. `values` gets real numbers.
template <Scalar T>
void host_svd(HostMatrix<T> a, HostBytes values, HostMatrix<T> v_adjoint, HostBytes work,
              int threads);

}  // namespace ladle::solvers
