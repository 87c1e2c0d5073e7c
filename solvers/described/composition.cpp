#include "solvers/described/composition.hpp"

#include <algorithm>

#include "solvers/matrix/sources/radial.hpp"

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

std::string name_of_sum(const std::string& first, Index terms) {
  return terms == 1 ? first : "the sum that starts with " + first;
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
    const bool has_rest = total >= known && std::ranges::count(sizes_, std::optional<Index>()) == 1;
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

Composition Composer::compose(const Description& description, std::optional<Index> rows) {
  using enum Description::Kind;
  if (description.transpose) rows.reset();
  const Description::Kind kind = description.kind;
  Composition matrix = kind == kernel     ? of_kernel(description)
                       : kind == sum      ? of_sum(description.terms, rows)
                       : kind == blocks   ? of_blocks(description.blocks, rows)
                       : kind == diagonal ? of_diagonal(description.source)
                                          : of_array(description.source);
  matrix.points = points_;
  for (Term& term : matrix.terms) {
    term.scale *= description.scale;
    if (!std::isfinite(term.scale))
      fail("the product of the `scale`s of {} overflows.", matrix.where);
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

Composition Composer::of_array(const Source& source) {
  const ArrayPtr array = open(source);
  return {array->info().where,
          array->shape(),
          {{.place = {{0, array->rows()}, {0, array->columns()}}, .array = array}}};
}

Composition Composer::of_diagonal(const Source& source) {
  const ArrayPtr array = open(source);
  const ArrayInfo& info = array->info();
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
  const Index rows = point_set(kernel.source);
  const Index columns = point_set(kernel.to.value_or(kernel.source));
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
  const Index lengths = std::ssize(kernel.length);
  if (lengths > 1 && lengths != axes) {
    fail(
        "`length` has {} numbers, but {} has the shape {}. Give one number, or one for each of its "
        "coordinates.",
        lengths, points.info().where, format_shape(points.shape()));
  }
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

Composition Composer::of_sum(const std::vector<Description>& terms, std::optional<Index> rows) {
  Composition sum = compose(terms.at(0), rows);
  const auto as_matrix = [](Shape shape) {
    if (shape.size() == 1) shape.push_back(1);
    return shape;
  };
  for (std::size_t k = 1; k < terms.size(); ++k) {
    const Composition next = compose(terms[k], sum.rows());
    if (as_matrix(next.shape) != as_matrix(sum.shape)) {
      fail("the terms of a `sum` need one shape, but {} has {}, and {} has {}.", sum.where,
           format_shape(sum.shape), next.where, format_shape(next.shape));
    }
    sum.terms.insert(sum.terms.end(), next.terms.begin(), next.terms.end());
  }
  sum.where = name_of_sum(sum.where, std::ssize(terms));
  return sum;
}

Composition Composer::of_blocks(const std::vector<std::vector<Description>>& blocks,
                                std::optional<Index> rows) {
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
      heights.note(i, block.rows(), block);
      widths.note(j, block.columns(), block);
      parts.emplace_back(i, j, std::move(block));
    }
  }
  const std::vector<Index> tops = heights.offsets(rows);
  const std::vector<Index> lefts = widths.offsets(std::nullopt);
  Composition whole{"the block matrix that starts with " + std::get<Composition>(parts.at(0)).where,
                    {tops.back(), lefts.back()}};
  for (const auto& [i, j, block] : parts) {
    for (Term term : block.terms) {
      term.place = {shifted(term.place.rows, tops[i]), shifted(term.place.columns, lefts[j])};
      whole.terms.push_back(std::move(term));
    }
  }
  return whole;
}

}  // namespace ladle::solvers
