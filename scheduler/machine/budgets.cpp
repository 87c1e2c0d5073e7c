#include "scheduler/machine/budgets.hpp"

#include <bit>

namespace ladle::scheduler {
namespace {

// On the CPU both budgets come out of RAM. One that is not given gets what the other leaves.
Footprint divide_ram(const Options& options, Bytes ram) {
  const Bytes least = ram / 16;
  const auto rest_after = [&](const std::optional<Bytes>& other) {
    return other ? std::max(ram - *other, least) : ram / 2;
  };
  Footprint budget{options.device_memory.value_or(rest_after(options.host_memory)),
                   options.host_memory.value_or(rest_after(options.device_memory))};
  if (budget.device + budget.host <= ram) return budget;
  // The larger gives way first.
  budget.host = std::min(budget.host, std::max(ram / 2, ram - budget.device));
  budget.device = std::min(budget.device, ram - budget.host);
  return budget;
}

}  // namespace

Bytes with_margin(Bytes free) {
  constexpr int leading_bits = 6;
  const Bytes taken = std::max<Bytes>(free - free / 12, 0);
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(taken)));
  return round_down(taken, Bytes{1} << std::max(bits - leading_bits, 0));
}

Budgets derive_budgets(const Options& options, Backend backend, const Memory& room,
                       const Memory& fixed) {
  const Bytes device = std::max<Bytes>(room.device - fixed.device, 0);
  const Bytes host = std::max<Bytes>(room.host - fixed.host, 0);
  Budgets budgets;
  if (backend == Backend::cpu) {
    const bool both_given = options.device_memory && options.host_memory;
    budgets.ceiling = divide_ram(options, host);
    budgets.usable = both_given ? budgets.ceiling : divide_ram(options, with_margin(host));
  } else {
    const auto within = [](const std::optional<Bytes>& given, Bytes free, Bytes otherwise) {
      return given ? std::min(*given, free) : otherwise;
    };
    budgets.ceiling = {within(options.device_memory, device, device),
                       within(options.host_memory, host, host)};
    budgets.usable = {within(options.device_memory, device, with_margin(device)),
                      within(options.host_memory, host, with_margin(host))};
  }
  budgets.stated = {options.device_memory.value_or(budgets.usable.device),
                    options.host_memory.value_or(budgets.usable.host)};
  return budgets;
}

}  // namespace ladle::scheduler
