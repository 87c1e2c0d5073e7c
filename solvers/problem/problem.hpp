#pragma once

#include "solvers/matrix/sources/source.hpp"
#include "solvers/problem/saved_factors.hpp"

namespace ladle::solvers {

// What a job asks of a matrix A, or of each in a batch, found to be sound.
//
// What is factored is M, which is never wider than it is tall: A itself, or A^H where A is wide, or
// is square and lies in its file row by row.
struct Problem {
  // The operands stand for the spec's `a` and `b`. Either may be null.
  Problem(const Spec& spec, OperandPtr matrix, OperandPtr rhs, const Catalog& catalog);

  bool square() const { return rows == columns; }
  bool tall() const { return rows > columns; }
  bool wide() const { return rows < columns; }
  Index height() const { return std::max(rows, columns); }  // M's rows
  Index order() const { return std::min(rows, columns); }   // M's columns
  Bytes scalar_bytes() const { return element_type(type).size; }

  ScalarType factor_type() const { return {type.complex, type.single || mixed}; }

  // The same job in double precision throughout, for when `mixed` gives way.
  Problem in_double() const;

  // How A acts in the equations. A^T x = b is solved as A^H conj(x) = conj(b).
  Op system_op() const { return system == SystemOp::plain ? Op::plain : Op::adjoint; }

  // Of the equations, which `system` may transpose: the rows of b, and of x.
  Index equations() const { return system == SystemOp::plain ? rows : columns; }
  Index unknowns() const { return system == SystemOp::plain ? columns : rows; }

  // Whether `weights`, `ridge` or `rank_tolerance` make it a least-squares problem of any shape.
  bool regression() const { return weights || has_ridge || rank_tolerance; }

  bool shifted() const { return shift != 0 || imaginary_shift != 0 || shifts; }
  bool has_complex_shift() const;

  // How M acts when A acts as `op`.
  Op on_factored(Op op) const { return adjoint ? opposite(op) : op; }

  // Whether that entry of `a` lies in the half that `triangle` names, if it names one.
  bool counts(Index row, Index column) const {
    return !triangle || row == column || (row > column) == (triangle == Triangle::lower);
  }

  // Whether M's columns are A's rows as they lie in the file, which can be read in pieces.
  bool has_plain_rows() const;

  // Whether A is Hermitian by its format or by the job's word.
  bool declared_hermitian() const;
  // Whether A equals its transpose, likewise.
  bool declared_symmetric() const;
  bool gives_inertia() const;
  // The method to start with, unless a look at A suggests Cholesky.
  Method planned_method() const;
  // The method that a square layout makes room for. `auto` is planned again if it comes to need
  // more.
  Method laid_out_method() const {
    return method == Method::automatic ? first_try.value_or(first_method(false)) : method;
  }
  // The last method that the job may come to.
  Method last_method() const { return method == Method::automatic ? last_resort() : method; }

  DecodeNeed decode_need(int threads) const;

  std::vector<std::string> warnings() const;  // of the inputs' readers, and `remarks`

  std::string name;  // of A, for messages
  OperandPtr a;      // null if saved factors stand in for it
  OperandPtr b;      // may be null
  std::optional<SavedFactors> saved;
  std::optional<Index> batch;  // how many systems, if `a` has an axis for them
  Index rows = 0;
  Index columns = 0;
  Index added_rows = 0;  // that a regression has put above A, and to its left
  Index added_columns = 0;
  Index nrhs = 0;
  Shape rhs_axes;           // those of b that count the right-hand sides: none, or one
  bool shared_rhs = false;  // a batch has one b for all its systems
  ScalarType type;          // of the results
  bool was_mixed = false;   // and has given way to double
  bool mixed = false;       // `type` is double, and the factors are single
  bool complex_matrix = false;
  bool adjoint = false;  // M = A^H
  Method method;
  std::optional<Triangle> triangle;
  std::optional<Symmetry> symmetry;
  double shift = 0;
  double imaginary_shift = 0;
  ArrayPtr shifts;  // one for each row, in place of those two; may be null
  SystemOp system;
  OperandPtr weights;  // one for each equation; may be null
  double ridge;
  bool has_ridge;  // even if it is 0
  std::optional<double> rank_tolerance;
  std::optional<Index> block_size;
  Wanted want;
  Omitted omit;
  OutputName output;
  std::vector<std::string> remarks;  // warnings of its own
  std::optional<Method> first_try;   // of `auto`, once a run has left the earlier methods behind
  bool wants_one_block = false;      // once LDLT has found no good pivots in narrower ones
  std::optional<Footprint> library_workspace;  // once a run has found its model too small

 private:
  void check_operands(const Spec& spec) const;
  void take_shape_of_a();
  void adopt(const Spec& spec, const SavedFactors& factors);
  void take_shift(const Shift& given, const Catalog& catalog);
  void take_shape_of_b();
  void take_weights(const Source& source, const Catalog& catalog);
  void check_wanted() const;
  void fold_into_a(const Spec& spec);
  void adopt_precision(const Spec& spec, const SavedFactors& factors);
  void give_up_mixed_if_needed();
  void check_keys(const Spec& spec) const;
};

}  // namespace ladle::solvers
