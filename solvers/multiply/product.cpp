#include "solvers/multiply/product.hpp"

#include <algorithm>

#include "solvers/described/operand.hpp"

namespace ladle::solvers::multiply {

Product::Product(const Spec& spec, const Catalog& catalog) {
  Composer composer(catalog);
  tiled = composer.compose(spec.a);
  const Composition right = composer.compose(spec.b, {.rows = tiled.columns()});
  for (const Composition* matrix : {&std::as_const(tiled), &right}) {
    if (matrix->shape.size() <= 2) continue;
    fail(
        "{} has the shape {}, but `multiply` takes matrices and vectors. Use `select` for one of a "
        "batch.",
        matrix->where, format_shape(matrix->shape));
  }
  m = tiled.rows();
  k = tiled.columns();
  n = right.columns();
  if (right.rows() != k) {
    fail("`b` needs a row for each column of `a`, but {} has the shape {}, and {} has {}.{}",
         tiled.where, format_shape(tiled.shape), right.where, format_shape(right.shape),
         right.rows() == m ? " Give `a` the key `transpose: true`."
         : n == k          ? " Give `b` the key `transpose: true`."
                           : "");
  }
  type = {tiled.is_complex() || right.is_complex(), spec.single};
  c = {spec.output.path_of("c"), element_type(type),
       right.shape.size() == 1 ? Shape{m} : Shape{m, n}};

  const OperandPtr whole = described(tiled);
  b = described(right);
  warnings = whole->info.warnings;
  warnings.insert(warnings.end(), b->info.warnings.begin(), b->info.warnings.end());
  decode_need = [left = whole->decode_need, other = b->decode_need](int threads) {
    DecodeNeed need = larger_of(left(threads), other(threads));
    need.useful = checked_add(left(threads).useful, other(threads).useful);
    return need;
  };

  if ((n + probes) * (type.complex ? 2 : 1) <= most_fused_vectors) {
    const auto is_kernel = [](const Term& term) { return term.kind == Description::Kind::kernel; };
    std::ranges::copy_if(tiled.terms, std::back_inserter(fused), is_kernel);
    std::erase_if(tiled.terms, is_kernel);
  }
  a = described(tiled);
  for (const bool conjugated : {false, true}) {
    if (mirror || !fused.empty()) break;
    const Reflection reflection{true, conjugated};
    const std::optional<double> ratio = right.ratio_to(tiled.reflected(reflection));
    // B's tiles are made of A's. By a wider ratio, they could underflow where C does not.
    const double widest = type.single ? 1e18 : 1e150;
    if (ratio && std::abs(*ratio) < widest && std::abs(*ratio) > 1 / widest)
      mirror = {*ratio, reflection};
  }
}

double Product::flops(Index rows, Index columns, Index depth) const {
  return (type.complex ? 8 : 2) * static_cast<double>(rows) * static_cast<double>(columns) *
         static_cast<double>(depth);
}

Box Product::extent(const Box& box) const {
  const auto hull = [](Range one, Range other) {
    return Range{std::min(one.begin, other.begin), std::max(one.end, other.end)};
  };
  Box all;
  for (const Term& term : tiled.terms) {
    const Box part = term.within(box);
    if (part.size() == 0) continue;
    all = all.size() == 0 ? part : Box{hull(all.rows, part.rows), hull(all.columns, part.columns)};
  }
  return all;
}

}  // namespace ladle::solvers::multiply
