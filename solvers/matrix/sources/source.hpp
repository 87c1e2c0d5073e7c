#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>
#include "solvers/matrix/sources/description.hpp"
#include "solvers/matrix/transfer.hpp"

namespace ladle::solvers {

// Cuts a box of several entries in two, which follow each other in dense memory.
inline std::pair<Box, Box> dense_halves(const Box& box, Layout layout) {
  const bool by_rows = layout == Layout::row_major ? box.rows.size() > 1 : box.columns.size() == 1;
  Box first = box;
  Box rest = box;
  Range& head = by_rows ? first.rows : first.columns;
  head.end = (by_rows ? rest.rows : rest.columns).begin = head.begin + head.size() / 2;
  return {first, rest};
}

// Where `part` lies in a tile of `whole`.
inline Box relative(const Box& part, const Box& whole) {
  return {shifted(part.rows, -whole.rows.begin), shifted(part.columns, -whole.columns.begin)};
}

inline const char* name_of_not_finite(std::complex<double> value) {
  return std::isnan(value.real()) || std::isnan(value.imag()) ? "NaN or a missing value"
                                                              : "infinity";
}

// A matrix that gives any box of itself. Any thread may call.
template <Scalar T>
class MatrixSource {
 public:
  // Gets each tile that is on its way to the device, and its place in the matrix.
  using Edit = typename MatrixTransfer<T>::Visit;

  explicit MatrixSource(const MatrixTransfer<T>& transfer) : transfer_(transfer) {}
  virtual ~MatrixSource() = default;

  // `to` is idle. The event tells when this box, and all that were asked for before it, have
  // arrived. A source that makes its entries on the device queues that work on the stream.
  [[nodiscard]] virtual Event fill(const Box& box, Matrix<T> to, Stream& stream) const {
    if (!on_device()) return upload(box, to, {});
    make(box, {}, to, stream);
    return stream.record();
  }

  // A source that is on the device, or makes its entries there, says so, and so do its adaptors.
  // make() then queues on the stream what fills `to`, which is idle, with that box of the
  // reflected matrix.
  virtual bool on_device() const { return false; }
  virtual void make(const Box& /*box*/, Reflection /*reflection*/, Matrix<T> /*to*/,
                    Stream& /*stream*/) const {
    LADLE_ASSERT(on_device());
  }

  // That box where it lies, to be read and not written. Empty unless it lies on the device just so.
  virtual Matrix<T> in_place(const Box& /*box*/, Reflection /*reflection*/) const { return {}; }

  // The same entries in dense host memory.
  virtual void read(const Box& box, Layout layout, HostSpan<T> to) const = 0;

  // The direction in which read() likes its boxes long.
  virtual Layout cheap_order() const = 0;

  // Whether an entry that was read so far lost digits as it was narrowed to T.
  virtual bool underflowed() const { return underflowed_; }

  // As fill(), but always by way of read(). `edit` may be empty.
  [[nodiscard]] virtual Event upload(const Box& box, Matrix<T> to, const Edit& edit) const {
    return upload_tiles(box, to, cheap_order(), edit);
  }

  const MatrixTransfer<T>& transfer() const { return transfer_; }

 protected:
  void note_underflow() const { underflowed_ = true; }

  Event upload_tiles(const Box& box, Matrix<T> to, Layout order, const Edit& edit) const {
    return transfer_.start_upload(to, order, [&](const Box& part, HostMatrix<T> tile) {
      const Box place{shifted(part.rows, box.rows.begin), shifted(part.columns, box.columns.begin)};
      read(place, Layout::column_major, tile.span());
      if (edit) edit(place, tile);
    });
  }

 private:
  const MatrixTransfer<T>& transfer_;
  mutable std::atomic<bool> underflowed_ = false;
};

template <class T>
using SourcePtr = std::shared_ptr<const MatrixSource<T>>;

template <class T>
using OpenSource = std::function<SourcePtr<T>(const MatrixTransfer<T>&, ReadContext&)>;

// A job's `a` or `b`: what a plan knows of it, and its source in whatever type the work is done.
// As a matrix, it is its first axis by all the others.
struct Operand {
  template <Scalar T>
  SourcePtr<T> open(const MatrixTransfer<T>& transfer, ReadContext& reading) const {
    return std::get<OpenSource<T>>(sources)(transfer, reading);
  }

  ArrayInfo info;
  PerScalar<OpenSource> sources;
  double stored_share = 1;  // of its entries, those that come from the host
  double entry_flops = 0;   // the device makes an entry in the time of so many in a double gemm
  bool hermitian = false;   // by its description, as `info.symmetric` may be
  bool indefinite = false;  // its description suggests that Cholesky would break down
  std::function<DecodeNeed(int threads)> decode_need = [](int) { return DecodeNeed{}; };
};

using OperandPtr = std::shared_ptr<const Operand>;

// A copy of an operand, whose sources are what adapt(source, reading) makes of its own.
template <class Adapt>
std::shared_ptr<Operand> adapted(const OperandPtr& operand, Adapt adapt) {
  auto copy = std::make_shared<Operand>(*operand);
  copy->sources = per_scalar([&]<Scalar T>(T) -> OpenSource<T> {
    return [=](const MatrixTransfer<T>& transfer, ReadContext& reading) {
      return adapt(operand->open(transfer, reading), reading);
    };
  });
  return copy;
}

}  // namespace ladle::solvers
