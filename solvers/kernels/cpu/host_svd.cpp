#include "solvers/kernels/cpu/host_svd.hpp"

#include <omp.h>

#include "solvers/kernels/cpu/lapack.hpp"
#include "solvers/kernels/cpu/openblas.hpp"

namespace ladle::solvers {
namespace {

// What LAPACK's manual asks for, and room for blocking.
struct GesddSizes {
  GesddSizes(bool complex, Index n)
      : scalars((complex ? 2 : 5) * n * n + 80 * n),
        reals(complex ? 6 * n * (n + 1) : 0),
        integers(8 * n) {}

  Index scalars;
  Index reals;
  Index integers;
};

}  // namespace

Bytes host_svd_workspace(ScalarType type, Index n) {
  const GesddSizes sizes(type.complex, n);
  return (sizes.scalars + sizes.reals / 2) * element_type(type).size +
         sizes.integers * size_of<lapack_int>;
}

template <Scalar T>
void host_svd(HostMatrix<T> a, HostBytes values, HostMatrix<T> v_adjoint, HostBytes work,
              int threads) {
  constexpr auto gesdd = routine_for<T>(LAPACKE_sgesdd_work, LAPACKE_dgesdd_work,
                                        LAPACKE_cgesdd_work, LAPACKE_zgesdd_work);
  const int n = checked_int(a.columns());
  const GesddSizes sizes(is_complex<T>, n);
  T* const scalars = reinterpret_cast<T*>(work.data());
  auto* const reals = reinterpret_cast<Real<T>*>(scalars + sizes.scalars);
  auto* const integers = reinterpret_cast<lapack_int*>(reals + sizes.reals);
  const auto call = [&](auto... rest) {
    return gesdd(LAPACK_COL_MAJOR, 'O', n, n, a.data(), checked_int(a.stride()),
                 values.as<Real<T>>().data(), nullptr, 1, v_adjoint.data(),
                 checked_int(v_adjoint.stride()), scalars, checked_int(sizes.scalars), rest...);
  };
  const int before = omp_get_max_threads();
  omp_set_num_threads(std::clamp(n / 128, 1, threads));
  int status = 0;
  openblas::run([&] {
    if constexpr (is_complex<T>) {
      status = call(reals, integers);
    } else {
      status = call(integers);
    }
  });
  omp_set_num_threads(before);
  if (status != 0) fail("LAPACK's singular value decomposition ends with status {}.", status);
}

#define LADLE_INSTANTIATE(T) \
  template void host_svd(HostMatrix<T>, HostBytes, HostMatrix<T>, HostBytes, int)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
