#include "solvers/multiply/run.hpp"

#include <random>

#include "framework/core/stop.hpp"
#include "framework/core/threads/background.hpp"
#include "solvers/checks/range.hpp"
#include "solvers/matrix/sources/adaptors.hpp"
#include "solvers/multiply/writer.hpp"

namespace ladle::solvers::multiply {
namespace {

// Two buffers take turns: one is filled while the device works on the other.
class TileBuffers {
 public:
  explicit TileBuffers(const DeviceBytes (&memory)[2]) : memory_(memory) {}

  // The other one, once it is idle. All work on this one has been queued on `users`.
  template <Scalar T>
  Matrix<T> next(Index rows, Index columns, Stream& users) {
    std::exchange(last_use_, users.record()).synchronize();
    turn_ = 1 - turn_;
    return {memory_[turn_].as<T>(), rows, columns, Plan::stride(rows)};
  }

 private:
  const DeviceBytes* memory_;
  int turn_ = 0;
  Event last_use_;
};

// Ranks share out the blocks and need nothing of each other, unless they share one block's depth.
template <Scalar T>
class Multiplication {
 public:
  Multiplication(const Product& product, const Plan& plan, JobContext& job)
      : product_(product),
        plan_(plan),
        job_(job),
        memory_(job.memory, product, plan),
        staging_(job.device, job.threads, memory_.ring, plan.ring),
        transfer_(staging_, job.comm, memory_.messages),
        reading_(memory_.decode, job.log),
        a_(std::make_shared<Adjoint<T>>(product.a->open(transfer_, reading_), false)),
        b_(std::make_shared<Adjoint<T>>(product.b->open(transfer_, reading_), false)),
        kernels_(make_kernels<T>(job.device, memory_.leaves)),
        writer_(product, plan, memory_, a_, b_, job) {}

  void run() {
    for (const Term& term : product_.fused) {
      PointCache& points = *product_.tiled.points->cache;
      points.load(staging_, reading_);
      points.require_range(term.kernel, reading_);
    }
    make_probes();
    const Comm& comm = job_.comm;
    const Range own = plan_.splits_depth
                          ? Range{0, 1}
                          : even_share(plan_.blocks(product_), comm.size(), comm.rank());
    const Range depth = plan_.splits_depth ? even_share(product_.k, comm.size(), comm.rank())
                                           : Range{0, product_.k};
    job_.log.begin_stage(
        "multiply",
        static_cast<double>(own.size()) * product_.flops(plan_.rows, plan_.columns, depth.size()),
        "flop");
    Background::Ticket written[2];
    for (Index number = own.begin; number < own.end; ++number) {
      const Index turn = (number - own.begin) % 2;
      written[turn].wait();
      const ProductBlock<T> block(place_of(number), memory_.blocks[turn], plan_.depth);
      make(block, depth);
      if (plan_.splits_depth && !comm.is_root()) break;
      written[turn] = writing_.submit([this, block, made = stream_->record()] {
        made.synchronize();
        writer_.write(block);
      });
    }
    writing_.finish();
    if (a_->underflowed()) warn_of_underflow("a", product_.type, job_.log);
    if (b_->underflowed()) warn_of_underflow("b", product_.type, job_.log);
    const auto phase = job_.log.phase("sync");
    job_.output.finish();
  }

 private:
  // Blocks are numbered down their columns. Of a mirrored C, those start on the diagonal.
  Box place_of(Index number) const {
    const Index down = ceil_div(product_.m, plan_.rows);
    const auto before = [&](Index column) {
      return column * down - (product_.mirror ? column * (column - 1) / 2 : 0);
    };
    const Index column = largest_that(0, ceil_div(product_.n, plan_.columns) - 1,
                                      [&](Index tried) { return before(tried) <= number; });
    return {
        chunk_of(product_.m, plan_.rows, number - before(column) + (product_.mirror ? column : 0)),
        chunk_of(product_.n, plan_.columns, column)};
  }

  Matrix<T> probe_vectors(Index length) const {
    return {memory_.probe_vectors.as<T>(), probes, length};
  }

