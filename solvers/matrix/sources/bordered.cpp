#include "solvers/matrix/sources/bordered.hpp"

#include <array>
#include <atomic>
#include <cfenv>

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

  const std::string& where() const { return where_; }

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
  Bordered(SourcePtr<T> a, std::unique_ptr<RootWeights> weights, const Border& border, Tiny tiny)
      : Adaptor<T>(std::move(a)), weights_(std::move(weights)), border_(border), tiny_(tiny) {}

  bool on_device() const override { return !weights_ && a_->on_device(); }

  void make(const Box& box, Reflection reflection, Matrix<T> to, Stream& stream) const override {
    const auto turned = [&](const Box& part) {
      return reflection.transposed ? transposed(part) : part;
    };
    const Box inner = turned(part_in_a(turned(box)));
    // Only the border is cleared: A's part must stay idle, since another stream may upload to it.
    const Range above{0, to.rows() - inner.rows.size()};
    const Range left{0, to.columns() - inner.columns.size()};
    for (const Box& part : {Box{above, {0, to.columns()}}, Box{{above.end, to.rows()}, left}}) {
      if (part.size() > 0) this->kernels().zero(to.block(part), stream);
    }
    if (inner.size() > 0) {
      a_->make(turned(as_in_a(turned(inner))), reflection, to.block(relative(inner, box)), stream);
    }
    const Box square = on_diagonal(box);
    if (square.size() == 0) return;
    const std::vector<T> values(square.rows.size(), narrow<T>(border_.diagonal));
    this->kernels().add_diagonal(to.block(relative(square, box)), values, stream);
  }

  void read(const Box& box, Layout layout, HostSpan<T> to) const override {
    const Box inner = part_in_a(box);
    if (inner.size() > 0) {
      a_->read(as_in_a(inner), layout, to.first(inner.size()));
      if (weights_) weigh(as_in_a(inner), layout, lines_of(inner, layout, to));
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
    const Box part{intersect(box.rows, {border_.rows, box.rows.end}),
                   intersect(box.columns, {border_.columns, box.columns.end})};
    return part.rows.empty() || part.columns.empty() ? Box{} : part;
  }
  Box as_in_a(const Box& part) const {
    return {shifted(part.rows, -border_.rows), shifted(part.columns, -border_.columns)};
  }

  // The square in the box whose diagonal is the border's.
  Box on_diagonal(const Box& box) const {
    const Range along =
        intersect(intersect(box.rows, box.columns), {0, border_.rows + border_.columns});
    return {along, along};
  }

  // The processor's flags tell of products that are out of range.
  void weigh(const Box& box, Layout layout, HostMatrix<T> lines) const {
    const auto times = [keeps = tiny_ == Tiny::kept](T& value, double root) {
      const auto product = static_cast<T>(Double<T>(value) * root);
      const bool flushed = keeps && product == T{0} && value != T{0} && root > 0;
      value = flushed ? T{std::numeric_limits<Real<T>>::denorm_min()} : product;
    };
    weights_->for_each(box.rows, [&](Range rows, HostSpan<double> roots) {
      const Range part = shifted(rows, -box.rows.begin);
      std::feclearexcept(FE_UNDERFLOW | FE_OVERFLOW);
      if (layout == Layout::row_major) {
        for (Index i = 0; i < part.size(); ++i) {
          for (T& value : lines.column(part.begin + i)) times(value, roots[i]);
        }
      } else {
        for (Index j = 0; j < lines.columns(); ++j) {
          for (Index i = 0; i < part.size(); ++i) times(lines(part.begin + i, j), roots[i]);
        }
      }
      if (std::fetestexcept(FE_UNDERFLOW) != 0) this->note_underflow();
      if (std::fetestexcept(FE_OVERFLOW) == 0) return;
      fail(
          "with the weights in {}, an equation overflows in {} precision. Divide `weights`, and "
          "any `ridge`, by a constant.",
          weights_->where(), std::same_as<Real<T>, float> ? "single" : "double");
    });
  }

  // Moves `dense` to the last corner of `tile`, which starts where it does, and clears the rest.
  static void spread(HostMatrix<T> dense, HostMatrix<T> tile) {
    const Index left = tile.columns() - dense.columns();
    for (Index j = tile.columns() - 1; j >= 0; --j) {
      const Index kept = j < left ? 0 : dense.rows();
      T* const line = tile.column(j).data();
      T* const first_kept = line + tile.rows() - kept;
      if (kept > 0) std::memmove(first_kept, dense.column(j - left).data(), kept * sizeof(T));
      std::fill(line, first_kept, T{0});
    }
  }

  std::unique_ptr<RootWeights> weights_;
  Border border_;
  Tiny tiny_;
};

}  // namespace

OperandPtr bordered(const OperandPtr& a, const OperandPtr& weights, const Border& border,
                    Tiny tiny) {
  if (!weights && border.rows + border.columns == 0) return a;
  const auto operand = adapted(a, [=]<Scalar T>(SourcePtr<T> source, ReadContext& reading) {
    const MatrixTransfer<T>& transfer = source->transfer();
    auto roots = weights ? std::make_unique<RootWeights>(*weights, transfer.staging(),
                                                         transfer.comm(), reading)
                         : nullptr;
    return std::make_shared<Bordered<T>>(source, std::move(roots), border, tiny);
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
