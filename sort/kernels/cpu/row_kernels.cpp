#include "sort/kernels/row_kernels.hpp"

#include <algorithm>
#include <atomic>

#include "framework/device/cpu/cpu.hpp"
#include "sort/kernels/cpu/team.hpp"

namespace ladle::sort::cpu {
namespace {

// A hash table's loops would wait for memory at each item, so a later item's slot is asked for.
// GCC drops a call that only prefetches, unless it is inlined first.
constexpr Index items_ahead = 16;
// An item costs several times what a sort's row does, so fewer are worth a thread.
constexpr Index grain_items = Team::grain_rows / 8;

template <class Body>
void prefetch(const Body& /*body*/, Index /*item*/) {}

[[gnu::always_inline]] inline void prefetch_slot(const HashTable& table, Index slot) {
  __builtin_prefetch(table.record(slot));
  __builtin_prefetch(table.record(slot + 1));
}

[[gnu::always_inline]] inline void prefetch(const ClaimSlot& body, Index item) {
  const RecordFormat& format = body.table.format;
  const Index slot = body.table.home_of(format.hash(body.batch.records + item * format.words()));
  prefetch_slot(body.table, slot);
  __builtin_prefetch(body.table.claims + slot);
}

[[gnu::always_inline]] inline void prefetch(const FillSlot& body, Index item) {
  const std::uint32_t slot = body.batch.slots[item];
  if (slot == Batch::nowhere) return;
  prefetch_slot(body.table, slot);
  __builtin_prefetch(body.table.claims + slot);
}

[[gnu::always_inline]] inline void prefetch(const AnswerKey& body, Index item) {
  const RecordFormat& format = body.table.format;
  prefetch_slot(body.table, body.table.home_of(format.hash(body.keys + item * format.key_words)));
}

[[gnu::always_inline]] inline void prefetch(const LinkRow& body, Index item) {
  const RecordFormat& format = body.table.format;
  const Word* const key = body.sealed_keys + item * (format.key_words + 1);
  prefetch_slot(body.table, body.table.home_of(format.hash(key)));
}

[[gnu::always_inline]] inline void prefetch(const FollowLink& body, Index item) {
  const auto slot = static_cast<Index>(body.links[item] & link_slot_mask);
  if (slot > 0 && slot <= body.table.slots) prefetch_slot(body.table, slot - 1);
}

template <class Body>
Word count_if(Range items, const Body& body) {
  const Body own = body;  // which its stores cannot alias
  Word found = 0;
  for (Index item = items.begin; item < items.end; ++item) {
    prefetch(own, std::min(item + items_ahead, items.end - 1));
    found += own(item);
  }
  return found;
}

Word count_if(Range items, const RowLoop& loop) {
  return std::visit([&](const auto& body) { return count_if(items, body); }, loop);
}

class CpuRowKernels : public RowKernels {
 public:
  explicit CpuRowKernels(const DeviceInfo& device) : team_(device.multiprocessors) {}

  void run(Stream& stream, const RowLoop& loop, Index items, Word* count) const override {
    ladle::cpu::launch(stream, [=, this] {
      std::atomic<Word> found = 0;
      team_.for_each(ceil_div(items, grain_items), [&](Index grain) {
        found += count_if(chunk_of(items, grain_items, grain), loop);
      });
      if (found > 0) *count += found;
    });
  }

 private:
  Team team_;
};

}  // namespace

std::unique_ptr<RowKernels> make_row_kernels(const DeviceInfo& device) {
  return std::make_unique<CpuRowKernels>(device);
}

void run_here(const RowLoop& loop, Index items) { count_if({0, items}, loop); }

}  // namespace ladle::sort::cpu
