#include "solvers/kernels/ldlt/kernels.hpp"

namespace ladle::solvers::ldlt {

template <Scalar T>
const Kernels<T>& cuda_kernels() {
  fail("this build has no CUDA back end. Use --device cpu.");
}

#define LADLE_INSTANTIATE(T) template const Kernels<T>& cuda_kernels()
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers::ldlt
