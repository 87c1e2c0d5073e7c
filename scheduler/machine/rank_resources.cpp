#include "scheduler/machine/rank_resources.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "framework/core/checksum.hpp"
#include "scheduler/machine/placement.hpp"
#include "scheduler/report/text.hpp"

namespace ladle::scheduler {
namespace {

// The hashed names of the pools that a rank draws on.
using PoolNames = std::array<std::uint64_t, 32>;

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

// Collective. What each rank of this host gives, in rank order.
template <class T>
std::vector<T> gather_on_host(const RankResources& local, const T& mine) {
  const std::vector<T> all = local.world.all_gather_value(mine);
  std::vector<T> on_host;
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (local.hosts[rank] == local.hosts[local.world.rank()]) on_host.push_back(all[rank]);
  }
  return on_host;
}

// Collective. This rank's share of the pool that leaves it least.
Pool smallest_share(const RankResources& local, const std::vector<Pool>& pools) {
  PoolNames mine{};
  for (std::size_t i = 0; i < std::min(pools.size(), mine.size()); ++i) {
    mine[i] = stable_hash(pools[i].name);
  }
  const std::vector<PoolNames> on_host = gather_on_host(local, mine);
  Pool smallest{.amount = std::numeric_limits<double>::infinity()};
  for (const Pool& pool : pools) {
    const std::uint64_t name = stable_hash(pool.name);
    const auto sharers = std::count_if(on_host.begin(), on_host.end(), [&](const PoolNames& names) {
      return std::count(names.begin(), names.end(), name) > 0;
    });
    const double share = pool.amount / std::max(1.0, static_cast<double>(sharers));
    if (share < smallest.amount) smallest = {pool.name, share};
  }
  return smallest;
}

void advise_on_binding(const std::vector<Cores>& masks, const System& system, Console& console) {
  if (system.variable("OMPI_COMM_WORLD_SIZE") == nullptr) return;
  Cores used;
  for (const Cores& mask : masks) used |= mask;
  const Cores launcher = cores_of(getppid());
  if (used.count() >= launcher.count()) return;
  console.note(fmt::format(
      "mpirun bound this host's ranks to {} of its {} cores. Add `--bind-to none` to use them all.",
      used.count(), launcher.count()));
}

int least(Comm& world, Index mine) {
  return checked_int(world.all_reduce_value(mine, Reduction::min));
}
int most(Comm& world, Index mine) { return -least(world, -mine); }

// Collective, as is the next.
void take_host_room(RankResources& local, const System& system) {
  const Pool memory = smallest_share(local, memory_pools(system));
  local.host_limit = memory.name;
  local.own_room.host = static_cast<Bytes>(memory.amount);
  local.topology.room.host = local.world.all_reduce_value(local.own_room.host, Reduction::min);
}

void take_device_room(RankResources& local, Bytes room) {
  local.own_room.device = room;
  local.topology.room.device = local.world.all_reduce_value(room, Reduction::min);
}

// Collective. The text of the lowest rank that has one.
std::string first_text(Comm& world, std::string mine) {
  const int teller = least(world, mine.empty() ? world.size() : world.rank());
  if (teller < world.size()) world.broadcast(mine, teller);
  return mine;
}

// Collective. Every rank's list.
std::vector<std::vector<VisibleGpu>> gather_gpus(Comm& world, std::vector<VisibleGpu> mine) {
  const std::vector<Index> counts = world.all_gather_value<Index>(std::ssize(mine));
  const Index longest = *std::max_element(counts.begin(), counts.end());
  mine.resize(longest);
  std::vector<VisibleGpu> all(longest * world.size());
  world.all_gather(HostSpan<VisibleGpu>(mine).bytes(), HostSpan<VisibleGpu>(all).bytes());
  std::vector<std::vector<VisibleGpu>> lists(world.size());
  for (int rank = 0; rank < world.size(); ++rank) {
    lists[rank].assign(all.begin() + rank * longest, all.begin() + rank * longest + counts[rank]);
  }
  return lists;
}

// Collective. Opens this rank's GPU, and moves this thread near it. Throws on all ranks or none.
void open_gpu(RankResources& local, int count, const std::vector<Cores>& masks,
              const System& system) {
  Comm& world = local.world;
  const Cores mine = cores_of();
  std::vector<VisibleGpu> visible;
  std::vector<Cores> near;
  const auto on_every_rank = [&](const auto& work) {
    world.together([&] {
      try {
        work();
      } catch (const Error& error) {
        fail("on {}, {}", local.host, error.what());
      }
    });
  };
  on_every_rank([&] {
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      const GpuDescription gpu = system.gpus.describe(ordinal);
      near.push_back(cores_near(gpu.pci_address, system));
      visible.push_back({stable_hash(gpu.uuid), (near.back() & mine).any(), gpu.in_use});
    }
  });
  const GpuShare share = assign_gpus(gather_gpus(world, visible))[world.rank()];
  on_every_rank([&] { local.device = system.gpus.open(share.ordinal); });

