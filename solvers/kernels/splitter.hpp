#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "framework/core/host_device.hpp"
#include "framework/device/stream.hpp"

// The steps of a single-precision product on half-precision tensor cores (Ootomo and Yokota, 2022).
// Each entry v becomes h = half(v) and l = half(v - h), and A B = [Al Ah Ah] [Bh; Bl; Bh].
//
// Half has five bits of exponent, so the product is taken as R (R^-1 A D^-1) (D B S^-1) S, with
// powers of two that bring the largest entry of each row of A, then of each column of A, and then
// of each column of B to the top of half's range. A "line" is a row of A or a column of B.
// A complex product is a real one, with each entry of A as [re -im; im re] and of B as [re; im].
//
// What is done to one entry is written here, for both back ends.
namespace ladle::solvers::split {

// Exponents are stored with this added, so that cleared memory stands for "no entry yet".
inline constexpr int bias = 1024;
inline constexpr int top_exponent = 14;  // of a scaled line's largest entry

// Zero, infinity and NaN have none: no scale changes them.
LADLE_HOST_DEVICE inline int biased_exponent(float value) {
  std::uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  const int field = static_cast<int>(bits >> 23 & 0xff);
  return value == 0 || field == 0xff ? 0 : bias + field - 127;
}

struct Entry {
  float re = 0;
  float im = 0;
};

// A real or complex matrix.
struct Floats {
  float* data = nullptr;
  Index stride = 0;  // in floats
  int rows = 0;
  int columns = 0;
  int parts = 1;  // of an entry

  LADLE_HOST_DEVICE Entry operator()(int i, int j) const {
    const float* const entry = data + Index{i} * parts + j * stride;
    return {entry[0], parts == 2 ? entry[1] : 0.0f};
  }
};

// The scales of an operand's lines. gemm can undo only one scale, its alpha, so lines share the
// largest one's where half has the range to spare. The others are outliers.
struct Scales {
  int* largest = nullptr;       // of the next
  int* of_lines = nullptr;      // the biased exponent of each one's largest entry
  int* has_outliers = nullptr;  // which splitting finds out

  // The limits keep alpha, and its product with any sum, in single's range.
  LADLE_HOST_DEVICE int shared() const {
    const int exponent = *largest - bias;
    return exponent < -45 ? -45 : exponent > 50 ? 50 : exponent;
  }

  // What a line's exponent has more than the shared one.
  LADLE_HOST_DEVICE int offset(int line) const {
    constexpr int spare_bits = 8;
    const int excess = of_lines[line] - bias - shared();
    const bool empty = of_lines[line] < bias / 2;
    return empty || (-spare_bits <= excess && excess <= 0) ? 0 : excess;
  }
};

// Raises `maxima` to the largest exponent in each row, or each column, of a scaled matrix.
struct Survey {
  Floats a;
  bool of_rows = false;
  int* maxima = nullptr;
  int* largest = nullptr;        // of all; may be null
  const int* weights = nullptr;  // the biased exponents that scale the other axis; may be null
  int sign = 0;                  // whether they multiply or divide

  LADLE_HOST_DEVICE int exponent(int i, int j) const {
    const Entry entry = a(i, j);
    const int re = biased_exponent(entry.re);
    const int im = biased_exponent(entry.im);
    const int own = re > im ? re : im;
    const int weight = weights == nullptr ? 0 : sign * (weights[of_rows ? j : i] - bias);
    return own == 0 ? 0 : own + weight;
  }
};

// A real operand in half precision. Its lines lie as those of its source do.
struct Halves {
  std::uint16_t* data = nullptr;
  Index stride = 0;
  int depth = 0;  // of each of its three terms
  bool lines_are_rows = false;
  Scales scales;

  LADLE_HOST_DEVICE std::uint16_t& operator()(Index line, Index k) const {
    return data[lines_are_rows ? line + k * stride : k + line * stride];
  }
};

// Scales a matrix and writes its halves. `Half` has the back end's round() and widen().
struct Split {
  Floats from;
  Halves to;
  const int* inner = nullptr;  // D's biased exponents
  bool left = false;
  bool conjugated = false;

