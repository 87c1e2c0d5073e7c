#pragma once

#include "solvers/matrix/scaling.hpp"
#include "solvers/matrix/sources/source.hpp"
#include "solvers/matrix/sources/tile_kernels.hpp"

// Sources made of another. They change each tile on the device if it is made there, and otherwise
// on the host, while it is in the cache of the thread that read it. One that has nothing to change
// leaves fill() to its source.
namespace ladle::solvers {

// Dense memory as a column-major matrix: in row-major order, that of the transposed box.
template <Scalar T>
HostMatrix<T> lines_of(const Box& box, Layout layout, HostSpan<T> memory) {
  const Box lines = layout == Layout::row_major ? transposed(box) : box;
  return {memory, lines.rows.size(), lines.columns.size()};
}

template <Scalar T>
void read_transposed(const MatrixSource<T>& a, bool conjugated, const Box& box, Layout layout,
                     HostSpan<T> to) {
  a.read(transposed(box), opposite(layout), to);
  if (!is_complex<T> || !conjugated) return;
  for (T& value : to) value = conjugate(value);
}

template <Scalar T>
class Adaptor : public MatrixSource<T> {
 public:
  explicit Adaptor(SourcePtr<T> a) : MatrixSource<T>(a->transfer()), a_(std::move(a)) {}

  Layout cheap_order() const override { return a_->cheap_order(); }
  bool underflowed() const override { return MatrixSource<T>::underflowed() || a_->underflowed(); }
  bool on_device() const override { return a_->on_device(); }

 protected:
  const TileKernels<T>& kernels() const {
    return tile_kernels<T>(this->transfer().staging().device());
  }

  SourcePtr<T> a_;
};

// A^H, or A^T
template <Scalar T>
class Adjoint final : public Adaptor<T> {
 public:
  explicit Adjoint(SourcePtr<T> a, bool conjugated = true)
      : Adaptor<T>(std::move(a)), conjugated_(conjugated) {}

  void make(const Box& box, Reflection reflection, Matrix<T> to, Stream& stream) const override {
    this->a_->make(box, reflection.then({true, conjugated_}), to, stream);
  }
  Matrix<T> in_place(const Box& box, Reflection reflection) const override {
    return this->a_->in_place(box, reflection.then({true, conjugated_}));
  }

  void read(const Box& box, Layout layout, HostSpan<T> to) const override {
    read_transposed(*this->a_, conjugated_, box, layout, to);
  }
  Layout cheap_order() const override { return opposite(this->a_->cheap_order()); }

 private:
  bool conjugated_;
};

// The symmetric or Hermitian matrix of which A holds the lower half, or else the upper.
template <Scalar T>
class Symmetric final : public Adaptor<T> {
  using Adaptor<T>::a_;
  using Edit = typename MatrixSource<T>::Edit;

 public:
  Symmetric(SourcePtr<T> a, bool lower, bool hermitian)
      : Adaptor<T>(std::move(a)), lower_(lower), hermitian_(hermitian) {}

  void read(const Box& box, Layout layout, HostSpan<T> to) const override {
    if (box.size() == 0) return;
    if (box.rows == box.columns) return read_diagonal_block(box, layout, to);
    if (intersect(box.rows, box.columns).empty()) {
      return is_stored(box) ? a_->read(box, layout, to)
                            : read_transposed(*a_, hermitian_, box, layout, to);
    }
    const auto [first, second] = dense_halves(box, layout);
    read(first, layout, to.first(first.size()));
    read(second, layout, to.from(first.size()));
  }

  void make(const Box& box, Reflection reflection, Matrix<T> to, Stream& stream) const override {
    const Reflection direct{false, reflection.conjugated != (reflection.transposed && hermitian_)};
    for_each_part(box, [&](const Box& part) {
      const Matrix<T> tile = to.block(relative(part, box));
      const bool square = part.rows == part.columns;
      a_->make(part, square || is_stored(part) ? direct : direct.then({true, hermitian_}), tile,
               stream);
      if (square) this->kernels().mirror(tile, lower_, hermitian_, stream);
    });
  }

  // The square on the diagonal comes as it is stored, and the device mirrors it. A box that has
  // no such square ends on the stream too, so that its event stands for the mirroring before it.
  Event fill(const Box& box, Matrix<T> to, Stream& stream) const override {
    if (this->on_device()) return Adaptor<T>::fill(box, to, stream);
    for_each_part(box, [&](const Box& part) {
      const Matrix<T> tile = to.block(relative(part, box));
      if (intersect(part.rows, part.columns).empty()) return stream.wait(upload(part, tile, {}));
      // In row-major order, that is its transpose.
      const bool turned = a_->cheap_order() == Layout::row_major;
      stream.wait(turned ? Adjoint<T>(a_, hermitian_).upload(part, tile, {})
                         : a_->upload(part, tile, {}));
      this->kernels().mirror(tile, lower_ != turned, hermitian_, stream);
    });
    return stream.record();
  }

