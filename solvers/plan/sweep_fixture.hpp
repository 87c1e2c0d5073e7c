#pragma once

#include "solvers/factor/factors.hpp"
#include "solvers/factor/sweep.hpp"

namespace ladle::solvers {

// The sweep on one rank, for a square matrix that is on the device already. Calibration and the
// benchmarks time it.
template <Scalar T>
class SweepFixture : private PanelSource<T> {
 public:
  SweepFixture(Device& device, ThreadPool& threads, Method method, Index n, Index width,
               Index slabs = 1, bool tensor_cores = false)
      : SweepFixture(device, threads, method, layout_of(method, n, width, tensor_cores)) {
    layout_.slab_panels = ceil_div(layout_.panels(), slabs);
  }

  // A rehearsal brings the layout of a grid, and a Comm whose channels play the other ranks.
  SweepFixture(Device& device, ThreadPool& threads, Method method, const SweepLayout& layout,
               Comm* comm = nullptr)
      : layout_(layout),
        ring_(RingShape::within(64 * MiB, layout_.store.size, threads.size())),
        device_block_(device.allocate(footprint(layout).device)),
        host_block_(allocate_host(ring_.bytes() + footprint(layout).host)),
        workspace_{Arena(device_block_.span), Arena(host_block_.span.from(ring_.bytes()))},
        memory_(workspace_, layout_, 0, 0),
        kernels_(make_kernels<T>(device, workspace_.device.take(leaf_workspace(order())))),
        statistics_(workspace_.device.take<double>(2 * order() * statistics), 2 * order(),
                    statistics),
        method_(make_factorization(method, *kernels_)),
        staging_(device, threads, host_block_.span.first(ring_.bytes()), ring_),
        transfer_(staging_, comm != nullptr ? *comm : alone_, {}),
        store_(memory_.store, device, staging_, scratch_),
        panels_(layout_, memory_, store_, transfer_, device) {
    panels_.use(traits_of(method).footer(layout.width()));
  }

  static Bytes device_bytes(Method method, Index n, Index width, bool tensor_cores = false) {
    return footprint(layout_of(method, n, width, tensor_cores)).device;
  }

  Matrix<T> matrix() const {
    return panels_.resident({0, layout_.panels()}).top(panels_.local_rows());
  }
  PanelStore<T>& panels() { return panels_; }
  Kernels<T>& kernels() const { return *kernels_; }
  const MatrixTransfer<T>& transfer() const { return transfer_; }
  Stream& stream() { return *panels_.trailing().stream; }

  // Entries that depend only on their place in `to`, each part between -1 and 1. A `definite`
  // matrix is Hermitian, with a heavy diagonal.
  void fill(Matrix<T> to, bool definite = false) const {
    transfer_.upload(to, Layout::column_major, [&](const Box& box, HostMatrix<T> tile) {
      for (Index j = box.columns.begin; j < box.columns.end; ++j) {
        for (Index i = box.rows.begin; i < box.rows.end; ++i) {
          tile(i - box.rows.begin, j - box.columns.begin) = !definite || i > j ? entry(i, j)
                                                            : i < j ? conjugate(entry(j, i))
                                                                    : T(2 * to.rows());
        }
      }
    });
  }

  // Returns the seconds that it took.
  double factor(Library<T>* library = nullptr) {
    const double start = now();
    stream().zero(statistics_.span().bytes());
    const auto ignore = [](auto&&...) {};
    Sweep<T> sweep(*method_, *kernels_, library, panels_, *this, log_, ignore, ignore);
    LADLE_ASSERT(!sweep.run(0));
    return now() - start;
  }

  void solve(Matrix<T> x) {
    Factors<T>(*method_, *kernels_, panels_).solve(Op::plain, x, Sharing::replicated);
  }

 private:
  Index order() const { return layout_.rows.length; }

  static Footprint footprint(const SweepLayout& layout) {
    return footprint_of([&](Workspace& sizing) {
      SweepMemory(sizing, layout, 0, 0);
      sizing.device.take(leaf_workspace(layout.rows.length));
      sizing.device.take<double>(2 * layout.rows.length * statistics);
    });
  }

  static SweepLayout layout_of(Method method, Index n, Index width, bool tensor_cores) {
    SweepLayout layout = SweepLayout::of(n, n, width, footer_rows(method, width), size_of<T>);
    layout.store.on_device = layout.store.size;
    layout.reflected_columns = traits_of(method).reflects ? std::min(n, most_reflected_columns) : 0;
    layout.scratch_columns = traits_of(method).scratch_columns(width);
    layout.tensor_cores = tensor_cores;
    return layout;
  }

  static T entry(Index row, Index column) {
    auto bits = static_cast<std::uint64_t>(row << 32 | column);
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15 + 1;
    return narrow<T>({static_cast<std::int32_t>(bits >> 32) * 0x1p-31,
                      static_cast<std::int32_t>(bits) * 0x1p-31});
  }

  Event read(const Panel<T>& /*to*/) override { return {}; }

  // The norms, as in a job.
  void arrived(Index /*number*/, const Panel<T>& panel, Stream& stream) override {
    kernels_->measure(panel.body, statistics_.below(order()).top(panel.body.rows()),
                      statistics_.rows(panel.columns), stream);
  }

  SweepLayout layout_;
  RingShape ring_;
  Block<Space::device> device_block_;
  Block<Space::host> host_block_;
  Workspace workspace_;
  SweepMemory memory_;
  std::unique_ptr<Kernels<T>> kernels_;
  Matrix<double> statistics_;
  std::unique_ptr<Factorization<T>> method_;
  Comm alone_;
  JobLog log_;
  Scratch scratch_{{}, {}, 0, {}};  // a store on the device never opens it
  Staging staging_;
  MatrixTransfer<T> transfer_;
  Store store_;
  PanelStore<T> panels_;
};

}  // namespace ladle::solvers
