#include "solvers/sweep/host_factors.hpp"

#include "framework/device/cpu/cpu.hpp"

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
  return footprint_of([&](Workspace& sizing) { arrange(in_core(layout), {}, sizing); }).device;
}

template <Scalar T>
HostFactors<T>::HostFactors(Method method, const SweepLayout& layout, const SweepJobMemory& memory,
                            Workbench<T>& bench)
    : cpu_(make_cpu_device({.threads = bench.job.threads.size()})),
      kernels_(make_cpu_kernels<T>()),
      method_(make_factorization(method, *kernels_)),
      layout_(in_core(layout)),
      work_{Arena(on_the_cpu(memory.host_solver))},
      memory_(arrange(layout_, memory.sweep.store.host, work_)),
      // In core and on one rank, no panel moves, so the job's own conduits will do. They carry X.
      store_(memory_.store, *cpu_, bench.staging, bench.job.scratch),
      panels_(layout_, memory_, store_, bench.mover, bench.job.comm, *cpu_) {
  LADLE_ASSERT(layout.deal.ranks == 1);
  panels_.use(method);
}

template <Scalar T>
void HostFactors<T>::take_steps(Factor factor, Op op, Matrix<T> x, Range panels) {
  if (panels.empty()) return;
  const Matrix<T> own = panels_.columns_in(memory_.slab, x.columns()).top(x.rows());
  const HostMatrix<T> on_host(cpu::view(own.span()), own.rows(), own.columns(), own.stride());
  panels_.mover().download(on_host, x);
  Factors<T>(*method_, *kernels_, panels_).take_steps(factor, op, own, Sharing::same_block, panels);
  panels_.mover().upload(x, on_host);
}

#define LADLE_INSTANTIATE(T) template class HostFactors<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
