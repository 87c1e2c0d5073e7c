#include "sort/runs/input.hpp"

#include <algorithm>

#include "sort/layers/layer.hpp"
#include "sort/plan/bundle.hpp"

namespace ladle::sort {

Chunk Input::chunk(Range rows) {
  Chunk chunk{.rows = rows.size(), .is_input = true};
  chunk.load = [this, rows](int column, DeviceBytes to) { load(column, rows, to); };
  chunk.find = [this, rows](int index) {
    const Column& column = problem_.columns[index];
    if (column.role != Column::Role::data) return ConstDeviceBytes();
    return source_.on_device(column.source_column, rows, context_.job.device);
  };
  return chunk;
}

void Input::load(int column, Range rows, DeviceBytes to) {
  using Role = Column::Role;
  const auto phase = context_.job.log.phase("read");
  const Column& wanted = problem_.columns[column];
  if (wanted.role == Role::data) return source_.load(wanted.source_column, rows, to, context_);
  upload_rows(context_.staging, rows, wanted.row_bytes, to, [&](Range part, HostBytes piece) {
    if (wanted.role == Role::derived)
      return derive(wanted.derivation, source_, part, piece, context_.reads);
    if (wanted.role == Role::bundle) return read_bundle(wanted, part.begin, piece);
    if (wanted.role == Role::segment) return number_segments(part, wanted.row_bytes, piece);
    source_.number_rows(part.begin, piece.as<Index>());
  });
}

void Input::read_bundle(const Column& bundle, Index first_row, HostBytes to) {
  for (const Column& member : bundle.members()) {
    pack(bundle, member, to, [&](Range rows, HostBytes values) {
      source_.read_rows(member.source_column, shifted(rows, first_row), values, context_.reads);
    });
  }
}

void Input::number_segments(Range rows, Bytes width, HostBytes to) {
  if (!problem_.segments) return std::fill(to.begin(), to.end(), std::byte{0});
  std::vector<Index> numbers;
  for_each_stretch(rows, size_of<Index>, [&](Range stretch) {
    numbers.resize(stretch.size());
    source_.number_rows(stretch.begin, numbers);
    problem_.segments->locate(numbers, context_.reads);
    // A number's low bytes come first.
    copy_strided(&to[(stretch.begin - rows.begin) * width], width,
                 HostSpan<Index>(numbers).bytes().data(), size_of<Index>, width, stretch.size());
  });
}

void Input::check_segments() {
  if (!problem_.segments) return;
  problem_.segments->check(source_.input_rows(), true, context_.job.comm, context_.reads);
}

}  // namespace ladle::sort
