#include "solvers/described/operand.hpp"

#include <algorithm>
#include <cfenv>
#include <map>

#include "solvers/matrix/sources/radial.hpp"
#include "solvers/matrix/sources/shifted.hpp"

namespace ladle::solvers {
namespace {

using Terms = std::vector<Term>;

Terms of_kind(Description::Kind kind, Terms terms) {
  std::erase_if(terms, [&](const Term& term) { return term.kind != kind; });
  return terms;
}

// Cuts a box into cells, each of which a term covers or misses, and visits them with those that
// cover them.
void for_each_cell(Box box, const Terms& all,
                   const std::function<void(const Box&, const Terms&)>& visit) {
  const auto misses = [&](const Term& term) { return term.within(box).size() == 0; };
  Terms terms;
  std::ranges::remove_copy_if(all, std::back_inserter(terms), misses);
  for (const Term& term : terms) {
    for (Range Box::*const side : {&Box::columns, &Box::rows}) {
      for (const Index edge : {(term.place.*side).begin, (term.place.*side).end}) {
        if (misses(term) || edge <= (box.*side).begin || edge >= (box.*side).end) continue;
        Box first = box;
        (first.*side).end = (box.*side).begin = edge;
        for_each_cell(first, terms, visit);
      }
    }
  }
  std::erase_if(terms, misses);
  visit(box, terms);
}

// Whether the work narrows a number to U that is too small for it. The processor's flag tells.
template <Scalar U, class Work>
bool underflows_in(const Work& work) {
  constexpr bool narrow = !std::is_same_v<U, Double<U>>;
  if (narrow) std::feclearexcept(FE_UNDERFLOW);
  work();
  return narrow && std::fetestexcept(FE_UNDERFLOW) != 0;
}

Diagonal diagonal_of(const Term& term) {
  return {term.scale, term.array, term.reflection.conjugated};
}

Layout cheap_order_of(const Term& stored) {
  const Layout layout = stored.array->info().layout;
  return stored.reflection.transposed ? opposite(layout) : layout;
}

template <Scalar T>
class Described final : public MatrixSource<T> {
  using Kind = Description::Kind;

 public:
  Described(Composition matrix, Layout order, Tiny tiny, const MatrixTransfer<T>& transfer,
            ReadContext& reading)
      : MatrixSource<T>(transfer),
        matrix_(std::move(matrix)),
        order_(order),
        tiny_(tiny),
        reading_(reading) {
    for (const Term& term : of_kind(Kind::stored, matrix_.terms)) {
      arrays_[term.array.get()] = stored(term.array, tiny)->open(transfer, reading);
    }
    if (!matrix_.points->arrays.empty()) points().load(transfer.staging(), reading);
    for (const Term& term : of_kind(Kind::kernel, matrix_.terms)) {
      points().require_range(term.kernel, reading);
    }
    if constexpr (!std::is_same_v<T, Double<T>>) {
      has_faint_kernel_ = std::ranges::any_of(of_kind(Kind::kernel, matrix_.terms),
                                              [&](const Term& term) { return is_faint(term); });
      if (has_faint_kernel_) this->note_underflow();
    }
  }

  bool on_device() const override { return true; }
  Layout cheap_order() const override { return order_; }

  bool underflowed() const override {
    return MatrixSource<T>::underflowed() ||
           std::ranges::any_of(arrays_, [](const auto& one) { return one.second->underflowed(); });
  }

  void make(const Box& box, Reflection reflection, Matrix<T> to, Stream& stream) const override {
    if (to.empty()) return;
    Terms dense = terms_in(box, reflection);
    const Terms diagonals = of_kind(Kind::diagonal, dense);
    std::erase_if(dense, [](const Term& term) { return term.kind == Kind::diagonal; });
    for_each_cell(box, dense, [&](const Box& cell, const Terms& terms) {
      make_cell(cell, terms, to.block(relative(cell, box)), stream);
    });
    for (const Term& term : diagonals) {
      const Box part = term.within(box);
      const auto add = [&] {
        add_diagonal(diagonal_of(term), relative(part, term.place), to.block(relative(part, box)),
                     reading_, kernels_, stream);
      };
      if (underflows_in<T>(add)) this->note_underflow();
    }
  }

