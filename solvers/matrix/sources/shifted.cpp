#include "solvers/matrix/sources/shifted.hpp"

namespace ladle::solvers {
namespace {

using Complexes = HostSpan<const std::complex<double>>;

template <Scalar T>
class Shifted final : public Entrywise<T> {
 public:
  Shifted(SourcePtr<T> a, Diagonal shift, ReadContext& reading, std::atomic<Index>* lost)
      : Entrywise<T>(std::move(a)), shift_(std::move(shift)), reading_(reading), lost_(lost) {}

 private:
  void change(const Box& box, HostMatrix<T> tile, bool /*across*/) const override {
    const auto add = [&](Range part, Complexes values) {
      note_tiny(values);
      for (Index k = part.begin; k < part.end; ++k) {
        T& entry = tile(k - box.rows.begin, k - box.columns.begin);
        count_loss(values[k - part.begin], entry, 1);
        entry += narrow<T>(values[k - part.begin]);
      }
    };
    shift_.for_each_part(intersect(box.rows, box.columns), reading_, add);
  }

  // The host reads one entry, which stands for the others.
  void change(const Box& box, Matrix<T> tile, Reflection reflection,
              Stream& stream) const override {
    const Range both = intersect(box.rows, box.columns);
    if (both.empty()) return;
    Diagonal shift = shift_;
    shift.conjugated = shift.conjugated != reflection.conjugated;
    add_diagonal(shift, box, tile, reading_, this->kernels(), stream);
    if (narrows_) {
      shift_.for_each_part(both, reading_, [&](Range, Complexes values) { note_tiny(values); });
    }
    if (lost_ == nullptr) return;
    const Range first{both.begin, both.begin + 1};
    T entry{};
    this->a_->read({first, first}, Layout::column_major, {&entry, 1});
    shift_.for_each_part(first, reading_,
                         [&](Range, Complexes one) { count_loss(one[0], entry, both.size()); });
  }

  void note_tiny(Complexes values) const {
    const auto is_tiny = [](std::complex<double> value) {
      const double size = std::max(std::abs(value.real()), std::abs(value.imag()));
      return size < std::numeric_limits<Real<T>>::min() && static_cast<Real<T>>(size) != size;
    };
    if (narrows_ && std::ranges::any_of(values, is_tiny)) this->note_underflow();
  }

  void count_loss(std::complex<double> shift, T entry, Index times) const {
    if (lost_ == nullptr) return;
    const bool real = std::abs(shift.real()) >= std::abs(shift.imag());
    const bool lost = real ? rounds_away(shift.real(), std::real(entry))
                           : rounds_away(shift.imag(), std::imag(entry));
    *lost_ += lost ? times : -times;
  }

  static constexpr bool narrows_ = !std::is_same_v<T, Double<T>>;
  Diagonal shift_;
  ReadContext& reading_;
  std::atomic<Index>* lost_;
};

}  // namespace

void Diagonal::for_each_part(Range range, ReadContext& reading, const Visit& visit) const {
  constexpr Index most = 2048;
  std::vector<std::complex<double>> values;
  for (Index first = range.begin; first < range.end; first += most) {
    const Range part{first, std::min(first + most, range.end)};
    values.assign(part.size(), 1);
    if (each) {
      read_as(*each, {part, {0, 1}}, Layout::row_major, HostSpan<std::complex<double>>(values),
              reading);
    }
    for (Index k = 0; k < part.size(); ++k) {
      if (!is_finite(values[k])) {
        fail("{} holds {} at row {} (counting from 1).", each->info().where,
             name_of_not_finite(values[k]), first + k + 1);
      }
      values[k] = conjugated ? std::conj(number * values[k]) : number * values[k];
    }
    visit(part, values);
  }
}

template <Scalar T>
void add_diagonal(const Diagonal& diagonal, const Box& box, HostMatrix<T> tile,
                  ReadContext& reading) {
  diagonal.for_each_part(
      intersect(box.rows, box.columns), reading, [&](Range part, Complexes values) {
        for (Index k = part.begin; k < part.end; ++k) {
          tile(k - box.rows.begin, k - box.columns.begin) += narrow<T>(values[k - part.begin]);
        }
      });
}

template <Scalar T>
void add_diagonal(const Diagonal& diagonal, const Box& box, Matrix<T> tile, ReadContext& reading,
                  const TileKernels<T>& kernels, Stream& stream) {
  diagonal.for_each_part(
      intersect(box.rows, box.columns), reading, [&](Range part, Complexes values) {
        std::vector<T> narrowed(part.size());
        std::transform(values.begin(), values.end(), narrowed.begin(), narrow<T>);
        kernels.add_diagonal(tile.block(relative({part, part}, box)), narrowed, stream);
      });
}

template <Scalar T>
SourcePtr<T> with_shift(SourcePtr<T> a, const Diagonal& shift, ReadContext& reading,
                        std::atomic<Index>* lost) {
  if (shift.is_zero()) return a;
  return std::make_shared<Shifted<T>>(std::move(a), shift, reading, lost);
}

#define LADLE_INSTANTIATE(T)                                                            \
  template void add_diagonal(const Diagonal&, const Box&, HostMatrix<T>, ReadContext&); \
  template void add_diagonal(const Diagonal&, const Box&, Matrix<T>, ReadContext&,      \
                             const TileKernels<T>&, Stream&);                           \
  template SourcePtr<T> with_shift(SourcePtr<T>, const Diagonal&, ReadContext&, std::atomic<Index>*)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
