#include "scheduler/plan/space.hpp"

#include <algorithm>

#include "framework/core/checksum.hpp"
#include "framework/io/partial_file.hpp"
#include "scheduler/plan/spill.hpp"

namespace ladle::scheduler {
namespace {

Bytes abandoned_output(const Task& task) {
  return space_taken(PartialFile::path_for(task.output().file));
}

}  // namespace

Bytes size_of_output(const Job& job) {
  Bytes bytes = 0;
  for (const DatasetSpec& dataset : job.outputs()) bytes = checked_add(bytes, dataset.bytes());
  return bytes;
}

DiskSpace::DiskSpace(const Options& options, const Site& site)
    : options_(options), ranks_(site.world.size()), scratch_sharers_(ranks_) {
  if (site.world.broadcast_value(options.scratch.has_value(), 0)) {
    const Disk disk = disk_of(options.scratch.value_or("."));
    const std::uint64_t mine =
        disk.networked ? 0 : stable_hash(fmt::format("{} {}", site.host, disk.device));
    const std::vector<std::uint64_t> disks = site.world.all_gather_value(mine);
    scratch_sharers_ = checked_int(std::count(disks.begin(), disks.end(), mine));
    least_share_ = site.world.all_reduce_value(disk.free / scratch_sharers_, Reduction::min);
  }
}

DiskSpace::Share DiskSpace::scratch_share(const Task& task, Bytes output_bytes) const {
  const std::optional<Bytes>& limit = options_.scratch_limit;
  if (ranks_ == 0) {
    const Bytes bytes = limit.value_or(unlimited);
    return {bytes, bytes, bytes};
  }
  const Path folder = scratch_folder(task, options_);
  const Disk disk = disk_of(folder);
  Bytes change = space_taken(scratch_of(task, options_, 0).folder()) - set_aside_on(disk);
  if (!options_.scratch || disk_of(task.output().file.parent_path()).device == disk.device) {
    change += abandoned_output(task) - output_bytes;
  }
  const Bytes before = options_.scratch ? least_share_ : disk.free / ranks_;
  const Bytes free = std::max<Bytes>(before + change / scratch_sharers_, 0);
  if (limit && *limit <= free) return {*limit, *limit, *limit, "", disk.in_memory};
  const Bytes usable = with_margin(free);
  return {limit.value_or(usable), usable, free, folder, disk.in_memory};
}

std::optional<std::string> DiskSpace::output_shortfall(const Task& task, Bytes output_bytes) const {
  if (ranks_ == 0) return std::nullopt;
  const Disk disk = disk_of(task.output().file.parent_path());
  const Bytes free = disk.free + abandoned_output(task);
  const Bytes taken = set_aside_on(disk);
  if (output_bytes <= free - taken) return std::nullopt;
  return fmt::format(
      "{} needs {}{} of disk space, but {} has {}{}. Make room, or choose another output.",
      task.output().file.string(), task.output_may_shrink() ? "up to " : "",
      format_size(output_bytes), disk.folder.string(), format_size(free),
      taken > 0 ? ", of which other jobs will take " + format_size(taken) : "");
}

void DiskSpace::set_aside(const Task& task, Bytes output_bytes) {
  // An output that may shrink is not counted: no job should be refused for a guess.
  if (ranks_ == 0 || task.output_may_shrink()) return;
  const Path& file = task.output().file;
  const Bytes growth = output_bytes - space_taken(file) - abandoned_output(task);
  if (growth > 0) set_aside_[disk_of(file.parent_path()).device] += growth;
}

Bytes DiskSpace::set_aside_on(const Disk& disk) const {
  const auto found = set_aside_.find(disk.device);
  return found == set_aside_.end() ? 0 : found->second;
}

}  // namespace ladle::scheduler
