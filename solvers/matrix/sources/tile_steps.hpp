#pragma once

#include "solvers/matrix/sources/radial.hpp"
#include "solvers/matrix/sources/tile_kernels.hpp"

// The tile kernels whose entries each stand alone, written once for both back ends.
namespace ladle::solvers::steps {

// A matrix as real numbers: an entry has one part or two, which lie side by side.
template <class R>
struct Parts {
  R* data;
  Index stride;
  int count;

  LADLE_HOST_DEVICE R* operator()(Index i, Index j) const {
    return data + (i + j * stride) * count;
  }
};

template <Scalar T, Space S>
Parts<Real<T>> parts_of(MatrixView<T, S> a) {
  return {reinterpret_cast<Real<T>*>(a.data()), a.stride(), is_complex<T> ? 2 : 1};
}

template <class R>
struct Zero {
  Parts<R> a;

  LADLE_HOST_DEVICE void operator()(Index i, Index j) const {
    for (int part = 0; part < a.count; ++part) a(i, j)[part] = 0;
  }
};

template <class R>
struct AddProduct {
  Parts<R> a;
  Parts<R> b;
  Parts<R> c;
  Index depth;
  R sign;

  LADLE_HOST_DEVICE void operator()(Index i, Index j) const {
    R sum[2] = {};
    for (Index k = 0; k < depth; ++k) {
      const R* const x = a(i, k);
      const R* const y = b(k, j);
      sum[0] += x[0] * y[0];
      if (c.count == 1) continue;
      sum[0] -= x[1] * y[1];
      sum[1] += x[0] * y[1] + x[1] * y[0];
    }
    c(i, j)[0] += sign * sum[0];
    if (c.count == 2) c(i, j)[1] += sign * sum[1];
  }
};

// It and Scale fit the 4 KiB that a launch may take along.
template <class R>
struct AddDiagonal {
  static constexpr Index most = 224;
  Parts<R> a;
  R values[2 * most];

  LADLE_HOST_DEVICE void operator()(Index i, Index /*j*/) const {
    for (int part = 0; part < a.count; ++part) a(i, i)[part] += values[i * a.count + part];
  }
};

template <class R>
struct Scale {
  static constexpr Index most = 960;
  Parts<R> a;
  std::int16_t rows[most];
  std::int16_t columns[most];

  LADLE_HOST_DEVICE void operator()(Index i, Index j) const {
    for (int part = 0; part < a.count; ++part) {
      a(i, j)[part] = std::ldexp(a(i, j)[part], rows[i] + columns[j]);
    }
  }
};

template <class R, class From = R>
struct Reflect {
  Parts<R> to;
  Parts<From> from;
  Reflection reflection;
  double factor;

  LADLE_HOST_DEVICE void operator()(Index i, Index j) const {
    const From* const entry = reflection.transposed ? from(j, i) : from(i, j);
    to(i, j)[0] = static_cast<R>(factor * entry[0]);
    if (to.count == 1) return;
    to(i, j)[1] = static_cast<R>((reflection.conjugated ? -factor : factor) * entry[1]);
  }
};

template <class R>
struct Mirror {
  Parts<R> a;
  bool lower;
  bool hermitian;

  LADLE_HOST_DEVICE void operator()(Index i, Index j) const {
    // A part that is not finite stays so, to be found.
    if (i == j && hermitian && a.count == 2) a(i, i)[1] -= a(i, i)[1];
    if (lower ? i < j : i > j) Reflect<R>{a, a, Reflection{true, hermitian}, 1}(i, j);
  }
};

// Loop::run(rows, columns, step, stream) queues step(i, j) for each entry.
template <Scalar T, class Loop>
class EntrywiseKernels : public TileKernels<T> {
  using R = Real<T>;

 public:
  void zero(Matrix<T> a, Stream& stream) const override { run(a, Zero<R>{parts_of(a)}, stream); }

  void add_short_product(R sign, Matrix<T> a, Matrix<T> b, Matrix<T> c,
                         Stream& stream) const override {
    run(c, AddProduct<R>{parts_of(a), parts_of(b), parts_of(c), a.columns(), sign}, stream);
  }

  void add_diagonal(Matrix<T> a, HostSpan<const T> values, Stream& stream) const override {
    constexpr Index most = AddDiagonal<R>::most;
    for (Index piece = 0; piece * most < values.size(); ++piece) {
      const Range range = chunk_of(values.size(), most, piece);
      AddDiagonal<R> step{parts_of(a.block(range, range)), {}};
      std::copy_n(reinterpret_cast<const R*>(values.data() + range.begin),
                  range.size() * step.a.count, step.values);
      Loop::run(range.size(), 1, step, stream);
    }
  }

  void scale(Matrix<T> a, HostSpan<const std::int16_t> rows, HostSpan<const std::int16_t> columns,
             Stream& stream) const override {
    constexpr Index most = Scale<R>::most;
    for (Index across = 0; across * most < a.columns(); ++across) {
      for (Index down = 0; down * most < a.rows(); ++down) {
        const Box box{chunk_of(a.rows(), most, down), chunk_of(a.columns(), most, across)};
        Scale<R> step{parts_of(a.block(box)), {}, {}};
        if (!rows.empty()) std::copy_n(rows.data() + box.rows.begin, box.rows.size(), step.rows);
        if (!columns.empty()) {
          std::copy_n(columns.data() + box.columns.begin, box.columns.size(), step.columns);
        }
        run(a.block(box), step, stream);
      }
    }
  }

  void reflect(Matrix<T> to, Matrix<T> from, Reflection reflection, double factor,
               Stream& stream) const override {
    run(to, Reflect<R>{parts_of(to), parts_of(from), reflection, factor}, stream);
  }

  void widen(Matrix<T> to, Matrix<Single<T>> from, Reflection reflection,
             Stream& stream) const override {
    run(to, Reflect<R, float>{parts_of(to), parts_of(from), reflection, 1}, stream);
  }

  void mirror(Matrix<T> a, bool lower, bool hermitian, Stream& stream) const override {
    run(a, Mirror<R>{parts_of(a), lower, hermitian}, stream);
  }

 private:
  template <class Step>
  static void run(Matrix<T> a, const Step& step, Stream& stream) {
    if (!a.empty()) Loop::run(a.rows(), a.columns(), step, stream);
  }
};

}  // namespace ladle::solvers::steps