  void read(const Box& box, Layout layout, HostSpan<T> to) const override {
    const bool across = layout == Layout::row_major;
    const Box lines = across ? transposed(box) : box;
    sum_on_host(terms_in(lines, {.transposed = across}), lines, lines_of(box, layout, to));
  }

 private:
  PointCache& points() const {
    LADLE_ASSERT(matrix_.points->cache != nullptr);
    return *matrix_.points->cache;
  }

  Terms terms_in(const Box& box, Reflection reflection) const {
    Terms terms;
    for (const Term& term : matrix_.terms) {
      if (term.within(reflection.transposed ? transposed(box) : box).size() > 0) {
        terms.push_back(term.reflected(reflection));
      }
    }
    return terms;
  }

  // Arrays come first, since they cannot be added to what is on the device.
  void make_cell(const Box& cell, const Terms& terms, Matrix<T> to, Stream& stream) const {
    if (terms.empty()) return kernels_.zero(to, stream);
    const Terms arrays = of_kind(Kind::stored, terms);
    if (!arrays.empty()) fetch(cell, arrays, to, stream);
    bool add = !arrays.empty();
    for (const Term& term : of_kind(Kind::kernel, terms)) {
      const Box own = relative(cell, term.place);
      points().on_device(term.kernel, term.scale, own, this->transfer().staging(), reading_, stream,
                         [&](const Box& place, const KernelBlock<Space::device>& block) {
                           kernels_.evaluate(block, add, to.block(relative(place, own)), stream);
                         });
      add = true;
    }
  }

  void fetch(const Box& cell, const Terms& arrays, Matrix<T> to, Stream& stream) const {
    const Term& first = arrays.front();
    // An entry may be in single's range only once it is scaled.
    if (arrays.size() > 1 || (first.scale != 1 && !std::is_same_v<T, Double<T>>)) {
      return stream.wait(this->transfer().start_upload(
          to, cheap_order_of(first), [&](const Box& part, HostMatrix<T> tile) {
            sum_on_host(
                arrays,
                {shifted(part.rows, cell.rows.begin), shifted(part.columns, cell.columns.begin)},
                tile);
          }));
    }
    SourcePtr<T> source = arrays_.at(first.array.get());
    if (first.reflection.transposed) source = std::make_shared<Adjoint<T>>(source, false);
    stream.wait(source->fill(relative(cell, first.place), to, stream));
    if (first.scale == 1 && !first.reflection.conjugated) return;
    kernels_.reflect(to, to, {.conjugated = first.reflection.conjugated}, first.scale, stream);
  }

  // Whether entries that count beside its largest are too small for T. The device cannot tell. A
  // kernel that decays is largest at r = 0, and a corner stands for one that grows.
  bool is_faint(const Term& kernel) const {
    double largest = std::abs(kernel.scale);
    if (!is_definite(kernel.kernel.radial)) {
      const auto [rows, columns] = kernel.place;
      const Box corner =
          kernel.within({{rows.begin, rows.begin + 32}, {columns.end - 32, columns.end}});
      std::vector<double> sizes(corner.size());
      if (sizes.empty()) return false;
      add_kernel(kernel, relative(corner, kernel.place),
                 HostMatrix<double>(sizes, corner.rows.size(), corner.columns.size()));
      largest = std::max(std::ranges::max(sizes), -std::ranges::min(sizes));
    }
    return largest > 0 && largest * epsilon<T> < std::numeric_limits<Real<T>>::min();
  }

