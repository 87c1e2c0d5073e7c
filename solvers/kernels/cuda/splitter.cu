// The passes around a split product's gemm. Each is bound by memory.

#include <cuda_fp16.h>

#include "solvers/kernels/cuda/launches.hpp"
#include "solvers/kernels/cuda/libraries.hpp"
#include "solvers/kernels/cuda/numbers.cuh"

namespace ladle::solvers::split {
namespace {

using gpu::warp;

constexpr int pass_threads = 256;
constexpr int in_flight = 8;         // loads of one thread
constexpr int warp_rows = 1024;      // of a column, that one warp surveys
constexpr Index most_blocks = 4096;  // several for each multiprocessor

struct HardHalf {
  LADLE_HOST_DEVICE static std::uint16_t round(float value) {
    return __half_raw(__float2half_rn(value)).x;
  }
  LADLE_HOST_DEVICE static float widen(std::uint16_t bits) {
    __half_raw raw;
    raw.x = bits;
    return __half2float(raw);
  }
};

// A thread has one row, and takes strips of `in_flight` columns.
dim3 strips_of(Index rows, Index columns) {
  const Index down = ceil_div(rows, pass_threads);
  return dim3(down, std::min(ceil_div(columns, in_flight), ceil_div(most_blocks, down)));
}
__device__ int own_row() { return blockIdx.x * pass_threads + threadIdx.x; }

// A strip is loaded whole before any of it is stored, since the compiler must assume an overlap.
template <class Load, class Store>
__device__ void for_own_columns(int columns, Load load, Store store) {
  for (int first = blockIdx.y * in_flight; first < columns; first += gridDim.y * in_flight) {
    decltype(load(0)) values[in_flight];
#pragma unroll
    for (int k = 0; k < in_flight; ++k) values[k] = load(min(first + k, columns - 1));
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (first + k < columns) store(first + k, values[k]);
    }
  }
}

// Most find it high enough already, and so need not queue for the address.
__device__ void raise_to(int* most, int value) {
  if (most != nullptr && value > *most) atomicMax(most, value);
}

__device__ int warp_max(int value) {
  for (int distance = warp / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(gpu::whole_warp, value, distance));
  }
  return value;
}

__global__ void __launch_bounds__(pass_threads) survey_rows(Survey survey) {
  const int i = min(own_row(), survey.a.rows - 1);
  int most = 0;
  for_own_columns(
      survey.a.columns, [&](int j) { return survey.exponent(i, j); },
      [&](int, int exponent) { most = max(most, exponent); });
  raise_to(survey.maxima + i, most);
  most = warp_max(most);
  if (threadIdx.x % warp == 0) raise_to(survey.largest, most);
}

__global__ void __launch_bounds__(pass_threads) survey_columns(Survey survey) {
  const int j = min(own_row() / warp, survey.a.columns - 1);
  const int lane = threadIdx.x % warp;
  int most = 0;
  for (int top = blockIdx.y * warp * in_flight; top < survey.a.rows;
       top += gridDim.y * warp * in_flight) {
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      most = max(most, survey.exponent(min(top + k * warp + lane, survey.a.rows - 1), j));
    }
  }
  most = warp_max(most);
  if (lane > 0) return;
  raise_to(survey.maxima + j, most);
  raise_to(survey.largest, most);
}

__global__ void __launch_bounds__(pass_threads) write_halves(Split split) {
  const int i = own_row();
  if (i >= split.rows()) return;
  for_own_columns(
      split.columns(), [&](int j) { return split.scaled(i, j); },
      [&](int j, Entry entry) { split.write<HardHalf>(i, j, entry); });
}

// Before gemm it stashes the entries that outliers meet, and after gemm it restores them. They are
// mostly few, so only an outlying row is walked whole.
template <bool before>
__global__ void __launch_bounds__(pass_threads) mind_outliers(Product product) {
  struct Found {
    int offset;
    float value;
  };
  const int i = own_row();
  if (before && i == 0 && blockIdx.y == 0) product.set_factors();
  if (!product.has_outliers()) return;
  const bool has_row = i < product.real_rows();
  const int of_row = has_row ? product.row_offset(i) : 0;
  const auto load = [&](int j) -> Found {
    const int offset = of_row + product.column_offset(j);
    if (offset == 0) return {0, 0};
    return {offset, before ? product.entry(i, j) : product.restored(i, j, offset)};
  };
  const auto store = [&](int j, Found found) {
    if (found.offset == 0) return;
    if (before) product.stashed(i, j) = found.value;
    product.entry(i, j) = before ? 0 : found.value;
  };

  for (int first = blockIdx.y * warp; first < product.c.columns; first += gridDim.y * warp) {
    const int own = first + static_cast<int>(threadIdx.x % warp);
    unsigned outlying =
        __ballot_sync(gpu::whole_warp, own < product.c.columns && product.column_offset(own) != 0);
    for (; has_row && of_row == 0 && outlying != 0; outlying &= outlying - 1) {
      const int j = first + __ffs(static_cast<int>(outlying)) - 1;
      store(j, load(j));
    }
  }
  if (of_row != 0) for_own_columns(product.c.columns, load, store);
}

}  // namespace

void CudaSplitter::survey(const Survey& survey, Stream& stream) {
  const Floats& a = survey.a;
  if (survey.of_rows) {
    survey_rows<<<strips_of(a.rows, a.columns), pass_threads, 0, cuda::native(stream)>>>(survey);
  } else {
    const dim3 blocks(ceil_div(a.columns, pass_threads / warp),
                      std::min(ceil_div(a.rows, warp_rows), most_blocks));
    survey_columns<<<blocks, pass_threads, 0, cuda::native(stream)>>>(survey);
  }
  cuda::check_launch("scaling a product");
}

void CudaSplitter::split(const Split& split, Stream& stream) {
  write_halves<<<strips_of(split.rows(), split.columns()), pass_threads, 0, cuda::native(stream)>>>(
      split);
  cuda::check_launch("splitting a product");
}

void CudaSplitter::multiply(const Product& product, Stream& stream) {
  const Halves& a = product.a;
  const Halves& b = product.b;
  const dim3 blocks = strips_of(product.real_rows(), product.c.columns);
  mind_outliers<true><<<blocks, pass_threads, 0, cuda::native(stream)>>>(product);
  cuda::check_launch("scaling a product");
  cuda::check(
      cuda::Cublas::loaded().cublasGemmEx(
          cuda::cublas(device_, stream, CUBLAS_POINTER_MODE_DEVICE, product.spared),
          a.lines_are_rows ? CUBLAS_OP_N : CUBLAS_OP_T,
          b.lines_are_rows ? CUBLAS_OP_T : CUBLAS_OP_N, product.real_rows(), product.c.columns,
          3 * a.depth, product.factors, a.data, CUDA_R_16F, checked_int(a.stride), b.data,
          CUDA_R_16F, checked_int(b.stride), product.factors + 1, product.c.data, CUDA_R_32F,
          checked_int(product.c.stride), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
      "multiplying matrices");
  mind_outliers<false><<<blocks, pass_threads, 0, cuda::native(stream)>>>(product);
  cuda::check_launch("scaling a product");
}

}  // namespace ladle::solvers::split
