#pragma once

#include "solvers/batch/team_shape.hpp"
#include "solvers/batch/work.hpp"

namespace ladle::solvers::batch {

inline constexpr unsigned whole_warp = ~0U;

// The value that another lane of the warp holds.
template <class N>
__device__ N from_lane(N value, int lane) {
  if constexpr (is_real<N>) {
    return __shfl_sync(whole_warp, value, lane);
  } else {
    return {from_lane(value.re, lane), from_lane(value.im, lane)};
  }
}

// `width` neighbouring threads, a power of two: part of a warp, or else the whole block.
class Threads {
 public:
  __device__ explicit Threads(int width)
      : width_(width),
        lane_(threadIdx.x & (width - 1)),
        mask_(width >= warp ? whole_warp : ((1U << width) - 1) << (threadIdx.x % warp - lane_)) {}

  template <class Body>
  __device__ void each(int begin, int end, Body body) const {
    sync();
#pragma unroll 1
    for (int i = begin + lane_; i < end; i += width_) body(i);
    sync();
  }

  // A warp runs down a column, and a block's warps take different columns.
  template <class N, class Value>
  __device__ void assign(Square<N> to, Interval rows, Interval columns, Value value) const {
    const int warps = (width_ + warp - 1) / warp;
    sync();
#pragma unroll 1
    for (int i = rows.begin + lane_ % warp; i < rows.end; i += min(width_, warp)) {
#pragma unroll 2
      for (int j = columns.begin + lane_ / warp; j < columns.end; j += warps)
        to(i, j) = value(i, j);
    }
    sync();
  }

  template <class Term>
  __device__ double sum(int begin, int end, Term term) const {
    return reduce(begin, end, term, 0, [](double a, double b) { return a + b; });
  }

  template <class Term>
  __device__ double max(int begin, int end, Term term) const {
    return reduce(begin, end, term, -infinity, [](double a, double b) { return fmax(a, b); });
  }

 private:
  __device__ void sync() const { width_ > warp ? __syncthreads() : __syncwarp(mask_); }

  // Every thread gets the same bits, since `join` commutes.
  template <class Term, class Join>
  __device__ double reduce(int begin, int end, Term term, double value, Join join) const {
#pragma unroll 1
    for (int i = begin + lane_; i < end; i += width_) value = join(value, term(i));
#pragma unroll 1
    for (int step = min(width_, warp) / 2; step > 0; step /= 2) {
      value = join(value, __shfl_xor_sync(mask_, value, step));
    }
    if (width_ <= warp) return value;

    double* const of_warps = reduction_memory();
    if (lane_ % warp == 0) of_warps[lane_ / warp] = value;
    __syncthreads();
    value = of_warps[0];
#pragma unroll 1
    for (int other = 1; other < width_ / warp; ++other) value = join(value, of_warps[other]);
    __syncthreads();
    return value;
  }

  __device__ static double* reduction_memory() {
    __shared__ double memory[reduction_bytes / size_of<double>];
    return memory;
  }

  int width_;
  int lane_;
  unsigned mask_;
};

// A thread block, for a system in global memory. To keep that busy, each thread has several loads
// under way at a time.
class WholeBlock : public Threads {
 public:
  static constexpr int block = warp;

  __device__ WholeBlock() : Threads(blockDim.x) {}

  template <class N, class Value>
  __device__ void assign(Square<N> to, Interval rows, Interval columns, Value value) const {
    constexpr int together = sizeof(N) > 8 ? 4 : 8;
    __syncthreads();
#pragma unroll 1
    for (int first = columns.begin; first < columns.end; first += together) {
#pragma unroll 1
      for (int i = rows.begin + threadIdx.x; i < rows.end; i += blockDim.x) {
        N values[together];
#pragma unroll
        for (int k = 0; k < together; ++k) values[k] = value(i, min(first + k, columns.end - 1));
#pragma unroll
        for (int k = 0; k < together; ++k) {
          if (first + k < columns.end) to(i, first + k) = values[k];
        }
      }
    }
    __syncthreads();
  }

  template <class Fold, class Term, class Finish>
  __device__ void fold_rows(Interval rows, Interval columns, Term term, Finish finish) const {
    each(rows.begin, rows.end, [&](int i) {
      finish(i, fold_every<Fold, 16>(columns.begin, columns.end, 1,
                                     [&](int j) { return term(i, j); }));
    });
  }

  // A warp runs down each column.
  template <class Fold, class RowsOf, class Term, class Finish>
  __device__ void fold_columns(RowsOf rows_of, Interval columns, Term term, Finish finish) const {
    const int lane = threadIdx.x % warp;
    __syncthreads();
#pragma unroll 1
    for (int j = columns.begin + threadIdx.x / warp; j < columns.end; j += blockDim.x / warp) {
      const Interval rows = rows_of(j);
      auto value =
          fold_every<Fold, 8>(rows.begin + lane, rows.end, warp, [&](int i) { return term(i, j); });
      for (int step = warp / 2; step > 0; step /= 2) {
        value = Fold::join(value, from_lane(value, lane ^ step));
      }
      if (lane == 0) finish(j, value);
    }
    __syncthreads();
  }

  // The first warp does it, with a row for each lane.
  template <class Entry, class Place, class Divide>
  __device__ void substitute(int size, Entry entry, Place x, Divide divide) const {
    using N = decltype(entry(0, 0));
    constexpr int together = sizeof(N) > 8 ? 8 : 16;
    __syncthreads();
    if (threadIdx.x < warp) {
      const int lane = threadIdx.x;
      const int s = min(lane, size - 1);
      N value = *x(s);
#pragma unroll 1
      for (int first = 0; first < size; first += together) {
        N entries[together];
#pragma unroll
        for (int k = 0; k < together; ++k) entries[k] = entry(s, min(first + k, s));
#pragma unroll
        for (int k = 0; k < together; ++k) {
          const N known = from_lane(divide(s, value), first + k);
          if (first + k < s) value = value - entries[k] * known;
        }
      }
      __syncwarp();
      if (lane < size) *x(s) = divide(s, value);
    }
    __syncthreads();
  }

 private:
  // Of term(first), term(first + step) and so on.
  template <class Fold, int most, class Term>
  __device__ static auto fold_every(int first, int end, int step, Term term) {
    constexpr int together = sizeof(typename Fold::Value) > 8 ? most / 2 : most;
    auto value = Fold::start();
#pragma unroll 1
    for (; first < end; first += together * step) {
      typename Fold::Value terms[together];
#pragma unroll
      for (int k = 0; k < together; ++k) terms[k] = term(min(first + k * step, end - 1));
#pragma unroll
      for (int k = 0; k < together; ++k) {
        if (first + k * step < end) value = Fold::join(value, terms[k]);
      }
    }
    return value;
  }
};

}  // namespace ladle::solvers::batch
