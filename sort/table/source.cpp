#include "sort/table/source.hpp"

#include <numeric>

namespace ladle::sort {

void TableSource::load(int column, Range rows, DeviceBytes to, const SourceContext& context) const {
  if (const ConstDeviceBytes there = on_device(column, rows, context.job.device); !there.empty()) {
    return context.staging.copy(to.first(there.size()), there);
  }
  upload_rows(context.staging, rows, schema().columns[column].row_bytes(), to,
              [&](Range part, HostBytes piece) { read_rows(column, part, piece, context.reads); });
}

void TableSource::number_rows(Index first, HostSpan<Index> to) const {
  std::iota(to.begin(), to.end(), first);
}

void upload_rows(Staging& staging, Range rows, Bytes row_bytes, DeviceBytes to,
                 const std::function<void(Range, HostBytes)>& fill) {
  staging.upload(to, row_bytes, [&](Bytes offset, HostBytes piece) {
    const Index first = rows.begin + offset / row_bytes;
    fill({first, first + piece.size() / row_bytes}, piece);
  });
}

}  // namespace ladle::sort
