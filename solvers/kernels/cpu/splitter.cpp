#include "solvers/kernels/cpu/splitter.hpp"

#include <cblas.h>

#include <algorithm>
#include <vector>

#include "framework/device/cpu/cpu.hpp"
#include "solvers/kernels/cpu/openblas.hpp"

namespace ladle::solvers::split {
namespace {

// IEEE 754's binary16.
struct SoftHalf {
  static constexpr int sign_bit = 0x8000;
  static constexpr int infinity = 0x7c00;

  static std::uint16_t round(float value) {
    const int sign = std::signbit(value) ? sign_bit : 0;
    if (!std::isfinite(value)) return sign | infinity | (std::isnan(value) ? 1 : 0);
    const int exponent = std::max(biased_exponent(value) - bias, -14);
    // With the leading bit, which adds one to the exponent's field.
    const auto digits = std::lrint(std::ldexp(std::abs(value), 10 - exponent));
    return sign | std::min<long>(((exponent + 14) << 10) + digits, infinity);
  }

  static float widen(std::uint16_t bits) {
    const int field = (bits & infinity) >> 10;
    const int digits = (bits & 0x3ff) + (field > 0 ? 0x400 : 0);
    const float special = digits == 0x400 ? INFINITY : NAN;
    const float size =
        field == 31 ? special : std::ldexp(static_cast<float>(digits), std::max(field, 1) - 25);
    return (bits & sign_bit) != 0 ? -size : size;
  }
};

template <class Visit>
void for_each_place(int rows, int columns, Visit visit) {
  for (int j = 0; j < columns; ++j) {
    for (int i = 0; i < rows; ++i) visit(i, j);
  }
}

// Some lines in single precision, as the columns of a matrix.
std::vector<float> widened(const Halves& halves, Range lines) {
  std::vector<float> wide;
  for_each_place(3 * halves.depth, checked_int(lines.size()), [&](int k, int line) {
    wide.push_back(SoftHalf::widen(halves(lines.begin + line, k)));
  });
  return wide;
}

void multiply_halves(const Product& product) {
  constexpr Index band = 128;
  const int depth = 3 * product.a.depth;
  for (Index j = 0; j < ceil_div(product.c.columns, band); ++j) {
    const Range columns = chunk_of(product.c.columns, band, j);
    const std::vector<float> b = widened(product.b, columns);
    for (Index i = 0; i < ceil_div(product.real_rows(), band); ++i) {
      const Range rows = chunk_of(product.real_rows(), band, i);
      cblas_sgemm(CblasColMajor, CblasTrans, CblasNoTrans, checked_int(rows.size()),
                  checked_int(columns.size()), depth, product.factors[0],
                  widened(product.a, rows).data(), depth, b.data(), depth, product.factors[1],
                  &product.entry(checked_int(rows.begin), checked_int(columns.begin)),
                  checked_int(product.c.stride));
    }
  }
}

}  // namespace

void CpuSplitter::survey(const Survey& survey, Stream& stream) {
  cpu::launch(stream, [survey] {
    for_each_place(survey.a.rows, survey.a.columns, [&](int i, int j) {
      int& most = survey.maxima[survey.of_rows ? i : j];
      most = std::max(most, survey.exponent(i, j));
      if (survey.largest != nullptr) *survey.largest = std::max(*survey.largest, most);
    });
  });
}

void CpuSplitter::split(const Split& split, Stream& stream) {
  cpu::launch(stream, [split] {
    for_each_place(split.rows(), split.columns(),
                   [&](int i, int j) { split.write<SoftHalf>(i, j, split.scaled(i, j)); });
  });
}

void CpuSplitter::multiply(const Product& product, Stream& stream) {
  cpu::launch(stream, [product] {
    const auto for_each_outlier = [&](auto visit) {
      if (!product.has_outliers()) return;
      for_each_place(product.real_rows(), product.c.columns, [&](int i, int j) {
        const int offset = product.row_offset(i) + product.column_offset(j);
        if (offset != 0) visit(i, j, offset);
      });
    };
    product.set_factors();
    for_each_outlier(
        [&](int i, int j, int) { product.stashed(i, j) = std::exchange(product.entry(i, j), 0); });
    openblas::run([&] { multiply_halves(product); });
    for_each_outlier(
        [&](int i, int j, int offset) { product.entry(i, j) = product.restored(i, j, offset); });
  });
}

}  // namespace ladle::solvers::split