  // `to` is dense.
  void sum_on_host(const Terms& terms, const Box& box, HostMatrix<T> to) const {
    std::ranges::fill(to.span(), T{0});
    if (!add_terms(terms, box, to)) return;
    this->note_underflow();
    if (tiny_ == Tiny::kept) keep_tiny(terms, box, to);
  }

  // Sums them again in double, to find the zeros that are not.
  void keep_tiny(const Terms& terms, const Box& box, HostMatrix<T> to) const {
    if (box.size() > 8192) {
      const auto [first, rest] = dense_halves(box, Layout::column_major);
      keep_tiny(terms, first, to.block(relative(first, box)));
      return keep_tiny(terms, rest, to.block(relative(rest, box)));
    }
    using Limits = std::numeric_limits<Real<T>>;
    std::vector<Double<T>> memory(box.size());
    const HostMatrix<Double<T>> wide(memory, to.rows(), to.columns());
    add_terms(terms, box, wide);
    for (Index j = 0; j < to.columns(); ++j) {
      for (Index i = 0; i < to.rows(); ++i) {
        const double size = std::abs(wide(i, j));
        if (to(i, j) == T{0} && size > 0 && size < Limits::min()) to(i, j) = Limits::denorm_min();
      }
    }
  }

  // Returns whether any may have underflowed.
  template <Scalar U>
  bool add_terms(const Terms& terms, const Box& box, HostMatrix<U> to) const {
    std::vector<Double<T>> buffer;
    bool lost = false;
    for (const Term& term : terms) {
      const Box part = term.within(box);
      if (part.size() == 0) continue;
      const Box own = relative(part, term.place);
      const HostMatrix<U> tile = to.block(relative(part, box));
      if (term.kind == Kind::kernel) {
        add_kernel(term, own, tile);
        lost |= has_faint_kernel_;
      } else if (term.kind == Kind::stored) {
        lost |= underflows_in<U>([&] { add_array(term, own, tile, buffer); });
      } else {
        lost |= underflows_in<U>([&] { add_diagonal(diagonal_of(term), own, tile, reading_); });
      }
    }
    return lost;
  }

  template <Scalar U>
  void add_kernel(const Term& term, const Box& box, HostMatrix<U> to) const {
    points().on_host(term.kernel, term.scale, box, reading_,
                     [&](const Box& place, const KernelBlock<Space::host>& block) {
                       add_on_host(block, to.block(relative(place, box)));
                     });
  }

  // In pieces that are long in the array's own order.
  template <Scalar U>
  void add_array(const Term& term, const Box& box, HostMatrix<U> to,
                 std::vector<Double<T>>& buffer) const {
    const Layout order = cheap_order_of(term);
    if (box.size() > 8192) {
      const auto [first, rest] = dense_halves(box, order);
      add_array(term, first, to.block(relative(first, box)), buffer);
      return add_array(term, rest, to.block(relative(rest, box)), buffer);
    }
    buffer.resize(box.size());
    read_as(*term.array, term.reflection.transposed ? transposed(box) : box,
            term.array->info().layout, HostSpan<Double<T>>(buffer), reading_);
    const Index down = order == Layout::row_major ? to.columns() : 1;
    const Index across = order == Layout::row_major ? 1 : to.rows();
    for (Index j = 0; j < to.columns(); ++j) {
      U* const column = to.column(j).data();
      for (Index i = 0; i < to.rows(); ++i) {
        const Double<T> value = term.scale * buffer[i * down + j * across];
        column[i] += static_cast<U>(term.reflection.conjugated ? conjugate(value) : value);
      }
    }
  }

