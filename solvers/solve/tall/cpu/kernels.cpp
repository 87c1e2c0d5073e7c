#include "solvers/solve/tall/kernels.hpp"

#include <cblas.h>

#include "solvers/kernels/cpu/launch.hpp"

namespace ladle::solvers {
namespace {

template <Scalar T>
class CpuTallKernels final : public TallKernels<T> {
 public:
  using TallKernels<T>::TallKernels;

  void add_gram(Matrix<T> c, Matrix<T> a, Stream& stream) override {
    launch(stream, a, a.columns() / 2, [out = BlasMatrix(c), in = BlasMatrix(a)] {
      constexpr auto herk = routine_for<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk);
      herk(CblasColMajor, CblasLower, CblasConjTrans, in.columns, in.rows, 1, in.data, in.stride, 1,
           out.data, out.stride);
    });
  }
};

}  // namespace

template <Scalar T>
std::unique_ptr<TallKernels<T>> make_cpu_tall_kernels(Kernels<T>& kernels) {
  return std::make_unique<CpuTallKernels<T>>(kernels);
}

#define LADLE_INSTANTIATE(T) \
  template std::unique_ptr<TallKernels<T>> make_cpu_tall_kernels(Kernels<T>&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
