#pragma once

// Marks logic that both back ends' kernels share, so that CPU tests cover it.
#ifdef __CUDACC__
#define LADLE_HOST_DEVICE __host__ __device__
#else
#define LADLE_HOST_DEVICE
#endif
