// Times an expression over three columns on the GPU, beside a device copy of as many bytes. Prints
// one JSON line.

#include <algorithm>
#include <array>
#include <iostream>

#include "benchmarks/sort/cuda/timing.hpp"
#include "sort/expression/program.hpp"
#include "sort/kernels/row_kernels.hpp"

namespace ladle::sort {
namespace {

double value_of(Index column, Index row) { return static_cast<double>((row + column) % 1000); }

void run(Device& device, Index rows) {
  Schema schema;
  for (const char* name : {"x", "y", "z"}) {
    schema.variables.push_back(
        {name, static_cast<int>(schema.columns.size()), 0, element_type_of<double>()});
    schema.columns.push_back({name, element_type_of<double>()});
  }
  const Program program = compile({"x * y + z", "the benchmark"}, schema);

  const Block<Space::device> block = device.allocate(4 * rows * size_of<double> + MiB);
  Arena<Space::device> memory(block.span);
  const DeviceSpan<double> columns = memory.take<double>(4 * rows);
  const auto column = [&](Index index) { return columns.subspan(index * rows, rows).bytes(); };
  const std::vector<Load> loads =
      program.loads([&](Index operand) { return column(operand).data(); }, nullptr);
  const auto code = memory.take<Instruction>(std::ssize(program.instructions));
  const auto its_loads = memory.take<Load>(std::ssize(loads));

  ThreadPool threads(4);
  const RingShape ring{2 * MiB, 8};
  const Block<Space::host> ring_memory = allocate_host(ring.bytes());
  Staging staging(device, threads, ring_memory.span, ring);
  staging.upload(code.bytes(), HostSpan<const Instruction>(program.instructions).bytes());
  staging.upload(its_loads.bytes(), HostSpan<const Load>(loads).bytes());
  for (Index index = 0; index < 3; ++index) {
    upload_rows(staging, {0, rows}, size_of<double>, column(index), [&](Range part, HostBytes to) {
      for (Index i = 0; i < part.size(); ++i) to.as<double>()[i] = value_of(index, part.begin + i);
    });
  }

  const auto kernels = make_row_kernels(device);
  const auto stream = device.make_stream();
  const Evaluation evaluation = program.evaluation(code.data(), its_loads.data(), nullptr,
                                                   column(3).data(), memory.take<Least>(1).data());
  const std::pair<RowLoop, Index> loop = program.loop(evaluation, rows);
  const double ours = seconds(
      *stream, [] {}, [&] { kernels->run(*stream, loop.first, loop.second, nullptr); });
  staging.download(column(3), size_of<double>, [&](Bytes offset, ConstHostBytes piece) {
    Index row = offset / size_of<double>;
    for (const double result : piece.as<double>()) {
      if (result != value_of(0, row) * value_of(1, row) + value_of(2, row))
        fail("row {} is wrong", row);
      ++row;
    }
  });
  const double copy = seconds(
      *stream, [] {}, [&] { stream->copy(columns.from(2 * rows), columns.first(2 * rows)); });
  print(fmt::format("x * y + z in {} rows", rows), "a device copy", ours, copy);
}

}  // namespace
}  // namespace ladle::sort

int main() try {
  ladle::sort::run(*ladle::make_cuda_device(0), ladle::Index{1} << 27);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
