#include "solvers/kernels/products.hpp"

namespace ladle::solvers {
namespace {

// In a product with a shorter side, splitting takes longer than the tensor cores save.
constexpr Index shortest_split_side = 512;
constexpr Index tile_step = 256;  // a multiple of the library's own tiles

template <Scalar T>
split::Floats floats_of(Matrix<T> a) {
  constexpr int parts = is_complex<T> ? 2 : 1;
  return {reinterpret_cast<float*>(a.data()), a.stride() * parts, checked_int(a.rows()),
          checked_int(a.columns()), parts};
}

template <Scalar T>
Matrix<T> block_of(Op op, Matrix<T> a, Range rows, Range columns) {
  return op == Op::plain ? a.block(rows, columns) : a.block(columns, rows);
}

// Lays out an operand, whose lines are `spread` real ones each, and clears its exponents.
split::Halves lay_out(const SplitMemory::Operand& memory, const split::Floats& a,
                      bool lines_are_rows, Index spread, Index more_exponents, Stream& stream) {
  const Index lines = lines_are_rows ? a.rows : a.columns;
  const Index depth =
      a.parts * round_up(lines_are_rows ? a.columns : a.rows, SplitShape::depth_step);
  const Index room = round_up(spread * lines, SplitShape::line_step);
  const DeviceSpan<int> exponents =
      memory.exponents.first(SplitMemory::summary_ints + lines + more_exponents);
  stream.zero(exponents.bytes());
  return {.data = memory.halves.first(3 * depth * room).data(),
          .stride = lines_are_rows ? room : 3 * depth,
          .depth = checked_int(depth),
          .lines_are_rows = lines_are_rows,
          .scales = {.largest = exponents.data(),
                     .of_lines = exponents.data() + SplitMemory::summary_ints,
                     .has_outliers = exponents.data() + 1}};
}

split::Halves from_line(split::Halves halves, Index line, Index spread) {
  halves.data = &halves(spread * line, 0);
  halves.scales.of_lines += line;
  return halves;
}

}  // namespace

// cuBLAS takes a fifth of a second to load its half-precision kernels. Zeros have no outliers, so
// the stash is free to be the matrices.
template <Scalar T>
void Products<T>::warm_up() {
  const Index order = shape_.depth;
  if (shape_.empty() || kernels_.backend() == Backend::cpu ||
      shape_.tile_entries() < 2 * order * order)
    return;
  const Matrix<T> both(memory_.stash.bytes().template as<T>(), order, 2 * order);
  kernels_.zero(both, stream_);
  run({1, Op::plain, both.left(order), Op::plain, both.left(order), both.right_of(order)});
}

template <Scalar T>
void Products<T>::hold(Matrix<T> a) {
  held_ = a.rows() <= shape_.rows && a.columns() <= shape_.depth ? a : Matrix<T>();
  held_halves_.reset();
}

template <Scalar T>
void Products<T>::multiply(T alpha, Op op_a, Matrix<T> a, Op op_b, Matrix<T> b, T beta,
                           Matrix<T> c) {
  const Update update{static_cast<float>(std::real(alpha)), op_a, a, op_b, b, c};
  if ((alpha != T{1} && alpha != T{-1}) || (beta != T{0} && beta != T{1}) || !splits(update)) {
    return kernels_.multiply(alpha, op_a, a, op_b, b, beta, c, stream_);
  }
  if (beta == T{0}) kernels_.zero(c, stream_);
  run(update);
}

template <Scalar T>
void Products<T>::subtract_lower(Matrix<T> c, Matrix<T> a, Matrix<T> b) {
  const Update update{-1, Op::plain, a, Op::adjoint, b, c, true};
  splits(update) ? run(update) : kernels_.subtract_lower(c, a, b, stream_);
}

template <Scalar T>
void Products<T>::solve(Side side, Part part, Op op, Matrix<T> a, Matrix<T> b) {
  kernels_.solve(side, part, op, a, b, stream_,
                 [this](Op op_x, Matrix<T> x, Op op_y, Matrix<T> y, Matrix<T> c) {
                   multiply(-1, op_x, x, op_y, y, 1, c);
                 });
}

template <Scalar T>
bool Products<T>::splits(const Update& update) const {
  if (!std::same_as<Real<T>, float> || shape_.empty()) return false;
  const Index least = std::min(shortest_split_side, shape_.depth);
  const Matrix<T> c = update.c;
  return std::min({c.rows(), c.columns(), update.depth()}) >= least &&
         c.rows() * c.columns() >= 8 * least * least && (held_.empty() || place_in_held(update));
}

template <Scalar T>
std::optional<Index> Products<T>::place_in_held(const Update& update) const {
  const Matrix<T> a = update.a;
  if (held_.empty() || update.op_a != Op::plain || a.stride() != held_.stride() ||
      a.columns() != held_.columns() || std::less()(a.data(), held_.data()) ||
      std::less()(held_.data() + held_.rows(), a.data() + a.rows())) {
    return std::nullopt;
  }
  return a.data() - held_.data();
}

template <Scalar T>
void Products<T>::run(const Update& update) {
  const Index m = update.c.rows();
  if (const std::optional<Index> first = place_in_held(update)) {
    if (!held_halves_) held_halves_ = split_left(Op::plain, held_);
    const Left left{from_line(held_halves_->halves, *first, shape_.parts()), held_halves_->inner};
    return run_rows(update, left, {0, m}, {0, update.depth()});
  }
  for (Index k = 0; k < ceil_div(update.depth(), shape_.depth); ++k) {
    const Range depth = chunk_of(update.depth(), shape_.depth, k);
    for (Index i = 0; i < ceil_div(m, shape_.rows); ++i) {
      const Range rows = chunk_of(m, shape_.rows, i);
      run_rows(update, split_left(update.op_a, block_of(update.op_a, update.a, rows, depth)), rows,
               depth);
    }
  }
}

// The part of an update that has `left` for those rows and that depth of A.
template <Scalar T>
void Products<T>::run_rows(const Update& update, const Left& left, Range rows, Range depth) {
  const Index n = update.lower ? std::min(update.c.columns(), rows.end) : update.c.columns();
  // A tile wastes what it has above the diagonal, so there it stays narrow.
  const Index narrow = std::min(shape_.columns, shape_.depth);
  const Index wide = round_down(shape_.tile_entries() / rows.size(), std::min(narrow, tile_step));
  const Index width = update.lower ? narrow : std::clamp(wide, narrow, shape_.columns);
  const Index height = shape_.tile_entries() / width;
  const Index at_once = round_down(shape_.columns, width);

  for (Index j = 0; j < ceil_div(n, at_once); ++j) {
    const Range columns = chunk_of(n, at_once, j);
    const split::Halves right =
        split_right(update.op_b, block_of(update.op_b, update.b, depth, columns), left.inner);
    for (Index x = columns.begin; x < columns.end; x += width) {
      for (Index y = std::max(rows.begin, update.lower ? x : 0); y < rows.end; y += height) {
        const Matrix<T> tile = update.c.block({y, std::min(y + height, rows.end)},
                                              {x, std::min(x + width, columns.end)});
        run_tile(update.sign, from_line(left.halves, y - rows.begin, shape_.parts()),
                 from_line(right, x - columns.begin, 1), tile);
      }
    }
  }
}

template <Scalar T>
void Products<T>::run_tile(float sign, const split::Halves& a, const split::Halves& b,
                           Matrix<T> c) {
  // cuBLAS is five times slower on ragged sides, so their last few lines go by themselves.
  const Index m = round_down(c.rows(), SplitShape::depth_step);
  const Index n = round_down(c.columns(), SplitShape::depth_step);
  for (const Range rows : {Range{0, m}, Range{m, c.rows()}}) {
    for (const Range columns : {Range{0, n}, Range{n, c.columns()}}) {
      if (rows.empty() || columns.empty()) continue;
      kernels_.splitter().multiply(
          {.a = from_line(a, rows.begin, shape_.parts()),
           .b = from_line(b, columns.begin, 1),
           .c = floats_of(c.block(rows, columns)),
           .sign = sign,
           .stash = memory_.stash.data(),
           .factors = memory_.factors.data(),
           .spared = spare_.entries > 0 ? checked_int(spare_.multiprocessors) : 0},
          stream_);
    }
  }
  spare_.entries -= c.rows() * c.columns() * shape_.parts() * shape_.parts();
}

template <Scalar T>
typename Products<T>::Left Products<T>::split_left(Op op, Matrix<T> a) {
  const bool plain = op == Op::plain;
  const split::Floats from = floats_of(a);
  const split::Halves to =
      lay_out(memory_.left, from, plain, from.parts, plain ? a.columns() : a.rows(), stream_);
  int* const inner = to.scales.of_lines + (plain ? a.rows() : a.columns());
  split::Splitter& splitter = kernels_.splitter();
  splitter.survey({from, plain, to.scales.of_lines, to.scales.largest}, stream_);
  splitter.survey({from, !plain, inner, nullptr, to.scales.of_lines, -1}, stream_);
  splitter.split({from, to, inner, true, !plain}, stream_);
  return {to, inner};
}

template <Scalar T>
split::Halves Products<T>::split_right(Op op, Matrix<T> b, const int* inner) {
  const bool adjoint = op == Op::adjoint;
  const split::Floats from = floats_of(b);
  const split::Halves to = lay_out(memory_.right, from, adjoint, 1, 0, stream_);
  split::Splitter& splitter = kernels_.splitter();
  splitter.survey({from, adjoint, to.scales.of_lines, to.scales.largest, inner, 1}, stream_);
  splitter.split({from, to, inner, false, adjoint}, stream_);
  return to;
}

#define LADLE_INSTANTIATE(T) template class Products<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
