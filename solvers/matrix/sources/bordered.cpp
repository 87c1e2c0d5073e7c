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
    if (weight >= 0 && weight < infinity) return std::sqrt(weight);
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

  Event fill(const Box& box, Matrix<T> to, Stream& stream) const override {
    const Box inner = part_in_a(box);
    if (weights_ || inner.size() == 0) return this->upload(box, to, {});
    const auto add_border = [&](const Box& part, Matrix<T> place) {
      if (!place.empty()) this->upload(part, place, {}).synchronize();
    };
    add_border({{inner.rows.end, box.rows.end}, box.columns}, to.below(inner.rows.size()));
    add_border({box.rows, {inner.columns.end, box.columns.end}}, to.right_of(inner.columns.size()));
    return a_->fill(inner, to.top(inner.rows.size()).left(inner.columns.size()), stream);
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
    const auto set = [&](Index row, Index column, double value) {
      const Index i = row - box.rows.begin;
      const Index j = column - box.columns.begin;
      (layout == Layout::column_major ? tile(i, j) : tile(j, i)) = narrow<T>(value);
    };
    const Index down = border_.rows > 0 ? whole_.rows.end : 0;
    const Index across = border_.columns > 0 ? whole_.columns.end : 0;
    const Range diagonal = intersect(shifted(box.rows, -down), shifted(box.columns, -across));
    for (Index k = std::max<Index>(diagonal.begin, 0); k < diagonal.end; ++k) {
      set(down + k, across + k, border_.diagonal);
    }
    if (across == 0 || border_.diagonal != 0 || !weights_) return;
    weights_->for_each(diagonal, [&](Range rows, HostSpan<double> roots) {
      for (Index k = rows.begin; k < rows.end; ++k) {
        if (roots[k - rows.begin] == 0) set(k, across + k, 1);
      }
    });
  }

 private:
  Box part_in_a(const Box& box) const {
    const Box part{intersect(box.rows, whole_.rows), intersect(box.columns, whole_.columns)};
    return part.rows.empty() || part.columns.empty() ? Box{} : part;
  }

  void weigh(const Box& box, Layout layout, HostMatrix<T> lines) const {
    const auto times = [](T& value, double root) { value = static_cast<T>(Double<T>(value) * root); };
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
  const auto operand = std::make_shared<Operand>(*a);
  ArrayInfo& info = operand->info;
  const Box whole{{0, info.shape[0]}, {0, element_count(info.shape) / info.shape[0]}};
  info.shape.front() += border.rows;
  info.shape.back() += border.columns;
  info.symmetric = info.contiguous = false;
  if (weights) {
    // The two are read side by side.
    operand->decode_need = [a, weights](int threads) {
      DecodeNeed need = a->decode_need(threads);
      const DecodeNeed more = weights->decode_need(threads);
      need.least = std::max(need.least, more.least);
      need.useful = checked_add(need.useful, more.useful);
      return need;
    };
  }
  operand->sources = per_scalar([&]<Scalar T>(T) -> OpenSource<T> {
    return [=](const MatrixTransfer<T>& transfer, ReadContext& reading) {
      auto roots = weights ? std::make_unique<RootWeights>(*weights, transfer.staging(),
                                                           transfer.comm(), reading)
                           : nullptr;
      return std::make_shared<Bordered<T>>(a->open(transfer, reading), whole, std::move(roots),
                                           border);
    };
  });
  return operand;
}

}  // namespace ladle::solvers
