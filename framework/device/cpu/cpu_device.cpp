#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <list>

#include "framework/core/fault.hpp"
#include "framework/device/cpu/cpu.hpp"
#include "framework/device/cpu/executor.hpp"

namespace ladle {
namespace cpu {
namespace {

// The memory that a GPU could reach. Copies are checked against it, as CUDA's would be.
class Regions {
 public:
  std::shared_ptr<void> add(const std::byte* data, Bytes size) {
    const std::lock_guard lock(mutex_);
    const Range range = addresses(data, size);
    for (const Range other : ranges_) LADLE_ASSERT(intersect(range, other).empty());
    const auto entry = ranges_.insert(ranges_.end(), range);
    return {&*entry, [this, entry](void*) {
              const std::lock_guard erasing(mutex_);
              ranges_.erase(entry);
            }};
  }

  bool holds(const void* data, Bytes size) const {
    const std::lock_guard lock(mutex_);
    const Range range = addresses(data, size);
    return std::any_of(ranges_.begin(), ranges_.end(),
                       [&](Range region) { return intersect(region, range) == range; });
  }

 private:
  static Range addresses(const void* data, Bytes size) {
    const auto begin = reinterpret_cast<std::intptr_t>(data);
    return {begin, begin + size};
  }

  mutable std::mutex mutex_;
  std::list<Range> ranges_;
};

struct Machine {
  Regions allocated;
  Regions pinned;
  Executor executor;
  bool is_adversary = false;

  Regions& regions(Space space) { return space == Space::device ? allocated : pinned; }
};

struct CpuEvent : Event::State {
  CpuEvent(Executor& owner, Milestone at) : executor(owner), milestone(std::move(at)) {}
  void synchronize() override { executor.wait(milestone); }
  bool done() override { return executor.test(milestone); }

  Executor& executor;
  Milestone milestone;
};

class CpuStream : public Stream {
 public:
  CpuStream(Machine& machine, Priority priority)
      : machine_(machine), executor_(machine.executor), queue_(executor_.open(priority)) {}
  ~CpuStream() override { executor_.close(queue_); }

  void launch(std::function<void()> kernel) { executor_.push(*queue_, {{}, std::move(kernel)}); }

  Event record() override {
    return Event(std::make_shared<CpuEvent>(executor_, executor_.tail(queue_)));
  }

  void wait(const Event& event) override {
    if (event.state() == nullptr) return;
    executor_.push(*queue_, {static_cast<CpuEvent*>(event.state())->milestone, {}});
  }

  void synchronize() override { executor_.wait(executor_.tail(queue_)); }

  void zero(DeviceBytes bytes) override {
    if (!bytes.empty()) launch([bytes] { std::memset(bytes.data(), 0, bytes.size()); });
  }

 private:
  void copy_lines(void* to, Space to_space, const void* from, Space from_space,
                  const Pitch& pitch) override {
    const auto extent = [&](Bytes stride) { return (pitch.lines - 1) * stride + pitch.line_bytes; };
    if (machine_.is_adversary) {  // otherwise a caller's arrays count as the device's too
      LADLE_ASSERT(machine_.regions(to_space).holds(to, extent(pitch.to_stride)));
      LADLE_ASSERT(machine_.regions(from_space).holds(from, extent(pitch.from_stride)));
    }
    launch([=] {
      for (Index line = 0; line < pitch.lines; ++line) {
        std::memcpy(static_cast<std::byte*>(to) + line * pitch.to_stride,
                    static_cast<const std::byte*>(from) + line * pitch.from_stride,
                    pitch.line_bytes);
      }
    });
  }

  Machine& machine_;
  Executor& executor_;
  std::shared_ptr<Queue> queue_;
};

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const auto colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

class CpuDevice : public Device {
 public:
  explicit CpuDevice(const CpuOptions& options)
      : info_{.name = processor_name(),
              .shared_memory = std::max<Bytes>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 * KiB),
              .multiprocessors = options.threads},
        machine_{{}, {}, Executor(options), options.adversary_seed.has_value()} {}

  const DeviceInfo& info() const override { return info_; }
  Bytes free_memory() const override { return 0; }
  bool shares_host_memory() const override { return !machine_.is_adversary; }
  // An array in the adversary's own memory stands for one on a GPU.
  bool reaches(const std::byte* address) const override {
    return !machine_.is_adversary || machine_.allocated.holds(address, 1);
  }

  Block<Space::device> allocate(Bytes bytes) override {
    const auto pages = allocate_host(bytes);
    // All ones are a NaN, and an index far out of range.
    if (machine_.is_adversary) std::fill(pages.span.begin(), pages.span.end(), std::byte{0xff});
    using Owners = std::pair<std::shared_ptr<void>, std::shared_ptr<void>>;
    auto region = machine_.allocated.add(pages.span.data(), bytes);
    return {{pages.span.data(), bytes}, std::make_shared<Owners>(pages.owner, std::move(region))};
  }

  Pin pin(HostBytes memory) override {
    if (machine_.is_adversary && fault_strikes()) fail("the device could not pin host memory.");
    return machine_.pinned.add(memory.data(), memory.size());
  }

  std::unique_ptr<Stream> make_stream(Priority priority) override {
    return std::make_unique<CpuStream>(machine_, priority);
  }

 private:
  DeviceInfo info_;
  Machine machine_;
};

}  // namespace

void launch(Stream& stream, std::function<void()> kernel) {
  dynamic_cast<CpuStream&>(stream).launch(std::move(kernel));
}

}  // namespace cpu

std::unique_ptr<Device> make_cpu_device(const CpuOptions& options) {
  return std::make_unique<cpu::CpuDevice>(options);
}

}  // namespace ladle
