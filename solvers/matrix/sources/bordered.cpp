#include "solvers/matrix/sources/bordered.hpp"

#include <array>

#include "solvers/matrix/sources/adaptors.hpp"

namespace ladle::solvers {
namespace {

// The roots of the weights, in double precision whatever they scale.
class RootWeights {
 public:
  RootWeights(const Operand& weights, Staging& staging, Comm& comm, ReadContext& reading)
      : where_(weights.info.where),
        transfer_(staging, comm, {}),
        source_(weights.open(transfer_, reading)) {}

  // Calls visit(rows, their roots) for a few of the rows at a time.
  template <class Visit>
  void for_each(Range rows, Visit visit) const {
    constexpr Index step = 4096;
    std::array<double, step> memory;
    for (Index first = rows.begin; first < rows.end; first += step) {
      const Range part{first, std::min(first + step, rows.end)};
      const HostSpan<double> roots(memory.data(), part.size());
      source_->read({part, {0, 1}}, Layout::row_major, roots);
      for (Index i = 0; i < part.size(); ++i) roots[i] = root_of(roots[i], first + i);
      visit(part, roots);
    }
  }

 private:
  double root_of(double weight, Index row) const {
    if (weight >= 0 && std::isfinite(weight)) return std::sqrt(weight);
    fail("{} holds {} at row {} (counting from 1), but `weights` must be finite, and 0 or more.",
         where_,
         std::isnan(weight) ? "NaN or a missing value"
         : weight < 0       ? fmt::format("the negative number {}", weight)
                            : "infinity",
         row + 1);
  }

  std::string where_;
  MatrixTransfer<double> transfer_;
  SourcePtr<double> source_;
};

template <Scalar T>
class Bordered final : public Adaptor<T> {
  using Adaptor<T>::a_;

 public:
  Bordered(SourcePtr<T> a, const Box& whole, std::unique_ptr<RootWeights> weights,
           const Border& border)
      : Adaptor<T>(std::move(a)), whole_(whole), weights_(std::move(weights)), border_(border) {}

  bool on_device() const override { return !weights_ && a_->on_device(); }

  void make(const Box& box, Reflection reflection, Matrix<T> to, Stream& stream) const override {
    const auto turned = [&](const Box& part) {
      return reflection.transposed ? transposed(part) : part;
    };
    const Box inner = turned(part_in_a(turned(box)));
    if (inner.size() < box.size()) this->kernels().zero(to, stream);
    if (inner.size() > 0) a_->make(inner, reflection, to.block(relative(inner, box)), stream);
    const Box square = turned(on_diagonal(turned(box)));
    if (square.size() == 0) return;
    const std::vector<T> values(square.rows.size(), narrow<T>(border_.diagonal));
    this->kernels().add_diagonal(to.block(relative(square, box)), values, stream);
  }

  void read(const Box& box, Layout layout, HostSpan<T> to) const override {
    const Box inner = part_in_a(box);
    if (inner.size() > 0) {
      a_->read(inner, layout, to.first(inner.size()));
      if (weights_) weigh(inner, layout, lines_of(inner, layout, to));
    }
    if (inner.size() == box.size()) return;
    const HostMatrix<T> tile = lines_of(box, layout, to);
    spread(lines_of(inner, layout, to), tile);
    const Box square = on_diagonal(box);
    if (square.size() == 0) return;
    const Box place = relative(square, box);
    const HostMatrix<T> diagonal =
        tile.block(layout == Layout::row_major ? transposed(place) : place).diagonal();
    for (Index k = 0; k < diagonal.columns(); ++k) diagonal(0, k) = narrow<T>(border_.diagonal);
    if (border_.columns == 0 || border_.diagonal != 0 || !weights_) return;
    weights_->for_each(square.rows, [&](Range rows, HostSpan<double> roots) {
      for (Index k = 0; k < rows.size(); ++k) {
        if (roots[k] == 0) diagonal(0, rows.begin - square.rows.begin + k) = 1;
      }
    });
  }

 private:
  Box part_in_a(const Box& box) const {
    const Box part{intersect(box.rows, whole_.rows), intersect(box.columns, whole_.columns)};
    return part.rows.empty() || part.columns.empty() ? Box{} : part;
  }

  // The square in the box whose diagonal is the border's.
  Box on_diagonal(const Box& box) const {
    const Index down = border_.rows > 0 ? whole_.rows.end : 0;
    const Index across = border_.columns > 0 ? whole_.columns.end : 0;
    const Range along =
        intersect(intersect(shifted(box.rows, -down), shifted(box.columns, -across)),
                  {0, border_.rows + border_.columns});
    return {shifted(along, down), shifted(along, across)};
  }

  void weigh(const Box& box, Layout layout, HostMatrix<T> lines) const {
    const auto times = [](T& value, double root) {
      value = static_cast<T>(Double<T>(value) * root);
    };
    weights_->for_each(box.rows, [&](Range rows, HostSpan<double> roots) {
      const Range part = shifted(rows, -box.rows.begin);
      if (layout == Layout::row_major) {
        for (Index i = 0; i < part.size(); ++i) {
          for (T& value : lines.column(part.begin + i)) times(value, roots[i]);
        }
        return;
      }
      for (Index j = 0; j < lines.columns(); ++j) {
        for (Index i = 0; i < part.size(); ++i) times(lines(part.begin + i, j), roots[i]);
      }
    });
  }

  // Moves `dense` to the corner of `tile`, which starts where it does, and clears the rest.
  static void spread(HostMatrix<T> dense, HostMatrix<T> tile) {
    for (Index j = tile.columns() - 1; j >= 0; --j) {
      const Index kept = j < dense.columns() ? dense.rows() : 0;
      T* const line = tile.column(j).data();
      if (kept > 0) std::memmove(line, dense.column(j).data(), kept * sizeof(T));
      std::fill(line + kept, line + tile.rows(), T{0});
    }
  }

  Box whole_;  // of A
  std::unique_ptr<RootWeights> weights_;
  Border border_;
};

}  // namespace

OperandPtr bordered(const OperandPtr& a, const OperandPtr& weights, const Border& border) {
  if (!weights && border.rows + border.columns == 0) return a;
  const Shape& shape = a->info.shape;
  const Box whole{{0, shape[0]}, {0, element_count(shape) / shape[0]}};
  const auto operand = adapted(a, [=]<Scalar T>(SourcePtr<T> source, ReadContext& reading) {
    const MatrixTransfer<T>& transfer = source->transfer();
    auto roots = weights ? std::make_unique<RootWeights>(*weights, transfer.staging(),
                                                         transfer.comm(), reading)
                         : nullptr;
    return std::make_shared<Bordered<T>>(source, whole, std::move(roots), border);
  });
  ArrayInfo& info = operand->info;
  info.shape.front() += border.rows;
  info.shape.back() += border.columns;
  info.symmetric = info.contiguous = operand->hermitian = false;
  if (!weights) return operand;
  operand->stored_share = 1;
  // The two are read side by side.
  operand->decode_need = [a, weights](int threads) {
    const DecodeNeed first = a->decode_need(threads);
    const DecodeNeed second = weights->decode_need(threads);
    DecodeNeed need = larger_of(first, second);
    need.useful = checked_add(first.useful, second.useful);
    return need;
  };
  return operand;
}

}  // namespace ladle::solvers
