#include "solvers/problem/problem.hpp"
#include <algorithm>
#include "solvers/matrix/sources/shifted.hpp"
#include "solvers/matrix/sources/stored.hpp"
#include "solvers/problem/row_vector.hpp"

namespace ladle::solvers {
namespace {

bool holds_complex(const OperandPtr& operand) {
  return operand && operand->info.type.kind == ElementType::Kind::complex;
}

// Fails unless it is `count` numbers, as a vector or as one column.
void check_vector(const ArrayInfo& info, const char* key, Index count, const std::string& matrix) {
  if (!info.type.is_number()) fail("{} holds {}, not numbers.", info.where, info.type.name());
  if (info.shape == Shape{count} || info.shape == Shape{count, 1}) return;
  fail("{0} has the shape {1}, but {2} has {3} rows, so `{4}` is ({3},).", info.where,
       format_shape(info.shape), matrix, count, key);
}

// That of the equations' matrix, and its shape.
std::string name_and_shape(const Problem& problem) {
  return fmt::format("{}{} has the shape ({}, {})",
                     problem.system == SystemOp::plain ? "" : "the transpose of ", problem.name,
                     problem.equations(), problem.unknowns());
}

// Where `auto` starts with a description that Cholesky would not suit. LDLT's solutions lean on
// refinement, which an inverse does not get, nor may a later job.
std::optional<Method> suggested_method(const Problem& problem) {
  if (problem.method != Method::automatic || !problem.a || !problem.a->indefinite ||
      !problem.declared_hermitian()) {
    return std::nullopt;
  }
  const Wanted& want = problem.want;
  return want.inverse || want.inverse_diagonal || want.factors ? Method::lu : Method::ldlt;
}

}  // namespace

Problem::Problem(const Spec& spec, OperandPtr matrix, OperandPtr rhs, const Catalog& catalog)
    : a(std::move(matrix)),
      b(std::move(rhs)),
      type{.single = spec.precision == Precision::single_precision},
      mixed(spec.precision == Precision::mixed),
      complex_matrix(holds_complex(a)),
      method(spec.method),
      triangle(spec.triangle),
      symmetry(spec.symmetry),
      system(spec.system),
      ridge(spec.ridge.value_or(0)),
      has_ridge(spec.ridge),
      rank_tolerance(spec.rank_tolerance),
      block_size(spec.block_size),
      want(spec.want),
      omit(spec.omit),
      output(spec.output) {
  const bool reads_half = traits_of(method).perturbs && a && !spec.factors;
  if (reads_half && !triangle && (symmetry || !(a->info.symmetric || a->hermitian)))
    triangle = Triangle::lower;
  check_operands(spec);
  if (a) take_shape_of_a();
  if (spec.shift) take_shift(*spec.shift, catalog);
  type.complex = complex_matrix;
  if (spec.factors && !batch) adopt(spec, saved.emplace(*spec.factors, catalog));
  type.complex |= holds_complex(b);
  if (b) take_shape_of_b();
  if (spec.weights) take_weights(*spec.weights, catalog);
  if ((!square() || regression()) && method == Method::automatic) method = last_resort();
  first_try = suggested_method(*this);
  check_keys(spec);
  check_wanted();
  if (reads_half && !declared_hermitian() && !declared_symmetric()) {
    fail("a complex `shift` leaves {} neither Hermitian nor symmetric. Use `method: lu`.", name);
  }
  if (reads_half && batch) {
    remarks.emplace_back("a batch takes lu in place of ldlt, and has no `inertia`");
    method = Method::lu;
  }
  fold_into_a(spec);
  give_up_mixed_if_needed();
}

void Problem::check_operands(const Spec& spec) const {
  if (!a && !spec.factors) fail("a solve needs `a` or `factors`.");
  for (const OperandPtr& operand : {a, b}) {
    if (operand && !operand->info.type.is_number()) {
      fail("{} holds {}, not numbers.", operand->info.where, operand->info.type.name());
    }
  }
  if (want.quadratic_form && !b) fail("`quadratic_form` needs `b`.");
  if (spec.factors) return;  // they say how `a` was read
  if (symmetry && !triangle) fail("`symmetry` needs `triangle`.");
  if (!triangle || !complex_matrix) return;
  if (!symmetry) {
    fail("{} is complex, so `{}` needs `symmetry: symmetric` or `symmetry: hermitian`.",
         a->info.where, spec.triangle ? "triangle" : "method: ldlt");
  }
  if (symmetry == Symmetry::symmetric && traits_of(method).definite) {
    fail("{} needs a Hermitian matrix, and {} is complex symmetric. Use `method: lu` or `ldlt`.",
         traits_of(method).title, a->info.where);
  }
}

void Problem::take_shape_of_a() {
  name = a->info.where;
  const Shape& shape = a->info.shape;
  if (shape.size() == 3) {
    batch = shape[0];
    if (shape[1] != shape[2] || shape[1] == 0) {
      fail(
          "{} has the shape {}, but a batch is (batch, n, n), with n at least 1. Solve a "
          "rectangular system on its own, with `select`.",
          name, format_shape(shape));
    }
  } else if (shape.size() != 2 || element_count(shape) == 0) {
    fail("{} has the shape {}, but `a` is (m, n) or (batch, n, n), with m and n at least 1.", name,
         format_shape(shape));
  }
  rows = shape[shape.size() - 2];
  columns = shape.back();
  adjoint = wide() || (square() && a->info.layout == Layout::row_major);
}

void Problem::adopt(const Spec& spec, const SavedFactors& factors) {
  if (a && (rows != factors.rows() || columns != factors.columns())) {
    fail("{} has the shape {}, but {} holds the factors of a ({}, {}) matrix.", name,
         format_shape(a->info.shape), factors.where, factors.rows(), factors.columns());
  }
  if (!a) name = "the matrix of " + factors.where;
  rows = factors.rows();
  columns = factors.columns();
  const auto agree = [&](bool agrees, const char* key) {
    if (agrees) return;
    fail("`{0}` contradicts the factors in {1}. Leave `{0}` out, or factor the matrix again.", key,
         factors.where);
  };
  // A mixed job that gave way has saved double factors.
  agree(!spec.precision || mixed || type.single == factors.type().single, "precision");
  agree(!has_complex_shift() || factors.type().complex, "shift");
  // A complex `b` or `shift` makes complex factors of a real matrix, and they do not say how the
  // triangle of a complex one is mirrored.
  const bool mirrors_reals = factors.record && factors.record->triangle &&
                             !(factors.record->complex_matrix && factors.record->symmetry);
  if ((complex_matrix && !factors.type().complex) || (holds_complex(a) && mirrors_reals)) {
    fail("{} is complex, but {} holds the factors of a real matrix.", name, factors.where);
  }
  if (want.factors)
    fail("{} holds these factors already. Remove `factors` from `want`.", factors.where);
  adopt_precision(spec, factors);
  if (!factors.record) return;

  const FactorRecord& record = *factors.record;
  agree(!spec.shift || (shift == record.shift && imaginary_shift == record.imaginary_shift &&
                        (shifts != nullptr) == record.has_shifts),
        "shift");
  agree(!triangle || triangle == record.triangle, "triangle");
  agree(!symmetry || !record.complex_matrix || symmetry == record.symmetry, "symmetry");
  agree(method == Method::automatic || method == record.method, "method");
  agree(!block_size || std::min(*block_size, order()) == record.width, "block_size");
  shift = record.shift;
  imaginary_shift = record.imaginary_shift;
  if (!shifts) shifts = factors.shifts;
  triangle = record.triangle;
  symmetry = record.symmetry;
  method = record.method;
  block_size = record.width;
  adjoint = record.adjoint;
  complex_matrix = record.complex_matrix || holds_complex(a);
}

void Problem::adopt_precision(const Spec& spec, const SavedFactors& factors) {
  if (!spec.precision && factors.record) mixed = factors.record->mixed;
  if (mixed && !factors.type().single) {
    remarks.push_back(fmt::format(
        "{} holds double factors, so double precision is used in place of mixed", factors.where));
    mixed = false;
  }
  if (mixed && !a) {
    fail(
        "the factors in {} are single, and `precision: mixed` needs `a` to refine their solutions. "
        "Give `a`, or use `precision: single`.",
        factors.where);
  }
  type = {factors.type().complex, factors.type().single && !mixed};
}

void Problem::give_up_mixed_if_needed() {
  const char* const reason = batch || !square() || regression()      ? "needs one square system"
                             : want.inverse || want.inverse_diagonal ? "cannot refine an inverse"
                                                                     : nullptr;
  if (!mixed || reason == nullptr) return;
  remarks.push_back(fmt::format("mixed precision {}, so double is used", reason));
  *this = in_double();
}

Problem Problem::in_double() const {
  Problem other = *this;
  other.mixed = false;
  other.was_mixed = true;
  other.saved.reset();
  other.first_try = suggested_method(other);
  other.library_workspace.reset();
  return other;
}

void Problem::take_shift(const Shift& given, const Catalog& catalog) {
  shift = given.number.real();
  imaginary_shift = given.number.imag();
  if (given.each) shifts = open_with_rows(catalog, *given.each, rows);
  complex_matrix |= has_complex_shift();
}

void Problem::take_weights(const Source& source, const Catalog& catalog) {
  weights = stored(open_with_rows(catalog, source, equations()));
  check_vector(weights->info, "weights", equations(),
               system == SystemOp::plain ? name : "the transpose of " + name);
  if (holds_complex(weights)) fail("{} is complex, but `weights` are real.", weights->info.where);
}

void Problem::take_shape_of_b() {
  const Shape& shape = b->info.shape;
  shared_rhs = batch && shape == Shape{rows};
  const Shape leading = batch && !shared_rhs ? Shape{*batch, rows} : Shape{equations()};
  const auto [missing, rest] = std::ranges::mismatch(leading, shape);
  rhs_axes.assign(rest, shape.end());
  nrhs = element_count(rhs_axes);
  if (missing == leading.end() && rhs_axes.size() <= 1 && (nrhs > 0 || batch)) return;
  if (batch) {
    fail(
        "{0} has the shape {1}, but for a batch of shape {2} `b` is ({4},), ({3}, {4}) or ({3}, "
        "{4}, k).",
        b->info.where, format_shape(shape), format_shape(a->info.shape), *batch, rows);
  }
  fail(
      "{0} has the shape {1}, but {2} has {3} {4}, so `b` is ({3},) or ({3}, k), with k at least "
      "1.",
      b->info.where, format_shape(shape), name, equations(),
      system == SystemOp::plain ? "rows" : "columns");
}

void Problem::check_keys(const Spec& spec) const {
  if (batch && (want.factors || spec.factors)) {
    fail("a batch cannot save or reuse factors. Use `want: [inverse]`, or `select` one system.");
  }
  if (batch && block_size) fail("a batch's systems are not cut into panels. Remove `block_size`.");
  if (batch && regression()) {
    fail(
        "a batch has square systems, and takes no `weights`, `ridge` or `rank_tolerance`. `select` "
        "one system, or use `shift`.");
  }
  if (has_complex_shift() && traits_of(method).definite) {
    fail("{} needs a Hermitian matrix, and so a real `shift`. Use `method: auto`.",
         traits_of(method).title);
  }
  if (block_size && *block_size < 1) fail("`block_size` must be at least 1.");
  const auto needs_square = [&](bool asked, const std::string& what) {
    if (!asked || square()) return;
    fail("{} needs a square matrix, but {} has the shape ({}, {}).", what, name, rows, columns);
  };
  needs_square(!traits_of(method).rectangular, fmt::format("`method: {}`", name_of(method)));
  needs_square(triangle.has_value(), "`triangle`");
  needs_square(shifted(), "`shift`");
  if (shifts) check_vector(shifts->info(), "shift", rows, name);
  needs_square(want.inverse, "`inverse`");
  needs_square(want.quadratic_form, "`quadratic_form`");
  if (want.inverse_diagonal && equations() < unknowns()) {
    fail("`inverse_diagonal` needs at least as many rows as columns, but {}.",
         name_and_shape(*this));
  }
  // Pivots are stored as numbers of the working type.
  if (factor_type().single && square() && rows > Index{1} << std::numeric_limits<float>::digits) {
    fail("{} is too large for factors in single precision.", name);
  }
}

// Only square systems and batches heed `triangle`, `shift` and `system`. Elsewhere they become part
// of `a`.
void Problem::fold_into_a(const Spec& spec) {
  const bool transposes = system != SystemOp::plain;
  if (batch || (square() && !regression()) || !(transposes || triangle || shifted())) return;
  if (spec.factors || want.factors) {
    fail("with `{}`, only a square system that is no regression can save or use factors.",
         transposes ? "system"
         : triangle ? "triangle"
                    : "shift");
  }
  const Diagonal added{shifts ? 1.0 : std::complex(shift, imaginary_shift), shifts};
  const auto complete = [added, half = triangle, op = system,
                         hermitian = symmetry == Symmetry::hermitian]<Scalar T>(
                            SourcePtr<T> source, ReadContext& reading) {
    if (half) source = std::make_shared<Symmetric<T>>(source, half == Triangle::lower, hermitian);
    source = with_shift(source, added, reading);
    if (op != SystemOp::plain)
      source = std::make_shared<Adjoint<T>>(source, op == SystemOp::adjoint);
    return source;
  };
  const std::shared_ptr<Operand> folded = adapted(a, complete);
  ArrayInfo& info = folded->info;
  if (has_complex_shift()) {
    info.type = element_type_of<std::complex<double>>();
    folded->hermitian = false;
  }
  if (shifts) {
    folded->decode_need = [own = a->decode_need, each = shifts](int threads) {
      return larger_of(own(threads), each->decode_need(threads));
    };
  }
  info.contiguous &= !triangle;
  if (transposes) {
    info.where = "the transpose of " + info.where;
    info.layout = opposite(info.layout);
    std::ranges::reverse(info.shape);
  }
  a = folded;
  shift = imaginary_shift = 0;
  shifts = nullptr;
  triangle.reset();
  symmetry.reset();
  system = SystemOp::plain;
  take_shape_of_a();
}

void Problem::check_wanted() const {
  const auto needs = [&](Result result, bool given, const char* what) {
    if (given || std::ranges::find(want.usual, result) == want.usual.end()) return;
    fail("`{}` needs {}. Remove it from `want`.", name_of(result), what);
  };
  for (const Result result : {Result::x, Result::backward_error, Result::residual_norm}) {
    needs(result, b != nullptr, "`b`");
  }
  needs(Result::x, !omit.x, "to be written, but `omit` names it");
  needs(Result::residual_norm, equations() > unknowns() || regression(), "a least-squares problem");
  for (const Result result : {Result::logdet, Result::sign}) {
    needs(result, square() && !regression(), "a square system");
  }
  needs(Result::rank, rank_tolerance.has_value(), "`rank_tolerance`");
  needs(Result::info, batch.has_value(), "a batch");
  if (want.inertia && !gives_inertia()) {
    fail("`inertia` needs `method: ldlt`, and one real symmetric or Hermitian matrix.");
  }
  if (want.covariance && (batch || equations() <= unknowns())) {
    fail("`covariance` needs more rows than columns, but {}.", name_and_shape(*this));
  }
}

bool Problem::has_complex_shift() const {
  return imaginary_shift != 0 || (shifts && shifts->type().kind == ElementType::Kind::complex);
}

bool Problem::has_plain_rows() const {
  return a && a->info.contiguous && a->info.layout == Layout::row_major && adjoint && !triangle;
}

bool Problem::declared_hermitian() const {
  if (has_complex_shift()) return false;
  if (complex_matrix) return triangle ? symmetry == Symmetry::hermitian : a && a->hermitian;
  return triangle || (a && a->info.symmetric);
}

bool Problem::declared_symmetric() const {
  if (!triangle) return a && a->info.symmetric;
  return symmetry != Symmetry::hermitian || !(a ? holds_complex(a) : complex_matrix);
}

bool Problem::gives_inertia() const {
  if (saved && !saved->record && want.inertia) return true;  // an earlier job has yet to save them
  // Saved factors are what they were made as, whatever this job's `a` says of itself.
  const bool hermitian =
      saved ? symmetry == Symmetry::hermitian && !has_complex_shift() : declared_hermitian();
  return !batch && traits_of(method).perturbs && (!complex_matrix || hermitian);
}

Method Problem::planned_method() const {
  return method == Method::automatic ? first_try.value_or(first_method(declared_hermitian()))
                                     : method;
}

DecodeNeed Problem::decode_need(int threads) const {
  DecodeNeed need = saved ? saved->panels->decode_need(threads) : DecodeNeed{};
  for (const OperandPtr& operand : {a, b, weights, shifts ? stored(shifts) : nullptr}) {
    if (!operand) continue;
    const DecodeNeed own = operand->decode_need(threads);
    // A batch reads both side by side.
    need = {std::max(need.least, own.least),
            batch ? checked_add(need.useful, own.useful) : std::max(need.useful, own.useful)};
  }
  return need;
}

std::vector<std::string> Problem::warnings() const {
  std::vector<std::string> all = remarks;
  for (const OperandPtr& operand : {a, b, weights, shifts ? stored(shifts) : nullptr}) {
    if (operand)
      all.insert(all.end(), operand->info.warnings.begin(), operand->info.warnings.end());
  }
  return all;
}

}  // namespace ladle::solvers
