#include "solvers/described/composition.hpp"

#include <algorithm>

#include "solvers/described/coordinates.hpp"
#include "solvers/matrix/sources/radial.hpp"
#include "solvers/problem/row_vector.hpp"

namespace ladle::solvers {
namespace {

bool holds_complex_numbers(const ArrayPtr& array) {
  return array && array->type().kind == ElementType::Kind::complex;
}

template <class Item>
Index place_among(std::vector<Item>& items, const Item& item) {
  const Index place = std::ranges::find(items, item) - items.begin();
  if (place == std::ssize(items)) items.push_back(item);
  return place;
}

// A few names, as in "A, B and C".
std::string list_parts(const std::vector<std::string>& parts) {
  const std::size_t shown = parts.size() <= 5 ? parts.size() - 1 : 4;
  std::string text;
  for (std::size_t k = 0; k < shown; ++k) text += parts[k] + (k + 1 < shown ? ", " : " and ");
  return text + (parts.size() <= 5 ? parts.back() : fmt::format("{} more", parts.size() - shown));
}

// Rows of 0 would grow to make up for a vector that is taken for a row.
void refuse_lying_vector(const std::vector<std::vector<Description>>& blocks,
                         const Description& described, const Composition& block) {
  const auto is_zero = [](const auto& row) { return row[0].kind == Description::Kind::zero; };
  const ArrayPtr& array = block.terms.front().array;
  if (!array || block.rows() > 1 || !is_row_vector(described.source, *array) ||
      std::ranges::none_of(blocks, is_zero)) {
    return;
  }
  fail(
      "{} is a row vector, and in `blocks` it stays a row. For a column, give it `transpose: "
      "true`; for a row, also `select: 0`.",
      block.where);
}

// The heights of a block matrix's rows of blocks, or the widths of its columns.
class BlockSizes {
 public:
  BlockSizes(const char* line, std::size_t count) : line_(line), sizes_(count), givers_(count) {}

  void note(std::size_t line, Index size, const Composition& block) {
    if (!sizes_[line]) std::tie(sizes_[line], givers_[line]) = std::tie(size, block.where);
    if (sizes_[line] == size) return;
    fail("in {0} {1} of `blocks` (counting from 1), {2} has {3} {0}s, but {4} has the shape {5}.",
         line_, line + 1, givers_[line], sizes_[line].value_or(0), block.where,
         format_shape(block.shape));
  }

  // Where each starts, and the end.
  std::vector<Index> offsets(std::optional<Index> total) const {
    Index known = 0;
    for (const std::optional<Index>& size : sizes_) known = checked_add(known, size.value_or(0));
    const bool has_rest = total && std::ranges::count(sizes_, std::optional<Index>()) == 1;
    if (has_rest && *total < known) {
      fail("`blocks` has {0} {1}s without its {1} of 0, but only {2} are needed.", known, line_,
           *total);
    }
    std::vector<Index> starts{0};
    for (const std::optional<Index>& size : sizes_) {
      if (!size && !has_rest) {
        fail(
            "{} {} of `blocks` (counting from 1) holds only 0, so its size is not known. Give it a "
            "block.",
            line_, starts.size());
      }
      starts.push_back(starts.back() + size.value_or(total.value_or(0) - known));
    }
    return starts;
  }