  // In parts that lie in one half, and so have one cheap order, and single tiles on the diagonal.
  Event upload(const Box& box, Matrix<T> to, const Edit& edit) const override {
    const Range both = intersect(box.rows, box.columns);
    if (both.empty()) {
      const Layout order = is_stored(box) ? a_->cheap_order() : opposite(a_->cheap_order());
      return this->upload_tiles(box, to, order, edit);
    }
    const auto part = [&](Range rows, Range columns) {
      return upload({rows, columns}, to.block(relative({rows, columns}, box)), edit);
    };
    if (box.rows != box.columns) {
      Event last;
      for_each_part(box, [&](const Box& one) { last = part(one.rows, one.columns); });
      return last;
    }
    if (this->transfer().fits_one_tile(box.size())) {
      this->upload_tiles(box, to, Layout::column_major, edit).synchronize();
      return {};
    }
    const Range first{both.begin, both.begin + both.size() / 2};
    const Range second{first.end, both.end};
    part(first, first);
    part(second, first);
    part(first, second);
    return part(second, second);
  }

 private:
  // The square that a box has on the diagonal, and the parts around that.
  static void for_each_part(const Box& box, const std::function<void(const Box&)>& visit) {
    const Range both = intersect(box.rows, box.columns);
    if (both.empty()) return visit(box);
    for (const Box& part :
         {Box{box.rows, {box.columns.begin, both.begin}},
          Box{box.rows, {both.end, box.columns.end}}, Box{{box.rows.begin, both.begin}, both},
          Box{both, both}, Box{{both.end, box.rows.end}, both}}) {
      if (part.size() > 0) visit(part);
    }
  }

  // Of a box that misses the diagonal.
  bool is_stored(const Box& box) const { return (box.rows.begin > box.columns.begin) == lower_; }

  T mirror(T value) const { return hermitian_ ? conjugate(value) : value; }

  void read_diagonal_block(const Box& box, Layout layout, HostSpan<T> to) const {
    const Layout order = a_->cheap_order();
    a_->read(box, order, to);
    const HostMatrix<T> tile = lines_of(box, order, to);
    const bool below = lower_ == (order == Layout::column_major);  // where the tile has the half
    for (Index j = 0; j < tile.columns(); ++j) {
      if (hermitian_ && is_finite(tile(j, j))) tile(j, j) = std::real(tile(j, j));
      for (Index i = j + 1; i < tile.rows(); ++i) {
        T& given = below ? tile(i, j) : tile(j, i);
        if (order != layout) given = mirror(given);
        (below ? tile(j, i) : tile(i, j)) = mirror(given);
      }
    }
  }

  bool lower_;
  bool hermitian_;
};

// Each entry of the source is changed where it lies.
template <Scalar T>
class Entrywise : public Adaptor<T> {
  using Edit = typename MatrixSource<T>::Edit;

 public:
  using Adaptor<T>::Adaptor;

  Event fill(const Box& box, Matrix<T> to, Stream& stream) const override {
    return active() ? Adaptor<T>::fill(box, to, stream) : a_->fill(box, to, stream);
  }

  void make(const Box& box, Reflection reflection, Matrix<T> to, Stream& stream) const override {
    a_->make(box, reflection, to, stream);
    if (active()) change(box, to, reflection, stream);
  }
  Matrix<T> in_place(const Box& box, Reflection reflection) const override {
    return active() ? Matrix<T>() : a_->in_place(box, reflection);
  }

  void read(const Box& box, Layout layout, HostSpan<T> to) const override {
    a_->read(box, layout, to);
    const bool across = layout == Layout::row_major;
    if (active()) change(across ? transposed(box) : box, lines_of(box, layout, to), across);
  }

  Event upload(const Box& box, Matrix<T> to, const Edit& edit) const override {
    return a_->upload(box, to, [&](const Box& place, HostMatrix<T> tile) {
      if (active()) change(place, tile, false);
      if (edit) edit(place, tile);
    });
  }

 protected:
  using Adaptor<T>::a_;

 private:
  virtual bool active() const { return true; }
  // If `across`, the tile is that box of the transposed matrix.
  virtual void change(const Box& box, HostMatrix<T> tile, bool across) const = 0;
  virtual void change(const Box& box, Matrix<T> tile, Reflection reflection,
                      Stream& stream) const = 0;
};

// 2^rows A 2^columns, by the exponents as they are at each call.
template <Scalar T>
class Scaled final : public Entrywise<T> {
 public:
  Scaled(SourcePtr<T> a, const Exponents& rows, const Exponents& columns)
      : Entrywise<T>(std::move(a)), rows_(rows), columns_(columns) {}

 private:
  bool active() const override { return rows_.active() || columns_.active(); }

  void change(const Box& box, HostMatrix<T> tile, bool across) const override {
    const Exponents& rows = across ? columns_ : rows_;
    const Exponents& columns = across ? rows_ : columns_;
    for (Index j = 0; j < tile.columns(); ++j) {
      for (Index i = 0; i < tile.rows(); ++i) {
        tile(i, j) = scale(tile(i, j), rows[box.rows.begin + i] + columns[box.columns.begin + j]);
      }
    }
  }

  void change(const Box& box, Matrix<T> tile, Reflection reflection,
              Stream& stream) const override {
    const auto part = [](const Exponents& exponents, Range range) {
      std::vector<std::int16_t> values(exponents.active() ? range.size() : 0);
      for (Index k = 0; k < std::ssize(values); ++k)
        values[k] = static_cast<std::int16_t>(exponents[range.begin + k]);
      return values;
    };
    const auto rows = part(reflection.transposed ? columns_ : rows_, box.rows);
    const auto columns = part(reflection.transposed ? rows_ : columns_, box.columns);
    this->kernels().scale(tile, rows, columns, stream);
  }

  const Exponents& rows_;
  const Exponents& columns_;
};

}  // namespace ladle::solvers