  // Every rank has its context by now, so what is free is what is left for jobs.
  Bytes free = 0;
  on_every_rank([&] { free = local.device->free_memory(); });
  local.gpu = share.ordinal;
  local.gpu_sharers = share.sharers;
  local.topology.ranks_per_gpu = most(world, share.sharers);
  take_device_room(local, free / share.sharers);

  const auto local_rank = std::count(local.hosts.begin(), local.hosts.begin() + world.rank(),
                                     local.hosts[world.rank()]);
  const std::vector<Cores> wanted = gather_on_host(local, near[share.ordinal]);
  bind_thread(keep_near(masks, wanted, local.topology.threads)[local_rank]);
}

// Collective. The ranks take GPUs only if each has one, since they must agree on their plans.
// Returns whether they have.
bool try_gpus(RankResources& local, DeviceChoice choice, const std::vector<Cores>& masks,
              const System& system, Console& console) {
  Comm& world = local.world;
  const GpuCensus gpus = choice == DeviceChoice::cpu ? GpuCensus{} : system.gpus.find();
  const bool required = world.any(choice == DeviceChoice::cuda);
  std::string fault;
  if (least(world, gpus.count) > 0) {
    try {
      open_gpu(local, gpus.count, masks, system);
      return true;
    } catch (const Error& error) {
      if (required) throw;
      fault = error.what();
    }
  } else {
    const bool others_have = most(world, gpus.count) > 0;
    if (gpus.count == 0 && (gpus.is_fault || others_have || required)) {
      fault =
          fmt::format("{} has no usable GPU: {}.", local.host,
                      choice == DeviceChoice::cpu ? "it was given --device cpu" : gpus.why_none);
    }
    fault = first_text(world, fault);
    if (required) fail("--device cuda, but {} Use --device cpu, or another host.", fault);
    local.why_no_gpu = fault.empty() ? gpus.why_none : "";
  }
  if (!fault.empty() && world.is_root()) console.warn("all ranks use the CPU, as " + fault);
  return false;
}

}  // namespace

RankResources::RankResources(Comm& ranks, DeviceChoice choice, Console& console,
                             const System& system)
    : world(ranks), host(host_name()), hosts(world.all_gather_value(stable_hash(host))) {
  take_host_room(*this, system);

  const Cores mine = launched_cores();
  bind_thread(mine);
  const std::vector<Cores> masks = gather_on_host(*this, mine);
  const double share =
      std::min({share_of_cores(mine, masks), smallest_share(*this, core_pools(system)).amount,
                static_cast<double>(requested_threads(system).value_or(mine.size()))});
  topology.ranks = world.size();
  topology.threads = least(world, std::max<Index>(1, std::llround(share - 0.25)));
  topology.ranks_per_host = most(world, std::ssize(masks));
  topology.host_block = host_block(hosts);
  if (world.is_root()) advise_on_binding(masks, system, console);

  if (!try_gpus(*this, choice, masks, system, console)) {
    device = make_cpu_device({.threads = topology.threads});
  }
  threads = std::make_unique<ThreadPool>(topology.threads);
  cores = cores_of();
}

void RankResources::return_to_work(Bytes idle) {
  bind_thread(cores);
  resident_before = process_memory("VmRSS");
  take_host_room(*this, {});
  if (gpu >= 0) take_device_room(*this, device->free_memory() / gpu_sharers + idle);
}

std::string RankResources::describe() const {
  return fmt::format("{} ({}), {} of {}{}", name_of(device->backend()), device->info().name,
                     count_of(topology.ranks, "rank"), count_of(topology.threads, "thread"),
                     why_no_gpu.empty() ? "" : "; no GPU: " + why_no_gpu);
}

}  // namespace ladle::scheduler
