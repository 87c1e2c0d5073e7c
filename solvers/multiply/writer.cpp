#include "solvers/multiply/writer.hpp"

#include "solvers/checks/diagnosis.hpp"
#include "solvers/checks/injection.hpp"
#include "solvers/checks/range.hpp"
#include "solvers/matrix/scaling.hpp"

namespace ladle::solvers::multiply {
namespace {

// The 2-norm of a line from its Statistics, or where its squares may have left the range, a bound.
double two_norm_in(HostMatrix<double> table, Index line) {
  const double largest = table(line, largest_magnitude);
  if (largest > 1e-140 && largest < 1e140) return std::sqrt(table(line, sum_of_squares));
  return std::sqrt(table(line, sum_of_magnitudes)) * std::sqrt(largest);
}

}  // namespace

template <Scalar T>
BlockWriter<T>::BlockWriter(const Product& product, const Plan& plan, const Memory& memory,
                            SourcePtr<T> a, SourcePtr<T> b, JobContext& job)
    : product_(product),
      plan_(plan),
      memory_(memory),
      a_(std::move(a)),
      b_(std::move(b)),
      log_(job.log),
      kernels_(tile_kernels<T>(job.device)),
      c_(job.output.create({product.c}).at(0)),
      stream_(job.device.make_stream(Priority::high)) {}

template <Scalar T>
void BlockWriter<T>::write(const ProductBlock<T>& block) const {
  const auto phase = log_.phase("write");
  const MatrixTransfer<T>& transfer = a_->transfer();
  const auto [rows, columns] = block.place;
  transfer.staging().download(memory_.norms.bytes(), block.norms.bytes());
  for (Index i = 0; i < rows.size(); ++i) {
    if (std::isfinite(block.of_a(memory_.norms)(i, largest_magnitude))) continue;
    fail_within(*product_.a, *a_, {shifted({i, i + 1}, rows.begin), {0, product_.k}});
  }
  double norm_of_b = 0;
  for (Index j = 0; j < block.depth; ++j) {
    norm_of_b = std::hypot(norm_of_b, two_norm_in(block.of_b(memory_.norms), j));
    if (std::isfinite(block.of_b(memory_.norms)(j, largest_magnitude))) continue;
    fail_within(*product_.b, *b_, {{0, product_.k}, columns});
  }

  // One dense copy is much faster than two of short lines.
  const Index first = store_on_device(block.place, block.values()) ? block.place.columns.size() : 0;
  transfer.download(block.with_probes.below(first), [&](const Box& box, HostMatrix<T> tile) {
    const Range lines = shifted(box.rows, first);
    const Range values = intersect(lines, {0, block.place.columns.size()});
    const Index count = values.size();
    check(block, norm_of_b, box, tile.below(count));
    // Without the probes' rows, the tile may be one piece of the dataset.
    const HostMatrix<T> dense(tile.span(), count, tile.columns());
    for (Index j = 1; j < tile.columns() && count < tile.rows(); ++j) {
      std::copy_n(tile.column(j).data(), count, dense.data() + j * count);
    }
    store(
        {shifted(box.columns, block.place.rows.begin), shifted(values, block.place.columns.begin)},
        dense);
  });

  if (!product_.mirror || rows == columns) return;
  const Matrix<T> image(memory_.mirrored.as<T>(), rows.size(), columns.size());
  kernels_.reflect(image, block.values(), product_.mirror->reflection, 1, *stream_);
  stream_->synchronize();
  if (store_on_device(transposed(block.place), image)) return;
  transfer.download(image, [&](const Box& box, HostMatrix<T> tile) {
    store({shifted(box.columns, block.place.columns.begin),
           shifted(box.rows, block.place.rows.begin)},
          tile);
  });
}

// Each entry of C may be off by the length of its sums, in units of eps |A(i, :)| |B(:, j)|. The
// probes' random signs make those errors add up as squares.
template <Scalar T>
void BlockWriter<T>::check(const ProductBlock<T>& block, double norm_of_b, const Box& part,
                           HostMatrix<T> misses) const {
  if (misses.empty()) return;
  InjectedError::strike(InjectedError::solution, misses, 0, part.columns.begin);
  const auto k = static_cast<double>(product_.k);
  const auto depth = static_cast<double>(plan_.tile_depth);
  const double length =
      depth + k / depth + (product_.fused.empty() ? 0 : k / 8) + std::sqrt(plan_.columns) + 16;
  const double unit = (is_complex<T> ? 4 : 2) * length * epsilon<T> * probe_size(plan_) * norm_of_b;
  const HostMatrix<double> of_a = block.of_a(memory_.norms);
  bool underflows = false;
  for (Index i = part.columns.begin; i < part.columns.end; ++i) {
    const double underflow = std::numeric_limits<Real<T>>::min() *
                             (k + of_a(i, sum_of_magnitudes) + of_a(i, fused_norm) + norm_of_b);
    const double norm_of_a = two_norm_in(of_a, i) + of_a(i, fused_norm);
    const double allowed = unit * norm_of_a + underflow;
    // No entry of the row exceeds the norms' product. A mirrored B is 0 only if A is.
    if (norm_of_a > 0 && (norm_of_b > 0 || product_.mirror) &&
        norm_of_a * norm_of_b < std::numeric_limits<Real<T>>::min()) {
      underflows = true;
    }
    for (const T miss : misses.column(i - part.columns.begin)) {
      if (!is_finite(miss)) fail_overflow("c", product_.type);
      if (std::abs(miss) <= allowed) continue;
      fail(
          "row {} of `c` (counting from 1) fails its check: a random combination of its entries is "
          "off by {:.1e}, where at most {:.1e} is expected. If a second run passes, suspect the "
          "hardware.",
          block.place.rows.begin + i + 1, std::abs(miss), allowed);
    }
  }
  if (underflows) warn_of_underflow("c", product_.type, log_);
}

// Names the first entry of the box that is not finite.
template <Scalar T>
void BlockWriter<T>::fail_within(const Operand& operand, const MatrixSource<T>& source,
                                 const Box& box) const {
  constexpr Index step = 128;
  std::vector<T> values(step * step);
  for (Index i = box.rows.begin; i < box.rows.end; i += step) {
    for (Index j = box.columns.begin; j < box.columns.end; j += step) {
      const Box part{intersect(box.rows, {i, i + step}), intersect(box.columns, {j, j + step})};
      source.read(transposed(part), Layout::column_major, HostSpan<T>(values).first(part.size()));
      for (Index at = 0; at < part.size(); ++at) {
        if (is_finite(values[at])) continue;
        fail_not_finite(operand, product_.type, values[at], i + at / part.columns.size(),
                        j + at % part.columns.size());
      }
    }
  }
  fail_overflow("c", product_.type);
}

template <Scalar T>
void BlockWriter<T>::store(const Box& place, HostMatrix<T> tile) const {
  if (tile.empty()) return;
  const Bytes start = (place.rows.begin * product_.n + place.columns.begin) * size_of<T>;
  if (place.columns.size() == product_.n) return c_.write(start, tile.span().bytes());
  for (Index i = 0; i < tile.columns(); ++i) {
    c_.write(start + i * product_.n * size_of<T>, tile.column(i).bytes());
  }
}

// Returns whether C lies there.
template <Scalar T>
bool BlockWriter<T>::store_on_device(const Box& place, Matrix<T> values) const {
  if (c_.on_device().empty()) return false;
  copy(Matrix<T>(c_.on_device().as<T>(), product_.n, product_.m).block(transposed(place)), values,
       *stream_);
  stream_->synchronize();
  return true;
}

#define LADLE_INSTANTIATE(T) template class BlockWriter<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers::multiply
