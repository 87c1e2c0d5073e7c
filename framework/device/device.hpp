#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <typeindex>
#include <utility>
#include <vector>

#include "framework/device/stream.hpp"
#include "framework/memory/block.hpp"

namespace ladle {

enum class Backend { cpu, cuda };

constexpr const char* name_of(Backend backend) { return backend == Backend::cpu ? "cpu" : "cuda"; }

enum class Priority { normal, high };

struct DeviceInfo {
  Backend backend = Backend::cpu;
  std::string name;         // "NVIDIA H100 80GB HBM3"
  std::string versions;     // of the driver and runtime
  Bytes total_memory = 0;   // 0 for the CPU, whose memory is the host's
  Bytes shared_memory = 0;  // for one thread block; on the CPU, one core's cache
  int multiprocessors = 0;  // on the CPU, threads

  int threads_per_multiprocessor = 0;  // that can be resident; 0 for the CPU
  bool cooperative_launch = true;      // whether a kernel's blocks can wait for each other
};

// Keeps host memory pinned for as long as it lives.
using Pin = std::shared_ptr<void>;

// A GPU, or the CPU standing in for one.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  Backend backend() const { return info().backend; }
  virtual Bytes free_memory() const = 0;  // 0 for the CPU

  // Throws an Error of kind out_of_memory.
  virtual Block<Space::device> allocate(Bytes bytes) = 0;

  // Lets streams copy to and from `memory`, which overlaps no other pinned memory.
  [[nodiscard]] virtual Pin pin(HostBytes memory) = 0;

  virtual std::unique_ptr<Stream> make_stream(Priority priority = Priority::normal) = 0;

  // Whether host threads may touch device memory, which saves them a copy.
  virtual bool shares_host_memory() const = 0;

  // Whether its kernels may use an array that the caller holds at this address of the host.
  virtual bool reaches(const std::byte* /*address*/) const { return false; }

  // The device's one T, made from `arguments` on first use: library handles are slow to create,
  // so they last as long as the device. Not for use from several threads.
  template <class T, class... Arguments>
  T& attachment(Arguments&&... arguments) {
    for (const auto& [type, object] : attachments_) {
      if (type == typeid(T)) return *static_cast<T*>(object.get());
    }
    auto object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    attachments_.emplace_back(typeid(T), object);
    return *object;
  }

 private:
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> attachments_;
};

struct CpuOptions {
  int threads = 1;
  // For tests: behave as a GPU may. Work runs only when it is waited for, in an order that this
  // seed picks among those that the events allow, and new memory holds garbage.
  std::optional<std::uint64_t> adversary_seed;
};

std::unique_ptr<Device> make_cpu_device(const CpuOptions& options);

struct GpuCensus {
  int count = 0;          // of those that CUDA_VISIBLE_DEVICES leaves
  std::string why_none;   // no driver, no device, or a build without CUDA
  bool is_fault = false;  // the host seems to have a GPU all the same
};

struct GpuDescription {
  std::string uuid;         // a MIG instance has its own, but its card's address
  std::string pci_address;  // as Linux writes it: "0000:3b:00.0"
  bool in_use = false;      // this process has a context on it
};

// Neither opens a context.
GpuCensus find_gpus();
GpuDescription describe_gpu(int ordinal);

// The GPU is this thread's current one until the device is destroyed, on the same thread.
std::unique_ptr<Device> make_cuda_device(int ordinal);

}  // namespace ladle