  void make_probes() {
    transfer_.upload(
        probe_vectors(plan_.columns), Layout::column_major,
        [&](const Box& box, HostMatrix<T> tile) {
          std::mt19937_64 random(box.columns.begin);
          std::uniform_real_distribution<double> spread(-0.5, 0.5);
          for (T& entry : tile.span()) {
            const double value = spread(random);
            entry = static_cast<Real<T>>((value + std::copysign(0.5, value)) * probe_size(plan_));
          }
        });
  }

  // Leaves in the probe rows what the combinations miss by.
  void make(const ProductBlock<T>& block, Range depth) {
    const auto phase = job_.log.phase("multiply");
    const Range columns = block.place.columns;
    const bool has_b = plan_.keeps_b && std::exchange(kept_columns_, columns) == columns;
    if (!has_b && plan_.keeps_b) stream_->synchronize();
    if (!has_b) stream_->zero(memory_.norms_of_b.bytes());
    stream_->zero(block.with_probes.span().bytes());
    stream_->zero(block.norms.bytes());
    for (Index step = 0; step * plan_.depth < depth.size(); ++step) {
      stop_if_requested();
      const Range inner = shifted(chunk_of(depth.size(), plan_.depth, step), depth.begin);
      if (is_on_diagonal(block)) {
        add_half_step(block, inner);
      } else {
        add_step(block, inner, has_b);
      }
      // The host stays a step ahead, and no more: what is queued cannot be stopped.
      std::exchange(last_step_, stream_->record()).synchronize();
      job_.log.advance(product_.flops(plan_.rows, plan_.columns, inner.size()));
    }
    if (is_on_diagonal(block)) {
      tile_kernels_.mirror(block.values(), true, product_.mirror->reflection.conjugated, *stream_);
    }
    copy(block.of_b(block.norms), norms_of_b(), *stream_);
    if (plan_.splits_depth) {
      stream_->synchronize();
      transfer_.sum_over_ranks(block.with_probes);
      MatrixTransfer<double>(staging_, job_.comm, memory_.messages)
          .sum_over_ranks({block.norms, block.norms.size(), 1});
    }
    add_product(probe_vectors(columns.size()), block.values(), block.probe_rows(), -1);
  }

  bool is_on_diagonal(const ProductBlock<T>& block) const {
    return product_.mirror && block.place.rows == block.place.columns;
  }

  void add_step(const ProductBlock<T>& block, Range inner, bool has_b) {
    const Box step{block.place.rows, inner};
    const Box extent = product_.extent(step);
    if (extent.size() == 0 && product_.fused.empty() && !plan_.keeps_b) return;
    const Range columns = block.place.columns;
    const Matrix<T> b = b_tile(columns, inner);
    if (!has_b) {
      stream_->wait(b_->fill({columns, inner}, b.top(columns.size()), *filling_));
      complete_b(b, columns);
    }
    for (const Term& term : product_.fused) add_fused(block, term, step, b);
    for (Index i = extent.rows.begin; i < extent.rows.end; i += plan_.tile_rows) {
      for (Index j = extent.columns.begin; j < extent.columns.end; j += plan_.tile_depth) {
        const Box place = product_.extent({intersect(extent.rows, {i, i + plan_.tile_rows}),
                                           intersect(extent.columns, {j, j + plan_.tile_depth})});
        if (place.size() == 0) continue;
        const Box part = relative(place, step);
        const Matrix<T> a = fetch_a(block, place);
        add_product(b.block({0, columns.size()}, part.columns), a,
                    block.values().columns(part.rows));
        add_product(b.below(columns.size()).columns(part.columns), a,
                    block.probe_rows().columns(part.rows));
      }
    }
  }