  Composition matrix_;
  Layout order_;
  Tiny tiny_;
  ReadContext& reading_;
  const TileKernels<T>& kernels_ = tile_kernels<T>(this->transfer().staging().device());
  std::map<const Array*, SourcePtr<T>> arrays_;
  bool has_faint_kernel_ = false;
};

// Whether the diagonal has a gap, or meets a kernel that needs a polynomial tail.
bool looks_indefinite(const Composition& matrix) {
  std::vector<Range> covered;
  for (const Term& term : matrix.terms) {
    const Range met = intersect(term.place.rows, term.place.columns);
    if (met.empty()) continue;
    if (term.kind == Description::Kind::kernel && !is_definite(term.kernel.radial)) return true;
    covered.push_back(met);
  }
  std::ranges::sort(covered, {}, &Range::begin);
  Index end = 0;
  for (const Range range : covered) {
    if (range.begin <= end) end = std::max(end, range.end);
  }
  return end < matrix.rows();
}

bool is_bare_array(const Composition& matrix) {
  if (matrix.terms.size() != 1) return false;
  const Term& term = matrix.terms[0];
  return term.kind == Description::Kind::stored && term.scale == 1 &&
         term.reflection == Reflection{} && term.array->shape() == matrix.shape;
}

}  // namespace

OperandPtr described(const Composition& matrix, Tiny tiny) {
  if (is_bare_array(matrix)) return stored(matrix.terms[0].array, tiny);
  const auto operand = std::make_shared<Operand>();
  const auto equals_its = [&](Reflection reflection) {
    return matrix.shape.size() == 2 && matrix.rows() == matrix.columns() &&
           std::ranges::is_permutation(matrix.terms, matrix.reflected(reflection).terms);
  };
  ArrayInfo& info = operand->info;
  info.where = matrix.where;
  info.type = element_type(ScalarType{.complex = matrix.is_complex()});
  info.shape = matrix.shape;
  info.symmetric = equals_its({.transposed = true});
  operand->hermitian = equals_its({.transposed = true, .conjugated = true});
  operand->indefinite = operand->hermitian && looks_indefinite(matrix);
  operand->stored_share = 0;

  const auto area = [](Index rows, Index columns) {
    return static_cast<double>(rows) * static_cast<double>(columns);
  };
  double by_rows = 0;  // less those that lie by columns
  std::vector<ArrayPtr> arrays;
  for (const Term& term : matrix.terms) {
    const double share = area(term.place.rows.size(), term.place.columns.size()) /
                         std::max(1.0, area(matrix.rows(), matrix.columns()));
    if (term.kind == Description::Kind::kernel) {
      arrays.push_back(matrix.points->arrays[term.kernel.rows]);
      arrays.push_back(matrix.points->arrays[term.kernel.columns]);
      operand->entry_flops += share * kernel_entry_flops(arrays.back()->columns());
      continue;
    }
    arrays.push_back(term.array);
    if (term.kind != Description::Kind::stored) continue;
    operand->stored_share += share * stored(term.array)->stored_share;
    by_rows += cheap_order_of(term) == Layout::row_major ? share : -share;
  }
  info.layout = by_rows > 0 ? Layout::row_major : Layout::column_major;
  std::vector<ArrayPtr> distinct;
  for (const ArrayPtr& array : arrays) {
    if (std::ranges::find(distinct, array) != distinct.end()) continue;
    distinct.push_back(array);
    info.warnings.insert(info.warnings.end(), array->info().warnings.begin(),
                         array->info().warnings.end());
  }
  // A tile reads from several arrays, so their decoded chunks are of use side by side.
  operand->decode_need = [distinct](int threads) {
    DecodeNeed all;
    for (const ArrayPtr& array : distinct) {
      const DecodeNeed one = array->decode_need(threads);
      const Bytes useful = checked_add(all.useful, one.useful);
      all = larger_of(all, one);
      all.useful = useful;
    }
    return all;
  };
  operand->sources = per_scalar([&]<Scalar T>(T) -> OpenSource<T> {
    return [matrix, order = info.layout, tiny](const MatrixTransfer<T>& transfer,
                                               ReadContext& reading) {
      return std::make_shared<Described<T>>(matrix, order, tiny, transfer, reading);
    };
  });
  return operand;
}

}  // namespace ladle::solvers
