#pragma once

#include <cstdint>

#include "solvers/matrix/view.hpp"
#include "solvers/problem/spec.hpp"
#include "solvers/problem/summary.hpp"

// The stored form of a factorization, which docs/solve.md describes. Later releases must read it.
namespace ladle::solvers {

// Factors are written in version 1 unless their shift is more than a real number, which a reader of
// that version would ignore.
inline constexpr int factors_format_version = 2;

// The attributes of an output's `factors` group.
struct FactorRecord {
  Method method = Method::lu;
  Index width = 0;  // of a panel
  bool adjoint = false;
  bool complex_matrix = false;
  bool mixed = false;  // they are single, for solutions in double
  double shift = 0;
  double imaginary_shift = 0;
  bool has_shifts = false;  // one for each row, in a dataset
  std::optional<Triangle> triangle;
  std::optional<Symmetry> symmetry;
  Summary summary;
  std::uint64_t checksum = 0;  // of the panels and the exponents

  void write(Sink& output) const;  // on the root rank
};

// On the root rank. It is apart from the record, since counting may need the factors' memory.
void save_inertia(const Inertia& inertia, Sink& output);

// The datasets of that group: the panels, and the exponents of A's rows and of its columns.
std::vector<DatasetSpec> factor_datasets(const OutputName& output, ScalarType type, Index rows,
                                         Index columns, Index footer);

// And that of a shift for each row.
DatasetSpec shifts_dataset(const OutputName& output, const Array& shifts);

// An earlier job's factors, of which only the metadata has been read.
struct SavedFactors {
  SavedFactors(const Source& source, const Catalog& catalog);

  Index rows() const { return row_exponents->rows(); }
  Index columns() const { return column_exponents->rows(); }
  ScalarType type() const;

  std::string where;
  ArrayPtr panels;  // each row is a column of the factors, with its footer
  ArrayPtr row_exponents;
  ArrayPtr column_exponents;
  ArrayPtr shifts;                     // may be null
  std::optional<FactorRecord> record;  // none while an earlier job has yet to write them
};

// One number's term of the checksum. It depends on the value and not on its type, and zero adds
// nothing, so real factors have the same checksum when they are read as complex.
std::uint64_t checksum_term(double value, Index position);

// The terms of a tile of the panels, whose columns are `height` long.
template <Scalar T>
std::uint64_t checksum_terms(HostMatrix<T> tile, const Box& place, Index height) {
  std::uint64_t sum = 0;
  for (Index j = 0; j < tile.columns(); ++j) {
    for (Index i = 0; i < tile.rows(); ++i) {
      const Index position = 2 * ((place.columns.begin + j) * height + place.rows.begin + i);
      sum += checksum_term(std::real(tile(i, j)), position);
      if constexpr (is_complex<T>) sum += checksum_term(tile(i, j).imag(), position + 1);
    }
  }
  return sum;
}

}  // namespace ladle::solvers
