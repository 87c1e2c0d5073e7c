#include "sort/output/sorted_output.hpp"

#include <algorithm>

#include "sort/plan/bundle.hpp"

namespace ladle::sort {
namespace {

// One member's values, in some rows of its column.
void download(Staging& staging, const Column& column, const Column& member, ConstDeviceBytes rows,
              HostBytes to) {
  if (column.role != Column::Role::bundle) return staging.download(to, rows);
  const Bytes width = member.row_bytes;
  const Index count = to.size() / width;
  const Index step = std::max<Index>(1, staging.piece_bytes(to.size()) / width);
  const DeviceBytes values(const_cast<std::byte*>(rows.data()),
                           rows.size());  // a Tile is only read
  staging.download_tiles(
      ceil_div(count, step),
      [&](Index tile) {
        const Range lines = chunk_of(count, step, tile);
        return Tile{values.from(lines.begin * column.row_bytes + member.offset), width,
                    lines.size(), column.row_bytes};
      },
      [&](Index tile, ConstHostBytes piece) {
        std::copy(piece.begin(), piece.end(), &to[tile * step * width]);
      });
}

}  // namespace

SortedOutput::SortedOutput(const Problem& problem, Index rows, const Plan& plan,
                           const OutputBuffers& buffers, DeviceChunk& device, Staging& staging,
                           JobContext& context)
    : problem_(problem),
      rows_(rows),
      device_(device),
      staging_(staging),
      context_(context),
      boundaries_(device, context.comm, problem.keys) {
  for (DatasetSpec& dataset : appended_datasets(problem)) {
    const Chunking chunking = plan.chunking_of(dataset, problem.spec.gzip);
    dataset.shape[0] = std::min(dataset.shape[0], rows);
    appenders_[dataset.path] = &context.output.create_appender(
        dataset, chunking, buffers.tails.at(dataset.path), buffers.work, context.threads);
  }
  lay_out();
  if (problem_.spec.groups) {
    groups_.emplace(problem, plan, device, staging, appenders_, buffers.pieces, context.comm,
                    context.log);
  }
}

void SortedOutput::lay_out() {
  std::vector<DatasetSpec> datasets = problem_.row_datasets();
  std::erase_if(datasets,
                [&](const DatasetSpec& dataset) { return appenders_.contains(dataset.path); });
  for (DatasetSpec& dataset : datasets) dataset.shape[0] = rows_;
  const std::vector<Region> created = context_.output.create(datasets);
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < datasets.size(); ++i) places[datasets[i].path] = i;
  for (const Column& column : problem_.columns) {
    for (const Column& member : column.members()) {
      const auto dataset = problem_.dataset_of(member);
      if (dataset && places.contains(dataset->path)) {
        regions_.emplace(&member, created[places[dataset->path]]);
      }
    }
  }
}

void SortedOutput::attach(Chunk& chunk, Index begin) {
  const Range kept = intersect({begin, begin + chunk.rows}, {0, rows_});
  const auto kept_part = [this, kept](int column, ConstDeviceBytes sorted) {
    return sorted.first(kept.size() * problem_.columns[column].row_bytes);
  };
  kept_rows_ += kept.size();
  chunk.count_staying = [] { return Index{0}; };
  chunk.write = [=, this](int column, ConstDeviceBytes sorted) {
    write(column, kept, kept_part(column, sorted));
  };
  if (kept.size() == chunk.rows) {
    chunk.place = [=, this](int column) { return place_of(column, kept); };
  }
  chunk.inspect = [=, this, rows = chunk.rows](int column, ConstDeviceBytes sorted) {
    inspect(column, rows, kept, kept_part(column, sorted));
  };
}

// Nothing unless the output lies on the device.
DeviceBytes SortedOutput::place_of(int index, Range rows) const {
  const Column& column = problem_.columns[index];
  const auto region = regions_.find(&column);
  const DeviceBytes all = region == regions_.end() ? DeviceBytes() : region->second.on_device();
  if (all.empty() || rows.empty()) return {};
  return all.subspan(rows.begin * column.row_bytes, rows.size() * column.row_bytes);
}

void SortedOutput::write(int index, Range rows, ConstDeviceBytes sorted) const {
  const Column& column = problem_.columns[index];
  if (rows.empty() || !has_regions(column)) return;
  const auto phase = context_.log.phase("write");
  if (const DeviceBytes place = place_of(index, rows); !place.empty()) {
    if (place.data() != sorted.data()) staging_.copy(place, sorted);
    return context_.log.advance(static_cast<double>(sorted.size()));
  }
  const Bytes granule = column.role == Column::Role::bundle ? column.row_bytes : 1;
  staging_.download(sorted, granule, [&](Bytes offset, ConstHostBytes piece) {
    for (const Column& member : column.members()) {
      const Bytes start =
          (rows.begin + offset / column.row_bytes) * member.row_bytes + offset % column.row_bytes;
      unpack(column, member, piece, [&](Bytes at, ConstHostBytes values) {
        regions_.at(&member).write(start + at, values);
      });
    }
    context_.log.advance(static_cast<double>(piece.size()));
  });
}

void SortedOutput::inspect(int column, Index window_rows, Range kept, ConstDeviceBytes sorted) {
  if (column == 0) {
    boundaries_.check_order(window_rows);
    if (groups_) groups_->open_window(kept);
  }
  if (groups_) groups_->reduce(column);
  if (!has_regions(problem_.columns[column]))
    compress(problem_.columns[column], kept.size(), sorted);
}

void SortedOutput::compress(const Column& column, Index rows, ConstDeviceBytes sorted) {
  for (const Column& member : column.members()) {
    const auto dataset = problem_.dataset_of(member);
    if (!dataset) continue;
    const auto phase = context_.log.phase("compress");
    ConstDeviceBytes rest = sorted;
    appenders_.at(dataset->path)->append(rows, [&](HostBytes to) {
      const ConstDeviceBytes part = rest.first(to.size() / member.row_bytes * column.row_bytes);
      rest = rest.from(part.size());
      download(staging_, column, member, part, to);
      context_.log.advance(static_cast<double>(to.size()));
    });
  }
}

void SortedOutput::check(Word resumed_digest) {
  std::vector<Word> totals{
      static_cast<Word>(kept_rows_), device_.disorders(),
      resumed_digest + device_.checksum(Counter::entered) - device_.checksum(Counter::left)};
  context_.comm.all_reduce(HostSpan<Word>(totals), Reduction::sum);
  if (totals[0] != static_cast<Word>(rows_)) {
    fail_check(fmt::format("{} rows came out in place of {}", totals[0], rows_));
  }
  if (totals[1] != 0) fail_check(fmt::format("{} rows are out of order", totals[1]));
  if (totals[2] != 0) fail_check("the checksum of the sorted rows is not that of the input");
}

RowCounts SortedOutput::finish() {
  if (groups_) groups_->finish(rows_);
  const auto phase = context_.log.phase("sync");
  context_.output.finish();

  RowCounts counts;
  const Spec& spec = problem_.spec;
  if (spec.writes_rows()) counts[spec.output.group] = rows_;
  for (const DatasetSpec& dataset : problem_.row_datasets()) counts[dataset.path] = rows_;
  if (groups_) {
    counts[spec.groups.value().output.value_or(spec.extras + "/groups")] = groups_->count();
    for (const GroupResult& result : problem_.group_results) {
      counts[result.dataset.path] = result.rows_for(groups_->count());
    }
  }
  return counts;
}

}  // namespace ladle::sort