  // A block on the diagonal needs one tile, and only its lower half.
  void add_half_step(const ProductBlock<T>& block, Range inner) {
    const Range columns = block.place.columns;
    const Index order = columns.size();
    const Matrix<T> a = fetch_a(block, {columns, inner});
    const Matrix<T> b = b_tile(columns, inner);
    tile_kernels_.reflect(b.top(order), a, product_.mirror->reflection, product_.mirror->ratio,
                          *stream_);
    complete_b(b, columns);
    const Index width = round_up(ceil_div(order, 16), 128);
    for (Index index = 0; index * width < order; ++index) {
      const Range strip = chunk_of(order, width, index);
      const Range below{strip.begin, order};
      add_product(b.rows(below), a.columns(strip), block.values().block(below, strip));
    }
    add_product(b.below(order), a, block.probe_rows());
  }

  void add_fused(const ProductBlock<T>& block, const Term& term, const Box& step, Matrix<T> b) {
    const Box own = relative(term.within(step), term.place);
    const Box origin = relative(step, term.place);
    product_.tiled.points->cache->on_device(
        term.kernel, term.scale, own, staging_, reading_, *stream_,
        [&](const Box& place, const KernelBlock<Space::device>& kernel) {
          const Box part = relative(place, origin);
          tile_kernels_.add_product(
              kernel, b.columns(part.columns), block.with_probes.columns(part.rows),
              block.of_a(block.norms).column(fused_norm).subspan(part.rows), *stream_);
        });
  }

  // to += sign left right
  void add_product(Matrix<T> left, Matrix<T> right, Matrix<T> to, Real<T> sign = 1) {
    if (std::max(left.rows(), left.columns()) <= most_fused_vectors) {
      return tile_kernels_.add_short_product(sign, left, right, to, *stream_);
    }
    kernels_->multiply(sign, Op::plain, left, Op::plain, right, 1, to, *stream_);
  }

  // The transpose of that box of A.
  Matrix<T> fetch_a(const ProductBlock<T>& block, const Box& place) {
    const Matrix<T> tile = a_buffers_.next<T>(place.columns.size(), place.rows.size(), *stream_);
    stream_->wait(a_->fill(transposed(place), tile, *filling_));
    kernels_->measure(
        tile, {}, block.of_a(block.norms).block(relative(place, block.place).rows, {0, statistics}),
        *stream_);
    return tile;
  }

  Matrix<T> b_tile(Range columns, Range inner) {
    const Index height = columns.size() + probes;
    if (!plan_.keeps_b) return b_buffers_.next<T>(height, inner.size(), *stream_);
    return Matrix<T>(memory_.b_tiles[0].as<T>(), height, product_.k, Plan::stride(height))
        .columns(inner);
  }

  // Measures a new tile of B^T, and puts the probes' combinations below it.
  void complete_b(Matrix<T> tile, Range columns) {
    const Matrix<T> values = tile.top(columns.size());
    kernels_->measure(values, {}, norms_of_b().top(tile.columns()), *stream_);
    tile_kernels_.zero(tile.below(columns.size()), *stream_);
    add_product(probe_vectors(columns.size()), values, tile.below(columns.size()));
  }

  Matrix<double> norms_of_b() const { return {memory_.norms_of_b, plan_.depth, statistics}; }

  const Product& product_;
  const Plan& plan_;
  JobContext& job_;
  Memory memory_;
  Staging staging_;
  MatrixTransfer<T> transfer_;
  ReadContext reading_;
  SourcePtr<T> a_;  // A^T
  SourcePtr<T> b_;  // B^T
  std::unique_ptr<Kernels<T>> kernels_;
  const TileKernels<T>& tile_kernels_ = tile_kernels<T>(job_.device);
  BlockWriter<T> writer_;
  TileBuffers a_buffers_{memory_.a_tiles};
  TileBuffers b_buffers_{memory_.b_tiles};
  Range kept_columns_;
  Event last_step_;
  std::unique_ptr<Stream> filling_ = job_.device.make_stream();
  std::unique_ptr<Stream> stream_ = job_.device.make_stream();
  Background writing_;
};

}  // namespace

void run(const Product& product, const Plan& plan, JobContext& job) {
  dispatch(product.type, [&]<Scalar T>(T) { Multiplication<T>(product, plan, job).run(); });
}

}  // namespace ladle::solvers::multiply
