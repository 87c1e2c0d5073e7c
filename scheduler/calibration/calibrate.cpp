#include "scheduler/calibration/calibrate.hpp"

#include <malloc.h>

#include <algorithm>

#include "framework/core/stop.hpp"
#include "scheduler/calibration/measure.hpp"
#include "scheduler/jobfile/kinds.hpp"
#include "scheduler/machine/disk.hpp"
#include "scheduler/small_files.hpp"

namespace ladle::scheduler {
namespace {

// Measures the parts of a profile on one rank.
class Calibrator {
 public:
  Calibrator(RankResources& local, const Options& options, Effort effort, const Path& folder)
      : local_(local), effort_(effort), folder_(folder), embedded_(options.embedded) {
    // Less than this measures nothing but overheads, so it counts as a fixed cost.
    constexpr Bytes least = 16 * MiB;
    const Footprint budget =
        derive_budgets(options, local.device->backend(), local.topology.room, {}).usable;
    device_memory_ = std::clamp(budget.device, least, pick(256 * MiB, 16 * GiB));
    // A GPU's link shows its rate only in transfers that outlast the threads' waking.
    const Bytes quick_host = local.device->shares_host_memory() ? 32 * MiB : 256 * MiB;
    host_memory_ = std::clamp(std::min(budget.host, device_memory_), least, pick(quick_host, GiB));
  }

  // A quick part is measured again once there is much more to measure it with.
  bool lacks(const Calibration& calibration, const std::string& name) const {
    const auto found = calibration.parts.find(name);
    if (found == calibration.parts.end()) return true;
    const Calibration::Part& part = found->second;
    return part.effort == Effort::quick &&
           (device_memory_ >= 4 * part.memory || local_.topology.threads >= 2 * part.threads);
  }

  void measure(const std::string& name, Calibration& calibration) {
    Device& device = *local_.device;
    const Bytes free_before = device.free_memory();
    if (name == "machine") {
      measure_machine(calibration);
    } else if (name == network_within_host) {
      calibration.within_host = measure_within_host(local_, pick(2 * MiB, 32 * MiB));
    } else if (name == network_between_hosts) {
      const Network network = measure_between_hosts(local_, pick(2 * MiB, 32 * MiB));
      calibration.profile.machine.network = network.rate;
      calibration.profile.machine.message_seconds = network.message_seconds;
      calibration.parts.erase(network_of_unknown_reach);
    } else {
      for (const JobKind& kind : job_kinds()) {
        if (kind.name != name) continue;
        kind.calibrate(device, *local_.threads, effort_, device_memory_, calibration.profile);
      }
    }
    // What stays taken is libraries' handles and kernels.
    const Bytes kept = std::max<Bytes>(free_before - device.free_memory(), 0);
    if (!calibration.parts.contains(name)) calibration.fixed.device += kept;
    malloc_trim(0);
    const Bytes callers = embedded_ ? local_.resident_before : 0;
    calibration.fixed.host = std::max(calibration.fixed.host, process_memory("VmRSS") - callers);
    calibration.parts[name] = {effort_, local_.topology.threads, device_memory_};
  }

 private:
  Bytes pick(Bytes quick, Bytes full) const { return effort_ == Effort::quick ? quick : full; }

  void measure_machine(Calibration& calibration) {
    const Device& device = *local_.device;
    if (!embedded_) {
      calibration.context =
          (device.info().total_memory - device.free_memory()) / local_.topology.ranks_per_gpu;
    }
    // Jobs load some kernels that no trial does.
    constexpr Bytes untried_kernels = 32 * MiB;
    if (device.backend() == Backend::cuda && !calibration.parts.contains("machine")) {
      calibration.fixed.device += untried_kernels;
    }
    measure_memory(local_, host_memory_, calibration);
    const Disk disk = disk_of(folder_);
    try {
      measure_disk(local_, disk.folder, std::clamp(disk.free / 8, MiB, 4 * MiB), calibration);
      // As much as the disk writes in a moment, or in two seconds.
      const double seconds = effort_ == Effort::quick ? 0.08 : 2;
      const auto size = static_cast<Bytes>(calibration.profile.machine.file_write * seconds);
      const Bytes most =
          std::min({disk.free / 8, local_.own_room.host / 4, pick(32 * MiB, 2 * GiB)});
      if (most > 4 * MiB && size > 4 * MiB) {
        measure_disk(local_, disk.folder, round_down(std::min(size, most), MiB), calibration);
      }
    } catch (const Error&) {
      if (effort_ == Effort::full) throw;  // a job that must write there will say so itself
    }
  }