 private:
  const char* line_;
  std::vector<std::optional<Index>> sizes_;
  std::vector<std::string> givers_;
};

}  // namespace

Term Term::reflected(Reflection by) const {
  Term other = *this;
  if (by.transposed) {
    other.place = transposed(place);
    std::swap(other.kernel.rows, other.kernel.columns);
  }
  const bool has_sides = kind == Description::Kind::stored && !array->info().symmetric;
  other.reflection =
      reflection.then({by.transposed && has_sides, by.conjugated && holds_complex_numbers(array)});
  return other;
}

Box Term::within(const Box& box) const {
  const Box both{intersect(place.rows, box.rows), intersect(place.columns, box.columns)};
  if (kind != Description::Kind::diagonal) return both;
  const Box own = relative(both, place);
  const Range met = intersect(own.rows, own.columns);
  return {shifted(met, place.rows.begin), shifted(met, place.columns.begin)};
}

bool Term::operator==(const Term& other) const {
  return place.rows == other.place.rows && place.columns == other.place.columns &&
         std::tie(kind, scale, array, reflection, kernel) ==
             std::tie(other.kind, other.scale, other.array, other.reflection, other.kernel);
}

bool Composition::is_complex() const {
  return std::ranges::any_of(terms, holds_complex_numbers, &Term::array);
}

Composition Composition::reflected(Reflection by) const {
  Composition other = *this;
  for (Term& term : other.terms) term = term.reflected(by);
  if (!by.transposed) return other;
  if (shape.size() > 2) {
    fail(
        "{} has the shape {}, but `transpose` needs a matrix or a vector. For a batch, use "
        "`system: transposed`.",
        where, format_shape(shape));
  }
  other.where = "the transpose of " + where;
  other.shape = {columns(), rows()};
  return other;
}

std::optional<double> Composition::ratio_to(const Composition& other) const {
  if (rows() != other.rows() || columns() != other.columns()) return std::nullopt;
  if (std::ranges::is_permutation(terms, other.terms)) return 1;
  if (terms.size() != other.terms.size()) return std::nullopt;
  const double ratio = terms[0].scale / other.terms[0].scale;
  const auto agree = [&](Term mine, const Term& theirs) {
    const double miss =
        std::abs(std::exchange(mine.scale, theirs.scale) / theirs.scale / ratio - 1);
    return mine == theirs && miss <= 2 * epsilon<double>;
  };
  return std::ranges::equal(terms, other.terms, agree) ? std::optional(ratio) : std::nullopt;
}

Composition Composer::compose(const Description& description, KnownSides sides) {
  using enum Description::Kind;
  if (description.transpose) std::swap(sides.rows, sides.columns);
  const Description::Kind kind = description.kind;
  Composition matrix = kind == kernel     ? of_kernel(description)
                       : kind == sum      ? of_sum(description.terms, sides)
                       : kind == blocks   ? of_blocks(description.blocks, sides)
                       : kind == diagonal ? of_diagonal(description.source)
                                          : of_array(description.source, sides);
  matrix.points = points_;
  if (matrix.parts.empty()) matrix.parts = {matrix.where};
  for (Term& term : matrix.terms) {
    const bool is_exact =
        term.scale == 0 || term.scale == 1 || description.scale == 0 || description.scale == 1;
    term.scale *= description.scale;
    if (is_exact || std::isnormal(term.scale)) continue;
    fail("the product of the `scale`s of {} {}.", matrix.where,
         std::isfinite(term.scale) ? "underflows" : "overflows");
  }
  return matrix.reflected({description.transpose, description.conjugate});
}

ArrayPtr Composer::open(const Source& source) {
  for (const auto& [known, array] : opened_) {
    if (known == source) return array;
  }
  ArrayPtr array = catalog_.array(source);
  const ArrayInfo& info = array->info();
  if (!info.type.is_number()) fail("{} holds {}, not numbers.", info.where, info.type.name());
  if (info.shape.empty()) fail("{} is one number, and not a vector or a matrix.", info.where);
  opened_.emplace_back(source, array);
  return array;
}

Index Composer::point_set(const Source& source) {
  const ArrayPtr array = open(source);
  const ArrayInfo& info = array->info();
  if (holds_complex_numbers(array)) fail("{} is complex, but points are real.", info.where);
  if (info.shape.size() > 2 || array->columns() == 0) {
    fail("{} has the shape {}, but points are (n, d) or (n,), with d at least 1.", info.where,
         format_shape(info.shape));
  }
  return place_among(points_->arrays, array);
}

// A row vector holds points on a line, unless the others have as many coordinates as it has
// numbers.
std::pair<Index, Index> Composer::point_sets(const Source& points, const Source& to) {
  const auto set_of = [&](const Source& source, const Source& others) {
    const bool is_one_point =
        !is_row_vector(others, *open(others)) && open(others)->columns() == open(source)->columns();
    const bool stands = is_row_vector(source, *open(source)) && !is_one_point;
    return point_set(stands ? first_row(source) : source);
  };
  return {set_of(points, to), set_of(to, points)};
}

Composition Composer::of_array(const Source& source, KnownSides sides) {
  ArrayPtr array = open(source);
  if (is_row_vector(source, *array) && array->columns() == sides.rows) {
    array = open(first_row(source));
  }
  return {array->info().where,
          array->shape(),
          {{.place = {{0, array->rows()}, {0, array->columns()}}, .array = array}}};
}

Composition Composer::of_diagonal(const Source& source) {
  const ArrayPtr array = open(source);
  const ArrayInfo& info = array->info();
  if (info.shape.size() == 2 && array->rows() == 1 && !source.select && !source.packed_lower) {
    return of_diagonal(first_row(source));
  }
  if (array->columns() != 1) {
    fail("{} has the shape {}, but a `diagonal` is a vector.", info.where,
         format_shape(info.shape));
  }
  const Range all{0, array->rows()};
  return {"the diagonal matrix of " + info.where,
          {all.end, all.end},
          {{.kind = Description::Kind::diagonal, .place = {all, all}, .array = array}}};
}

Composition Composer::of_kernel(const Description& kernel) {
  const auto [rows, columns] = point_sets(kernel.source, kernel.to.value_or(kernel.source));
  const Array& points = *points_->arrays[rows];
  const Array& to = *points_->arrays[columns];
  const Index axes = points.columns();
  if (to.columns() != axes) {
    fail(
        "a kernel's `points` and `to` need the same number of coordinates, but {} has the shape "
        "{}, and {} has {}.",
        points.info().where, format_shape(points.shape()), to.info().where,
        format_shape(to.shape()));
  }
  require_same_coordinates(points, to);
  const Index lengths = std::ssize(kernel.length);
  if (lengths > 1 && lengths != axes) {
    fail(
        "`length` has {} numbers, but {} has the shape {}. Give one number, or one for each of its "
        "coordinates.",
        lengths, points.info().where, format_shape(points.shape()));
  }
  points_->pair(rows, columns);
  std::vector<double> inverses(axes, 1);
  for (Index axis = 0; axis < axes && lengths > 0; ++axis)
    inverses[axis] /= kernel.length[axis % lengths];
  const Term term{
      .kind = Description::Kind::kernel,
      .place = {{0, points.rows()}, {0, to.rows()}},
      .kernel = {kernel.radial, rows, columns, place_among(points_->inverse_lengths, inverses)}};
  return {fmt::format("the {} kernel on {}{}", name_of(kernel.radial), points.info().where,
                      rows == columns ? "" : " and " + to.info().where),
          {points.rows(), to.rows()},
          {term}};
}

Composition Composer::of_sum(const std::vector<Description>& terms, KnownSides sides) {
  Composition sum = compose(terms.at(0), sides);
  const auto as_matrix = [](Shape shape) {
    if (shape.size() == 1) shape.push_back(1);
    return shape;
  };
  for (std::size_t k = 1; k < terms.size(); ++k) {
    const Composition next = compose(terms[k], {sum.rows(), sum.columns()});
    if (as_matrix(next.shape) != as_matrix(sum.shape)) {
      fail("the terms of a `sum` need one shape, but {} has {}, and {} has {}.", sum.where,
           format_shape(sum.shape), next.where, format_shape(next.shape));
    }
    sum.terms.insert(sum.terms.end(), next.terms.begin(), next.terms.end());
    for (const std::string& part : next.parts) place_among(sum.parts, part);
  }
  if (terms.size() > 1) sum.where = "the sum made of " + list_parts(sum.parts);
  return sum;
}

Composition Composer::of_blocks(const std::vector<std::vector<Description>>& blocks,
                                KnownSides sides) {
  BlockSizes heights("row", blocks.size());
  BlockSizes widths("column", blocks.at(0).size());
  std::vector<std::tuple<std::size_t, std::size_t, Composition>> parts;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (std::size_t j = 0; j < blocks[0].size(); ++j) {
      if (blocks[i].at(j).kind == Description::Kind::zero) continue;
      Composition block = compose(blocks[i][j]);
      if (block.shape.size() > 2) {
        fail("{} has the shape {}, but a block is a matrix or a vector.", block.where,
             format_shape(block.shape));
      }
      if (blocks[0].size() == 1 && sides.rows) refuse_lying_vector(blocks, blocks[i][j], block);
      heights.note(i, block.rows(), block);
      widths.note(j, block.columns(), block);
      parts.emplace_back(i, j, std::move(block));
    }
  }
  const std::vector<Index> tops = heights.offsets(sides.rows);
  const std::vector<Index> lefts = widths.offsets(sides.columns);
  if (parts.empty()) fail("`blocks` holds only 0. Give it a block.");
  Composition whole{.shape = {tops.back(), lefts.back()}};
  for (const auto& [i, j, block] : parts) {
    for (const std::string& part : block.parts) place_among(whole.parts, part);
    for (Term term : block.terms) {
      term.place = {shifted(term.place.rows, tops[i]), shifted(term.place.columns, lefts[j])};
      whole.terms.push_back(std::move(term));
    }
  }
  whole.where = "the block matrix made of " + list_parts(whole.parts);
  return whole;
}

}  // namespace ladle::solvers
