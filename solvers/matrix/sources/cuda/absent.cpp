#include "solvers/matrix/sources/tile_kernels.hpp"

namespace ladle::solvers {

template <Scalar T>
const TileKernels<T>& cuda_tile_kernels() {
  fail("this build has no CUDA back end. Use --device cpu.");
}

#define LADLE_INSTANTIATE(T) template const TileKernels<T>& cuda_tile_kernels()
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
