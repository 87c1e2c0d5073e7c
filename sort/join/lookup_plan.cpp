#include "sort/join/lookup_plan.hpp"

#include <algorithm>
#include <bit>

#include "sort/layers/spill.hpp"

namespace ladle::sort {
namespace {

constexpr Index most_slots = Index{1} << 31;
// Threads and the device take turns at each batch, which a GPU's speed makes felt.
constexpr Bytes ample_batch = 128 * MiB;
constexpr Bytes ample_gpu_batch = 512 * MiB;

// The rows of a piece, one partition's part of one run, whose read costs little besides its bytes.
constexpr Index ample_piece = 4096;
// The rows of a lane that are worth waking a thread for, and that make the wait for others short.
constexpr Index least_lane = 1024;
constexpr Index ample_lane = Index{1} << 16;
// A run's index has 32 bits, and there may be four of our keys in the room of one of their records.
constexpr Index most_run_rows = Index{1} << 28;

// With these, a table also holds a partition that is 8 standard deviations larger than the mean.
constexpr Index spare_slots = 64;

// At most two thirds full.
Index slots_for(Index rows) { return rows + rows / 2 + 1; }

RecordFormat format_of(const Join& join) {
  return {join.keys.words(), 1 + ceil_div(join.brought_bytes(), size_of<Word>),
          std::countl_zero(static_cast<Word>(join.theirs->most_rows()) | 1)};
}

}  // namespace

std::vector<Bytes> answer_columns(const Join& join) {
  std::vector<Bytes> widths;
  widths.reserve(join.brought.size() + 1);
  for (const Join::Brought& column : join.brought) widths.push_back(column.row_bytes());
  if (join.needs_row_column()) widths.push_back(size_of<Index>);
  return widths;
}

Index block_rows_of(const Join& join) {
  return std::clamp<Index>(4 * KiB / (format_of(join).answer_words * size_of<Word>), 1, 256);
}

Bytes widest_transfer(const Join& join) {
  const RecordFormat format = format_of(join);
  return std::max(format.words(), block_rows_of(join) * format.answer_words) * size_of<Word>;
}

Bytes widest_record(const Join& join) { return format_of(join).words() * size_of<Word>; }

Bytes answer_bytes(const Join& join, Index rows) {
  Bytes bytes = 0;
  for (const Bytes width : answer_columns(join)) {
    bytes = checked_add(bytes, SpilledColumn::size_for(rows, width, block_rows_of(join)));
  }
  return bytes;
}

LookupPlan::LookupPlan(const Join& join, Index our_rows, const Resources& resources,
                       const Footprint& room)
    : format(format_of(join)),
      ranks(resources.ranks),
      our_share(ceil_div(our_rows, ranks)),
      block_rows(block_rows_of(join)) {
  const Index their_rows = join.theirs->most_rows();
  const Bytes record = format.words() * size_of<Word>;
  const Bytes slot = record + size_of<std::uint32_t>;
  const Bytes device_room = room.device - 5 * arena_alignment;
  const auto set_batch = [&](Bytes bytes, Index unit) {
    const Index useful = round_up(std::max(our_share, their_rows), unit);
    batch_rows = std::max(unit, round_down(std::min(useful, bytes / slot), unit));
    return std::min(most_slots, device_room / slot - batch_rows);
  };

  // To read all of theirs costs each rank less than to send its own rows, up to a point.
  const Bytes batch_bytes =
      std::min(device_room / 8, resources.backend == Backend::cuda ? ample_gpu_batch : ample_batch);
  slots = slots_for(their_rows);
  const bool is_small = ranks == 1 || their_rows <= std::max<Index>(4 * our_share, 4096);
  if ((slots <= set_batch(batch_bytes, block_rows) && is_small) || their_rows <= spare_slots)
    return;

  const Index slot_room = set_batch(std::min(batch_bytes, room.host / 2), ranks);
  const Index capacity = std::max(spare_slots, (slot_room - spare_slots - 1) / 3 * 2);
  format.partitions = round_up(std::max<Index>(2, ceil_div(their_rows, capacity)), ranks);
  slots = slots_for(ceil_div(their_rows, format.partitions)) + spare_slots;
  size_runs(ceil_div(their_rows, ranks), resources.threads, room.host);
}

void LookupPlan::size_runs(Index their_share, int threads, Bytes room) {
  const Index their_words = 2 * format.words();  // a row's, as read and as partitioned
  const Index our_words = std::max(2 * format.key_words, format.answer_words);
  const Index words = (room - 2 * arena_alignment) / size_of<Word>;
  const Index for_starts = RunShape::starts_for(format.partitions) / 2;
  const Index lanes =
      std::clamp<Index>(words / (least_lane * their_words + 8 * for_starts), 1, threads);
  const Index useful_rows = std::min({ceil_div(std::max(their_share, our_share), lanes),
                                      std::max(ample_piece * format.partitions / lanes, ample_lane),
                                      most_run_rows / lanes});
  const Index lane_words = std::max(std::min(words / lanes - for_starts, useful_rows * their_words),
                                    block_rows * their_words);
  run_words = lanes * lane_words;
  const auto shape = [&](Index rows, Index item_words, Index most, Index unit) {
    const Index even = round_up(std::max<Index>(1, ceil_div(rows, lanes)), unit);
    return RunShape{rows, lanes, std::min(even, round_down(most, unit)), item_words,
                    format.partitions};
  };
  theirs = shape(their_share, format.words(), lane_words / their_words, 1);
  ours = shape(our_share, format.key_words, lane_words / our_words, block_rows);
}

Bytes LookupPlan::spill_bytes() const {
  return checked_add(answers_offset(),
                     checked_multiply(ours.rows, format.answer_words * size_of<Word>));
}

double LookupPlan::seconds(const Join& join, const Resources& resources, bool is_resident) const {
  // For one thread to hash a word of a row, and to put it in its place.
  constexpr double word_seconds = 5e-9;
  constexpr double piece_seconds = 3e-6;
  const Profile::Machine& machine = resources.profile.machine;
  const auto their_rows =
      static_cast<double>(is_partitioned() ? theirs.rows : join.theirs->most_rows());
  const auto our_rows = static_cast<double>(our_share);
  const double their_words = their_rows * static_cast<double>(format.words());
  const double our_words =
      our_rows * static_cast<double>(is_resident ? format.key_words + 1 : format.words());
  const double bytes = (their_words + our_words) * size_of<Word>;
  // An answer that comes back is checked, and then cut into columns.
  const double handling =
      (their_words + (is_resident ? 1 : 2) * our_words) * word_seconds / resources.threads;
  // A visit to a record's place takes about as long as four plain copies of it. A resident table is
  // visited again for each column.
  const auto columns = static_cast<double>(is_resident ? answer_columns(join).size() : 0);
  const double visited =
      (their_rows + (1 + columns) * our_rows) * static_cast<double>(format.words() * size_of<Word>);
  const double moving = bytes / machine.link + 4 * visited / machine.device_copy;
  if (!is_partitioned()) return handling + moving;
  const auto pieces = static_cast<double>((theirs.runs() + 2 * ours.runs()) * format.partitions);
  return 1.5 * handling + moving + bytes * (ranks - 1.0) / ranks / machine.network +
         pieces * piece_seconds;
}

LookupBuffers::LookupBuffers(Workspace& memory, const LookupPlan& plan)
    : counts(memory.device.take<LookupCounts>(1)),
      records(memory.device.take<Word>(checked_multiply(plan.slots, plan.format.words()))),
      claims(memory.device.take<std::uint32_t>(plan.slots)),
      batch(memory.device.take<Word>(plan.batch_rows * plan.format.words())),
      batch_slots(memory.device.take<std::uint32_t>(plan.batch_rows)) {
  if (!plan.is_partitioned()) return;
  {
    const auto while_partitioning = memory.scope();
    run = {memory.host.take<Word>(plan.run_words),
           memory.host.take<std::uint32_t>(plan.ours.run_starts())};
  }
  sent = memory.host.take<Word>(plan.ranks > 1 ? batch.size() : 0);
  received = memory.host.take<Word>(sent.size());
}

}  // namespace ladle::sort
