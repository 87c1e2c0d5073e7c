#include "scheduler/commands/session.hpp"

#include <random>

#include "framework/core/checksum.hpp"
#include "framework/device/address.hpp"
#include "scheduler/plan/side_files.hpp"

namespace ladle::scheduler {
namespace {

// Allocating and freeing it would take longer than a job that needs no more.
constexpr Bytes small_block_bytes = 16 * MiB;

DeviceChoice device_choice(const Batch& batch) {
  return batch.options.device.value_or(DeviceChoice::automatic);
}

// A host that has only this GPU.
System with_only_gpu(int ordinal) {
  System system;
  system.gpus.find = [] {
    GpuCensus gpus = find_gpus();
    gpus.count = std::min(gpus.count, 1);
    return gpus;
  };
  system.gpus.describe = [=](int) { return describe_gpu(ordinal); };
  system.gpus.open = [=](int) { return make_cuda_device(ordinal); };
  return system;
}

}  // namespace

// Gives the calling thread its cores and its GPU back.
class Session::Visit {
 public:
  explicit Visit(bool may_use_gpu) : gpu_(may_use_gpu ? keep_current_gpu() : nullptr) {}

 private:
  AffinityGuard cores_;
  std::shared_ptr<void> gpu_;
};

Session::~Session() {
  const Visit visit(has_used_gpu_);
  hardware_.clear();
}

// Each rank has read its own copy of the jobs, and holds its own arrays.
void Session::adopt(Batch& batch) {
  std::string settings;
  for (Task& task : batch.tasks) {
    if (task.results != nullptr) {
      static std::random_device random;
      std::error_code ignored;
      const auto name = world_.broadcast_value(std::uint64_t{random()} << 32 | random(), 0);
      task.output.file =
          std::filesystem::temp_directory_path(ignored) / fmt::format("ladle-{:016x}", name);
    }
    settings += fmt::format("{} {} {}\n", task.settings, task.strategy, task.ranks.value_or(0));
    if (task.results == nullptr) settings += task.output.file;
    if (batch.options.ranks || (task.results == nullptr && !task.reads_memory())) continue;
    if (task.ranks.value_or(world_.size()) < world_.size()) {
      fail_usage("a job with arrays runs on all {} ranks of `comm`. Leave out `ranks`.",
                 world_.size());
    }
    task.ranks = task.ranks.value_or(world_.size());
  }
  const std::uint64_t mine = stable_hash(settings);
  if (world_.broadcast_value(mine, 0) != mine) {
    fail_usage("ranks 0 and {} were given different jobs. Give every rank the same keys.",
               world_.rank());
  }
  if (world_.is_root()) check_side_files(batch);
}

Session::Hardware& Session::hardware_for(DeviceChoice choice, const CallersGpu& gpu,
                                         Console& console) {
  const bool is_given = gpu.ordinal && choice != DeviceChoice::cpu;
  Hardware& hardware = hardware_[{choice, is_given ? *gpu.ordinal : -1}];
  has_used_gpu_ |= choice != DeviceChoice::cpu;
  if (world_.any(hardware.local == nullptr)) {
    {
      const Visit visit(has_used_gpu_);
      hardware.small_block = {};
      hardware.local.reset();
    }
    hardware.local = std::make_unique<RankResources>(
        world_, choice, console, is_given ? with_only_gpu(*gpu.ordinal) : System{});
  }
  hardware.local->return_to_work(gpu.idle);
  return hardware;
}

std::vector<JobReport> Session::run(Batch batch, const CallersGpu& gpu, Console& console) {
  const double began = now();
  adopt(batch);
  const Visit visit(device_choice(batch) != DeviceChoice::cpu);
  Hardware& hardware = hardware_for(device_choice(batch), gpu, console);
  RankResources& local = *hardware.local;
  const Cluster cluster = survey(local, batch, console, &hardware.profile);
  Stage stage{batch.options, local, cluster, console};
  if (local.device->backend() == Backend::cuda) {
    stage.allocate = [&](Bytes bytes) -> Block<Space::device> {
      if (bytes > small_block_bytes) {
        return gpu.allocate ? gpu.allocate(bytes) : local.device->allocate(bytes);
      }
      Block<Space::device>& kept = hardware.small_block;
      if (!kept.owner) kept = local.device->allocate(small_block_bytes);
      return {kept.span.first(bytes), kept.owner};
    };
  }
  std::vector<std::string> events;
  std::vector<JobReport> jobs = run_waves(batch, stage, began, events);
  if (world_.is_root()) write_side_files(batch.options, jobs, events);
  return jobs;
}

std::vector<JobReport> Session::plan(Batch batch, const CallersGpu& gpu, Console& console) {
  adopt(batch);
  const Visit visit(device_choice(batch) != DeviceChoice::cpu);
  if (batch.options.ranks) {
    return world_.is_root() ? plan_for_absent_cluster(batch, console) : std::vector<JobReport>();
  }
  Hardware& hardware = hardware_for(device_choice(batch), gpu, console);
  const Cluster cluster = survey(*hardware.local, batch, console, &hardware.profile);
  const DiskSpace space(batch.options, *hardware.local);
  return world_.is_root() ? plan_waves(batch, cluster, space, console) : std::vector<JobReport>();
}

}  // namespace ladle::scheduler