  // With the zeros that pad the depth.
  LADLE_HOST_DEVICE int rows() const { return to.lines_are_rows ? from.rows : padded(); }
  LADLE_HOST_DEVICE int columns() const { return to.lines_are_rows ? padded() : from.columns; }

  LADLE_HOST_DEVICE Entry scaled(int i, int j) const {
    if (i >= from.rows || j >= from.columns) return {};
    const int weight = inner[to.lines_are_rows ? j : i] - bias;
    const int shift = top_exponent - to.scales.shared() -
                      to.scales.offset(to.lines_are_rows ? i : j) + (left ? -weight : weight);
    const Entry entry = from(i, j);
    return {ldexpf(entry.re, shift),
            from.parts == 1 ? 0.0f : ldexpf(conjugated ? -entry.im : entry.im, shift)};
  }

  template <class Half>
  LADLE_HOST_DEVICE void write(int i, int j, Entry entry) const {
    const int line = to.lines_are_rows ? i : j;
    const int k = to.lines_are_rows ? j : i;
    if (k == 0 && to.scales.offset(line) != 0) *to.scales.has_outliers = 1;
    if (from.parts == 1) return write_real<Half>(line, k, entry.re);
    write_real<Half>(left ? 2 * line : line, 2 * k, entry.re);
    write_real<Half>(left ? 2 * line : line, 2 * k + 1, left ? -entry.im : entry.im);
    if (!left) return;
    write_real<Half>(2 * line + 1, 2 * k, entry.im);
    write_real<Half>(2 * line + 1, 2 * k + 1, entry.re);
  }

 private:
  LADLE_HOST_DEVICE int padded() const { return to.depth / from.parts; }

  // Each addition on the tensor cores truncates to the sum's last place, so small terms go first:
  // those with a low half, and the later columns, which in a smooth matrix's factors are smaller.
  template <class Half>
  LADLE_HOST_DEVICE void write_real(int line, int k, float value) const {
    const std::uint16_t high = Half::round(value);
    const std::uint16_t low = Half::round(value - Half::widen(high));
    const int place = to.depth - 1 - k;
    to(line, place) = left ? low : high;
    to(line, to.depth + place) = left ? high : low;
    to(line, 2 * to.depth + place) = high;
  }
};

// C += sign A B. Where an outlier meets C, the entry waits in the stash while gemm puts the bare
// product in its place. Most products have no outlier, and gemm is then all that touches C.
struct Product {
  Halves a;
  Halves b;
  Floats c;
  float sign = 1;
  float* stash = nullptr;
  float* factors = nullptr;  // for alpha and beta, which only the device knows
  int spared = 0;            // multiprocessors, that gemm leaves to other streams

  LADLE_HOST_DEVICE int real_rows() const { return c.rows * c.parts; }
  LADLE_HOST_DEVICE bool has_outliers() const {
    return *a.scales.has_outliers != 0 || *b.scales.has_outliers != 0;
  }
  LADLE_HOST_DEVICE void set_factors() const {
    factors[0] = ldexpf(sign, a.scales.shared() + b.scales.shared() - 2 * top_exponent);
    factors[1] = 1;
  }

  // What a real row's, or a column's, exponent has more than alpha.
  LADLE_HOST_DEVICE int row_offset(int i) const { return a.scales.offset(i / c.parts); }
  LADLE_HOST_DEVICE int column_offset(int j) const { return b.scales.offset(j); }

  // For an entry whose two offsets have a sum other than 0.
  LADLE_HOST_DEVICE float& entry(int i, int j) const { return c.data[i + j * c.stride]; }
  LADLE_HOST_DEVICE float& stashed(int i, int j) const { return stash[i + Index{j} * real_rows()]; }
  LADLE_HOST_DEVICE float restored(int i, int j, int offset) const {
    return stashed(i, j) + ldexpf(entry(i, j), offset);
  }
};

// A device's loops over those steps. Every call queues its work and returns.
class Splitter {
 public:
  virtual ~Splitter() = default;

  virtual void survey(const Survey& survey, Stream& stream) = 0;
  virtual void split(const Split& split, Stream& stream) = 0;
  virtual void multiply(const Product& product, Stream& stream) = 0;
};

}  // namespace ladle::solvers::split
