#pragma once

#include "solvers/kernels/kernels.hpp"
#include "tests/solvers/harness.hpp"

namespace ladle::solvers::test {

template <class T>
using Operands = std::vector<Matrix<T>>;
template <class T>
using Call = std::function<void(Kernels<T>&, const Operands<T>&, Stream&)>;

// Returns the operands as `call` leaves them.
template <Scalar T>
std::vector<Dense> run_on(Device& device, std::vector<Dense> operands, const Call<T>& call) {
  constexpr Index padding = 3;
  const Block<Space::device> workspace = device.allocate(leaf_workspace(operands[0].rows));
  Index size = 0;
  for (const Dense& a : operands) size += (a.rows + padding) * a.columns;
  const Block<Space::device> on_device = device.allocate(size * size_of<T>);
  const Block<Space::host> on_host = allocate_host(size * size_of<T>);
  const Pin pin = device.pin(on_host.span);
  const std::unique_ptr<Stream> stream = device.make_stream();

  Operands<T> views;
  std::vector<HostMatrix<T>> mirrors;
  Index offset = 0;
  for (const Dense& a : operands) {
    views.emplace_back(on_device.span.as<T>().from(offset), a.rows, a.columns, a.rows + padding);
    mirrors.emplace_back(on_host.span.as<T>().from(offset), a.rows, a.columns, a.rows + padding);
    for (Index k = 0; k < a.rows * a.columns; ++k)
      mirrors.back()(k / a.columns, k % a.columns) = narrow<T>(a.values[k]);
    offset += (a.rows + padding) * a.columns;
  }
  stream->copy(on_device.span, on_host.span);
  call(*make_kernels<T>(device, workspace.span), views, *stream);
  stream->copy(on_host.span, on_device.span);
  stream->synchronize();
  for (std::size_t which = 0; which < operands.size(); ++which) {
    Dense& a = operands[which];
    for (Index k = 0; k < a.rows * a.columns; ++k)
      a.values[k] = mirrors[which](k / a.columns, k % a.columns);
  }
  return operands;
}

}  // namespace ladle::solvers::test