  RankResources& local_;
  Effort effort_;
  const Path& folder_;
  bool embedded_;
  Bytes device_memory_ = 0;
  Bytes host_memory_ = 0;
};

std::vector<std::string> parts_of_one_rank() {
  std::vector<std::string> names{"machine"};
  for (const JobKind& kind : job_kinds()) {
    if (kind.calibrate != nullptr) names.push_back(kind.name);
  }
  return names;
}

// Jobs can do without a measurement: their plans are then less good, but no less safe.
bool measure_what_lacks(Calibrator& calibrator, const std::set<std::string>& kinds,
                        Calibration& calibration, Console& console) {
  bool measured = false;
  for (const std::string& name : parts_of_one_rank()) {
    const bool needed = name == "machine" ? !kinds.empty() : kinds.contains(name);
    if (!needed || !calibrator.lacks(calibration, name) || stop_requested()) continue;
    try {
      calibrator.measure(name, calibration);
      measured = true;
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::interrupted) break;
      console.warn(fmt::format("planning with guessed {} rates, as {}", name, error.what()));
    }
  }
  return measured;
}

// Those that jobs on these ranks may use.
std::vector<std::string> networks_of(const Topology& topology) {
  std::vector<std::string> names;
  if (topology.host_block > 1) names.emplace_back(network_within_host);
  if (topology.host_block < topology.ranks) names.emplace_back(network_between_hosts);
  return names;
}

void store(const StoredProfile& stored, Console& console) {
  if (!stored.path) return;
  try {
    replace_file(*stored.path, to_json(stored.calibration));
  } catch (const Error& error) {
    console.warn(fmt::format("{} Every run will calibrate anew. Use --profile.", error.what()));
  }
}

std::optional<std::string> text_of(const StoredProfile& stored) {
  return stored.path ? read_start(*stored.path, largest_profile) : std::nullopt;
}

bool is_current(const ProfileCache& cache, const std::optional<Path>& given) {
  if (!cache.stored || cache.given != given) return false;
  const StoredProfile& stored = *cache.stored;
  return (given || stored.path == default_profile_path(stored.calibration.identity)) &&
         text_of(stored) == cache.text;
}

}  // namespace

void check_profile_path(const Path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::exists(path, ignored) || (is_stream(path) && !fs::is_block_file(path, ignored))) return;
  const std::optional<std::string> text = read_start(path, largest_profile);
  if (!text || std::ssize(*text) == largest_profile ||
      !(text->empty() || resembles_profile(*text))) {
    fail_usage("{} is not a profile, and is left as it is. Give --profile another file.",
               path.string());
  }
}

StoredProfile load_profile(const std::optional<Path>& given, const Identity& identity,
                           Console& console) {
  StoredProfile stored{given ? given : default_profile_path(identity), {identity}};
  const auto text = text_of(stored);
  std::string fault;
  try {
    if (text) {
      Calibration found = parse_calibration(*text);
      if (found.identity == identity) return {stored.path, std::move(found)};
      if (given && found.identity.hardware != identity.hardware) {
        console.warn(fmt::format("the profile {} is for {}, so this machine's own is used.",
                                 given->string(), found.identity.hardware));
        return load_profile(std::nullopt, identity, console);
      }
      fault = "it is stale: it was measured with " + found.identity.versions;
    }
  } catch (const Error& error) {
    fault = fmt::format("it is damaged: {}", error.what());
  }
  if (given) check_profile_path(*given);
  if (!fault.empty()) {
    console.warn(
        fmt::format("replacing the profile {}, as {}. For the best plans, run `ladle "
                    "calibrate` again.",
                    stored.path->string(), fault));
  }
  return stored;
}

Calibration obtain_calibration(RankResources& local, const Options& options,
                               const std::set<std::string>& kinds, const Path& folder,
                               Console& console, ProfileCache* cache) {
  Comm& world = local.world;
  Calibrator calibrator(local, options, Effort::quick, folder);
  StoredProfile stored;
  bool measured = false;
  const bool is_cached = cache != nullptr && is_current(*cache, options.profile);
  if (world.is_root()) {
    stored = is_cached ? cache->stored.value()
                       : load_profile(options.profile, identify(*local.device), console);
    measured = measure_what_lacks(calibrator, kinds, stored.calibration, console);
  }
  for (const std::string& name : networks_of(local.topology)) {
    if (!world.broadcast_value(!kinds.empty() && !stored.calibration.parts.contains(name), 0))
      continue;
    calibrator.measure(name, stored.calibration);
    measured = true;
  }
  if (world.is_root() && measured) store(stored, console);
  if (world.is_root() && cache != nullptr && (measured || !is_cached)) {
    *cache = {options.profile, text_of(stored), stored};
  }
  if (world.size() == 1 && !measured) return std::move(stored.calibration);

  std::string text = to_json(stored.calibration);
  world.broadcast(text, 0);
  return parse_calibration(text);
}

Calibration calibrate_fully(RankResources& local, const Options& options, Console& console) {
  const Path folder = options.scratch.value_or(".");
  Calibrator calibrator(local, options, Effort::full, folder);
  Calibration calibration{identify(*local.device)};
  if (local.world.is_root()) {
    for (const std::string& name : parts_of_one_rank()) {
      stop_if_requested();
      console.note(fmt::format("measuring the {} rates", name));
      calibrator.measure(name, calibration);
    }
  }
  for (const std::string& name : networks_of(local.topology)) calibrator.measure(name, calibration);
  return calibration;
}

}  // namespace ladle::scheduler
