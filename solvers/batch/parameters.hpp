#pragma once

#include <array>
#include <cstdint>

#include "framework/core/span.hpp"
#include "solvers/matrix/scalar.hpp"
#include "solvers/problem/result.hpp"

namespace ladle::solvers::batch {

// From the least robust to the most.
enum class Factorization { cholesky, lu, qr };

// The one to try after `kind`, which is not the last.
LADLE_HOST_DEVICE inline Factorization after(Factorization kind) {
  return kind == Factorization::cholesky ? Factorization::lu : Factorization::qr;
}

enum class Stored { whole, lower, upper };

// What all the systems of a batch have in common.
struct Parameters {
  ScalarType type;
  int n = 0;
  Index nrhs = 0;           // right-hand sides of each system
  bool shared_rhs = false;  // all systems have the same
  Factorization factorization = Factorization::lu;
  bool fall_back = false;  // to the next factorization, where one breaks down or is inaccurate
  Stored stored = Stored::whole;
  bool hermitian = false;   // the half that is not stored is the other's conjugate
  bool real_sign = false;   // the matrices are real, even if the work is complex
  bool transposed = false;  // the equations have A^T,
  bool conjugated = false;  // or A^H
  double shift = 0;
  double imaginary_shift = 0;
  bool narrows_a = false;  // its subnormal entries have lost digits
  bool narrows_b = false;
};

// Of an Info that is no pivot.
inline constexpr Info solved = 0;
inline constexpr Info not_finite = -1;
inline constexpr Info inaccurate = -2;

// What else the job's warnings count of a system, as bits.
using Notes = std::uint8_t;
enum Note : Notes {
  fell_back = 1,
  equilibrated = 2,
  failed_check = 4,
  overflowed = 8,
  underflowed = 16,
  empty_half = 32,  // `triangle` names zeros, and the other half holds more
  shift_lost = 64,
};

// Consecutive systems in device memory, each in C order. Results that are not wanted are null.
struct Systems {
  Index count = 0;
  const void* a = nullptr;
  const void* b = nullptr;
  std::array<void*, result_kinds> results{};
  const void* shifts = nullptr;  // n complex doubles, in place of the parameters' one

  // A system's part of a result that has `each` values for each system.
  template <class T>
  LADLE_HOST_DEVICE T* result(Result kind, Index system, Index each = 1) const {
    T* const all = static_cast<T*>(results[static_cast<int>(kind)]);
    return all == nullptr ? nullptr : all + system * each;
  }
};

}  // namespace ladle::solvers::batch
