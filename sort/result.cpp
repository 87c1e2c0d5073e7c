#include "sort/result.hpp"

#include <algorithm>

namespace ladle::sort {

void copy_metadata(const Task& task, JobContext& context) {
  for (const std::string& path : task.spec.copy) {
    context.output.copy_object({task.table.files.front(), path});
    std::string names;
    for (const std::string& name : differing_attributes(task.table.files, path)) {
      names += (names.empty() ? "" : ", ") + name;
    }
    if (names.empty()) continue;
    context.log.warn(
        fmt::format("{} is copied from {}, but the files differ in its attributes {}. Set them "
                    "with `attributes`.",
                    path, task.table.files.front().filename().string(), names));
  }
  context.output.create_group(task.spec.output.group, task.table.group);
}

Result::Result(Workshop& shop)
    : shop_(shop), task_(shop.task), relay_(shop), regions_(lay_out()), seams_(shop, task_.keys) {
  if (task_.spec.groups) groups_.emplace(shop, relay_);
  if (!shop.context.comm.is_root()) return;
  for (const Attribute& attribute : task_.spec.attributes)
    shop.context.output.set_attribute(attribute);
}

std::vector<std::optional<Region>> Result::lay_out() {
  std::vector<DatasetSpec> datasets = task_.outputs();
  std::erase_if(datasets, [&](const DatasetSpec& dataset) { return relay_.carries(dataset.path); });
  const std::vector<Region> created = shop_.context.output.create(datasets);
  std::vector<std::optional<Region>> regions(task_.column_count());
  for (int column = 0; column < task_.column_count(); ++column) {
    const auto wanted = task_.dataset_of(task_.columns[column]);
    for (std::size_t i = 0; wanted && i < datasets.size(); ++i) {
      if (datasets[i].path == wanted->path) regions[column] = created[i];
    }
  }
  return regions;
}

void Result::attach(Chunk& chunk, Index begin) {
  const Range kept = intersect({begin, begin + chunk.rows}, {0, task_.output_rows()});
  const auto kept_part = [this, kept](int column, ConstDeviceBytes sorted) {
    return sorted.first(kept.size() * task_.columns[column].row_bytes);
  };
  kept_rows_ += kept.size();
  chunk.leaving = {0, chunk.rows};
  chunk.write = [=, this](int column, ConstDeviceBytes sorted) {
    write(column, kept, kept_part(column, sorted));
  };
  chunk.inspect = [=, this, rows = chunk.rows](int column, ConstDeviceBytes sorted) {
    inspect(column, rows, kept, kept_part(column, sorted));
  };
}

void Result::write(int column, Range rows, ConstDeviceBytes sorted) const {
  const std::optional<Region>& region = regions_[column];
  if (!region || rows.empty()) return;
  const auto phase = shop_.context.log.phase("write");
  const Bytes start = rows.begin * task_.columns[column].row_bytes;
  shop_.staging.download(sorted, 1, [&](Bytes offset, ConstHostBytes piece) {
    region->write(start + offset, piece);
    shop_.context.log.advance(static_cast<double>(piece.size()));
  });
}

void Result::inspect(int column, Index window_rows, Range kept, ConstDeviceBytes sorted) {
  if (column == 0) {
    const auto orders = seams_.compare(window_rows);
    if (std::count(orders.begin(), orders.end(), std::strong_ordering::less) > 0) {
      fail_check("two windows of the output are out of order");
    }
    if (groups_) groups_->open_window(kept);
  }
  if (groups_) groups_->reduce(column, sorted);

  const auto dataset = task_.dataset_of(task_.columns[column]);
  if (!dataset || regions_[column]) return;
  const auto phase = shop_.context.log.phase("compress");
  const Bytes width = task_.columns[column].row_bytes;
  relay_.collect(
      kept.size(), width,
      [&](Range part, HostBytes to) {
        shop_.staging.download(to, sorted.subspan(part.begin * width, to.size()));
        shop_.context.log.advance(static_cast<double>(to.size()));
      },
      [&](int, Range, ConstHostBytes rows) { relay_.append(dataset->path, rows); });
}

void Result::check(Word resumed_digest) {
  std::vector<Word> totals{static_cast<Word>(kept_rows_), shop_.read_tally(disorders),
                           resumed_digest + shop_.read_tally(entered) - shop_.read_tally(left)};
  shop_.context.comm.all_reduce(HostSpan<Word>(totals), Reduction::sum);
  if (totals[0] != static_cast<Word>(task_.output_rows())) {
    fail_check(fmt::format("{} rows came out in place of {}", totals[0], task_.output_rows()));
  }
  if (totals[1] != 0) fail_check(fmt::format("{} rows are out of order", totals[1]));
  if (totals[2] != 0) fail_check("the checksum of the sorted rows is not that of the input");
}

void Result::finish() {
  if (groups_) groups_->finish();
  const auto phase = shop_.context.log.phase("sync");
  shop_.context.output.finish();
}

}  // namespace ladle::sort
