#include "scheduler/plan/space.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "framework/core/checksum.hpp"
#include "framework/io/files/partial_file.hpp"
#include "scheduler/plan/spill.hpp"
#include "scheduler/plan/stamp.hpp"

namespace ladle::scheduler {
namespace {

Bytes abandoned_output(const Task& task) {
  return space_taken(PartialFile::path_for(task.output.file));
}

bool spills_beside_output(const Task& task, const Options& options) {
  return !options.scratch ||
         disk_of(*options.scratch).device == disk_of(task.output.file.parent_path()).device;
}

// The name and size of each job's scratch folder in `folder`.
std::string list_scratch(const Path& folder) {
  std::ostringstream out;
  std::error_code ignored;
  for (std::filesystem::directory_iterator next(folder, ignored), end; next != end;
       next.increment(ignored)) {
    if (next->path().extension() != ".ladle-scratch") continue;
    out << next->path().filename() << space_taken(next->path());
  }
  return out.str();
}

}  // namespace

Bytes size_of_output(const Job& job) {
  Bytes bytes = 0;
  for (const DatasetSpec& dataset : job.outputs()) bytes = checked_add(bytes, dataset.bytes());
  return bytes;
}

DiskSpace::DiskSpace(const Options& options, const RankResources& local)
    : options_(options), ranks_(local.world.size()) {
  Comm& world = local.world;
  if (!world.broadcast_value(options.scratch.has_value(), 0)) return;
  struct Place {
    std::uint64_t disk = 0;
    std::uint64_t folder = 0;
    Bytes free = 0;
  };
  const Path folder = std::filesystem::absolute(options.scratch.value_or("."));
  revalidate(folder);
  const Disk disk = disk_of(folder);
  const Place mine{disk.networked ? 0 : stable_hash(fmt::format("{} {}", local.host, disk.device)),
                   Stamp::of(folder).inode, disk.free};
  const std::vector<Place> places = world.all_gather_value(mine);
  const bool lists = std::none_of(places.begin(), places.begin() + world.rank(), [&](Place other) {
    return other.disk == mine.disk && other.folder == mine.folder;
  });
  const std::vector<std::string> lists_of = world.gather(lists ? list_scratch(folder) : "", 0);

  std::map<std::uint64_t, std::size_t> numbers;
  for (std::size_t rank = 0; rank < lists_of.size(); ++rank) {
    const auto [number, is_new] = numbers.try_emplace(places[rank].disk, numbers.size());
    if (is_new) scratch_disks_.push_back({places[rank].free});
    ScratchDisk& shared = scratch_disks_[number->second];
    shared.free = std::min(shared.free, places[rank].free);
    ++shared.sharers;
    std::istringstream in(lists_of[rank]);
    std::string name;
    for (Bytes size = 0; in >> std::quoted(name) >> size;) shared.left[name] += size;
  }
}

Bytes DiskSpace::left_on(const ScratchDisk& disk, const Task& task) const {
  const auto found = disk.left.find(scratch_of(task, options_, 0).folder().filename());
  return found == disk.left.end() ? 0 : found->second;
}

Bytes DiskSpace::left_beside_output(const Task& task) const {
  if (scratch_disks_.empty()) return space_taken(scratch_of(task, options_, 0).folder());
  return spills_beside_output(task, options_) ? left_on(scratch_disks_[0], task) : 0;
}

bool DiskSpace::is_littered(const Task& task) const {
  const Scratch scratch = scratch_of(task, options_, 0);
  if (scratch_disks_.empty()) return scratch.exists();
  return std::any_of(scratch_disks_.begin(), scratch_disks_.end(), [&](const ScratchDisk& disk) {
    return disk.left.contains(scratch.folder().filename());
  });
}

DiskSpace::Share DiskSpace::scratch_share(const Task& task, Bytes output_bytes) const {
  const std::optional<Bytes>& limit = options_.scratch_limit;
  if (ranks_ == 0) {
    const Bytes bytes = limit.value_or(unlimited);
    return {bytes, bytes, bytes};
  }
  const Path folder = scratch_folder(task, options_);
  const Disk disk = disk_of(folder);
  Bytes change = -set_aside_on(disk);
  if (spills_beside_output(task, options_)) change += abandoned_output(task) - output_bytes;
  Bytes free =
      scratch_disks_.empty() ? (disk.free + left_beside_output(task) + change) / ranks_ : unlimited;
  for (const ScratchDisk& each : scratch_disks_) {
    const Bytes total = each.free + left_on(each, task) + std::exchange(change, 0);
    free = std::min(free, total / each.sharers);
  }
  free = std::max<Bytes>(free, 0);
  if (limit && *limit <= free) return {*limit, *limit, *limit, "", disk.in_memory};
  const Bytes usable = with_margin(free);
  return {limit.value_or(usable), usable, free, folder, disk.in_memory};
}

std::optional<std::string> DiskSpace::output_shortfall(const Task& task, const Job& job) const {
  if (ranks_ == 0) return std::nullopt;
  const Bytes bytes = size_of_output(job);
  // A mere bound on the output's size must not take the place of a checkpoint.
  return job.outputs_may_shrink() ? shortfall(task, bytes, "up to ", 0)
                                  : shortfall(task, bytes, "", left_beside_output(task));
}

std::optional<std::string> DiskSpace::shortfall(const Task& task, Bytes bytes, const char* hedge,
                                                Bytes reclaimed) const {
  const Disk disk = disk_of(task.output.file.parent_path());
  const Bytes free = disk.free + abandoned_output(task) + reclaimed;
  const Bytes taken = set_aside_on(disk);
  if (bytes <= free - taken) return std::nullopt;
  return fmt::format(
      "{} needs {}{} of disk space, but {} has {}{}. Make room, or choose another output.",
      task.output.file.string(), hedge, format_size(bytes), disk.folder.string(), format_size(free),
      taken > 0 ? ", of which other jobs will take " + format_size(taken) : "");
}

void DiskSpace::set_aside(const Task& task, const Job& job) {
  if (ranks_ == 0) return;
  const Path& file = task.output.file;
  // What may shrink is not counted: no job should be refused for a guess.
  const bool may_shrink = job.outputs_may_shrink();
  Bytes bytes = 0;
  for (const DatasetSpec& dataset : job.outputs()) {
    if (!may_shrink || dataset.needs_room) bytes = checked_add(bytes, dataset.bytes());
  }
  if (may_shrink && bytes > 0) {
    if (const auto why = shortfall(task, bytes, "", 0)) fail("{}", *why);
  }
  const Bytes growth = bytes - space_taken(file) - abandoned_output(task);
  if (growth > 0) set_aside_[disk_of(file.parent_path()).device] += growth;
}

Bytes DiskSpace::set_aside_on(const Disk& disk) const {
  const auto found = set_aside_.find(disk.device);
  return found == set_aside_.end() ? 0 : found->second;
}

}  // namespace ladle::scheduler
