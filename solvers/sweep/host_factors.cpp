#include "solvers/sweep/host_factors.hpp"

namespace ladle::solvers {
namespace {

// The same panels, as the CPU sees them.
SweepLayout in_core(SweepLayout layout) {
  layout.store = {.size = layout.store.size, .on_device = layout.store.size};
  layout.buffers = 0;
  layout.reflected_columns = std::min(layout.reflected_columns, few_columns);
  return layout;
}

DeviceBytes on_the_cpu(HostBytes memory) { return {memory.data(), memory.size()}; }

// `store` stays where it is, and the rest comes from `work`.
SweepMemory arrange(const SweepLayout& layout, HostBytes store, Workspace& work) {
  StoreMemory placed(work, {});
  placed.shape = layout.store;
  placed.device = on_the_cpu(store);
  return {placed, work, layout, few_columns * layout.column_bytes()};
}

}  // namespace

Bytes host_solver_bytes(const SweepLayout& layout) {
  return footprint_of([&](Workspace& sizing) { arrange(in_core(layout), {}, sizing); })
      .device;
}

template <Scalar T>
HostFactors<T>::HostFactors(Method method, const SweepLayout& layout, HostBytes store,
                            HostBytes work, const WorkbenchMemory& bench, JobContext& job)
    : cpu_(make_cpu_device({.threads = job.threads.size()})),
      kernels_(make_cpu_kernels<T>()),
      method_(make_factorization(method, *kernels_)),
      layout_(in_core(layout)),
      work_{Arena(on_the_cpu(work))},
      memory_(arrange(layout_, store, work_)),
      staging_(*cpu_, job.threads, bench.ring, bench.shape),
      mover_(staging_, job.comm, bench.relay),
      store_(memory_.store, *cpu_, staging_, job.scratch),
      panels_(layout_, memory_, store_, mover_, job.comm, *cpu_) {
  panels_.use(method);
}

template <Scalar T>
void HostFactors<T>::solve(Op op, HostMatrix<T> from, HostMatrix<T> to) {
  const Matrix<T> x = panels_.columns_in(memory_.slab, from.columns()).top(layout_.rows);
  mover_.upload(x.top(from.rows()), from);
  Factors<T>(*method_, *kernels_, panels_).solve(op, x, Sharing::same_block);
  mover_.download(to, x.top(to.rows()));
}

#define LADLE_INSTANTIATE(T) template class HostFactors<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
