#include "solvers/solve/tall/kernels.hpp"

namespace ladle::solvers {

template <Scalar T>
std::unique_ptr<TallKernels<T>> make_cuda_tall_kernels(Kernels<T>& /*kernels*/,
                                                       DeviceSpan<T> /*partial_sums*/) {
  fail("this build has no CUDA back end. Use --device cpu.");
}

#define LADLE_INSTANTIATE(T) \
  template std::unique_ptr<TallKernels<T>> make_cuda_tall_kernels(Kernels<T>&, DeviceSpan<T>)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
