#include "solvers/matrix/sources/stored.hpp"

#include <cfenv>
#include <cmath>
#include <vector>

#include "framework/io/array/held.hpp"
#include "framework/io/elements/meaning.hpp"
#include "solvers/matrix/sources/tile_kernels.hpp"

namespace ladle::solvers {
namespace {

float unflushed(double value) {
  const auto rounded = static_cast<float>(value);
  if (rounded != 0 || value == 0) return rounded;
  return std::copysign(std::numeric_limits<float>::denorm_min(), rounded);
}

// Through a small buffer of doubles.
template <Scalar T>
void read_unflushed(const Array& array, const Box& box, Layout layout, HostSpan<T> to,
                    ReadContext& context) {
  if (box.size() > 4096) {
    const auto [first, rest] = dense_halves(box, layout);
    read_unflushed(array, first, layout, to, context);
    return read_unflushed(array, rest, layout, to.from(first.size()), context);
  }
  std::vector<Double<T>> wide(box.size());
  read_as(array, box, layout, HostSpan<Double<T>>(wide), context);
  for (Index i = 0; i < box.size(); ++i) {
    to[i] = narrow<T>({unflushed(std::real(wide[i])), unflushed(std::imag(wide[i]))});
  }
}

// The array as it lies on the device: in row-major order, that is its transpose. Empty unless it
// does lie there, as numbers of type U.
template <Scalar U>
Matrix<U> held_matrix(const Array& array, const Device& device) {
  const Layout layout = array.info().layout;
  const bool by_rows = layout == Layout::row_major;
  if (!same_layout(array.type(), element_type_of<U>()) ||
      meaning_of(array.type()).changes_numbers() || (!by_rows && array.shape().size() > 2)) {
    return {};
  }
  const ConstDeviceBytes bytes = rows_on_device(array, {0, array.rows()}, layout, device);
  if (bytes.empty() || reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof(U) != 0) return {};
  const DeviceBytes only_read(const_cast<std::byte*>(bytes.data()), bytes.size());
  return {only_read.as<U>(), by_rows ? array.columns() : array.rows(),
          by_rows ? array.rows() : array.columns()};
}

template <Scalar T>
class Stored final : public MatrixSource<T> {
 public:
  Stored(ArrayPtr array, Tiny tiny, const MatrixTransfer<T>& transfer, ReadContext& reading)
      : MatrixSource<T>(transfer),
        array_(std::move(array)),
        tiny_(tiny),
        reading_(reading),
        held_(held_matrix<T>(*array_, transfer.staging().device())),
        held_single_(held_matrix<Single<T>>(*array_, transfer.staging().device())) {}

  bool on_device() const override { return !held_.empty() || !held_single_.empty(); }

  void make(const Box& box, Reflection reflection, Matrix<T> to, Stream& stream) const override {
    const Reflection all = of_held(reflection);
    const Box lines = all.transposed ? transposed(box) : box;
    const TileKernels<T>& kernels = tile_kernels<T>(this->transfer().staging().device());
    if (held_.empty()) return kernels.widen(to, held_single_.block(lines), all, stream);
    kernels.reflect(to, held_.block(lines), all, 1, stream);
  }

  Matrix<T> in_place(const Box& box, Reflection reflection) const override {
    const Reflection all = of_held(reflection);
    if (held_.empty() || all.transposed || (is_complex<T> && all.conjugated)) return {};
    return held_.block(box);
  }

  // The processor's flag tells of underflow, which so costs no look at the numbers.
  void read(const Box& box, Layout layout, HostSpan<T> to) const override {
    constexpr bool single = std::is_same_v<Real<T>, float>;
    if (single) std::feclearexcept(FE_UNDERFLOW);
    read_as(*array_, box, layout, to, reading_);
    if (!single || std::fetestexcept(FE_UNDERFLOW) == 0) return;
    this->note_underflow();
    if (tiny_ == Tiny::kept) read_unflushed(*array_, box, layout, to, reading_);
  }

  Layout cheap_order() const override { return array_->info().layout; }

 private:
  Reflection of_held(Reflection of_array) const {
    return of_array.then({.transposed = cheap_order() == Layout::row_major});
  }

  ArrayPtr array_;
  Tiny tiny_;
  ReadContext& reading_;
  Matrix<T> held_;
  Matrix<Single<T>> held_single_;
};

}  // namespace

OperandPtr stored(const ArrayPtr& array, Tiny tiny) {
  const auto operand = std::make_shared<Operand>();
  operand->info = array->info();
  if (is_held_on_gpu(*array) && !array->type().is_integer()) operand->stored_share = 0;
  operand->decode_need = [array](int threads) { return array->decode_need(threads); };
  operand->sources = per_scalar([&]<Scalar T>(T) -> OpenSource<T> {
    return [array, tiny](const MatrixTransfer<T>& transfer, ReadContext& reading) {
      return std::make_shared<Stored<T>>(array, tiny, transfer, reading);
    };
  });
  return operand;
}

}  // namespace ladle::solvers
