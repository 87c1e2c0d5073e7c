#include <algorithm>
#include <cmath>

#include "sort/plan/cost.hpp"
#include "sort/table/decoding.hpp"

namespace ladle::sort {
namespace {

// What finding one cut takes: comparisons in each run, and collective calls.
constexpr double probes_per_cut = 40;
constexpr double probe_seconds = 3e-8;
constexpr double calls_per_round = 80;

// A read of the store, besides its bytes. Each run is read from its start to its end, so on a disk
// the system's read-ahead leaves most reads only the call to pay for.
constexpr double host_read_seconds = 1e-7;
constexpr double disk_read_seconds = 2e-6;

// For each member of a bundle: a read and a write of its file, and moving one value in and out.
constexpr double member_call_seconds = 1e-5;
constexpr double member_value_seconds = 1e-8;
// For one thread to fold one piece of a group into one result.
constexpr double fold_seconds = 2e-8;

class Cost {
 public:
  Cost(const Problem& problem, const Plan& plan, const Profile& profile)
      : problem_(problem),
        plan_(plan),
        profile_(profile),
        machine_(profile.machine),
        row_bytes_(static_cast<double>(problem.row_bytes())) {}

  // Within a pass, loading one chunk overlaps writing the one before, but not its own sort.
  double total() const {
    const auto read_rows = static_cast<double>(plan_.share);
    const Index written_rows = problem_.spec.writes_rows() ? problem_.output_rows() : 0;
    const double written_bytes =
        (static_cast<double>(written_rows) * row_bytes_ + likely_groups() * group_bytes()) /
        plan_.ranks;
    const double read = read_rows * row_bytes_ / std::min(machine_.file_read, machine_.link) +
                        bundling() + decoding();
    const double write = std::max(written_bytes / std::min(machine_.file_write, machine_.link),
                                  deflating(written_bytes) + folding());
    if (!plan_.has_runs()) return read + sorting(read_rows) + write;

    const auto rows = static_cast<double>(plan_.stored_rows);
    const double touch = static_cast<double>(plan_.store.on_host) / machine_.first_touch;
    const double store = store_seconds(rows, machine_.scratch_write);
    const double cached =
        rows * static_cast<double>(plan_.store.on_host) / static_cast<double>(plan_.store.size);
    const double load =
        store_seconds(cached, machine_.link) + store_seconds(rows - cached, machine_.scratch_read);
    // A channel overlaps its copies with the network.
    const double exchange = rows * row_bytes_ * (plan_.ranks - 1) / plan_.ranks *
                            (plan_.channel_bytes > 0 ? 1 / std::min(machine_.network, machine_.link)
                                                     : 1 / machine_.network + 2 / machine_.link);
    const double first_pass = sorting(read_rows) + std::max(read, store + touch);
    const double local_pass = sorting(rows) + std::max(load + splitting(plan_.fan_in, 1), store);
    const double last_pass = std::max(
        sorting(rows) + load + exchange + splitting(plan_.last_runs(), plan_.ranks), write);
    const double work = first_pass + local_passes() * local_pass + last_pass;
    // The saves that the job chooses for itself cost next to nothing.
    const bool saves_all = plan_.store.saves && plan_.checkpoint_every.value_or(work) < work;
    // The others run behind the first pass, as the writes of runs on disk do.
    const double save = saves_all ? rows * row_bytes_ / machine_.scratch_write : 0;
    return work + std::max(0.0, save - std::max(read, store + touch));
  }

 private:
  // Top rows in a random order fill the store again each time that the rows read have doubled.
  // They are also merged when their runs grow too many.
  double local_passes() const {
    if (plan_.kind != Plan::Kind::top || plan_.stored_rows == 0) return plan_.local_passes;
    const auto rows = static_cast<double>(plan_.share);
    return std::max(std::log2(rows / static_cast<double>(plan_.stored_rows)),
                    chunks(rows) / static_cast<double>(plan_.fan_in));
  }

  double chunks(double rows) const {
    return std::ceil(rows / static_cast<double>(plan_.chunk_rows));
  }

  double sorting(double rows) const {
    const auto words = static_cast<double>(word_count(problem_.keys));
    const double launches = chunks(rows) * (8 * words + 6 * problem_.column_count());
    const double order = problem_.is_keys_only()
                             ? rows / profile_.rate("sort.words", 1e8)
                             : words * rows / profile_.rate("sort.ordered_words", 5e7) +
                                   rows * (problem_.column_count() + words - 1) /
                                       profile_.rate("sort.gathered_rows", 2e8);
    const double scans = rows * (2 * row_bytes_ + 2 * words * size_of<Word>) /
                         profile_.rate("sort.scanned_bytes", 4e9);
    return order + scans + launches * machine_.launch_seconds;
  }

  double store_seconds(double rows, double disk_rate) const {
    const Tier tier = plan_.store.tier();
    return rows * row_bytes_ /
           (tier == Tier::device ? machine_.device_copy
            : tier == Tier::host ? machine_.link
                                 : std::min(disk_rate, machine_.link));
  }

  // The cost of pieces, which shrink as the runs multiply, and which local passes keep in bounds.
  double splitting(Index runs, int ranks) const {
    const Tier tier = plan_.store.tier();
    const double small_read = tier == Tier::device ? machine_.launch_seconds
                              : tier == Tier::host ? host_read_seconds
                                                   : disk_read_seconds;
    const double pieces = static_cast<double>(runs) * ranks;
    const double reads = problem_.column_count() + problem_.key_columns * block_reads(pieces);
    const double piece_seconds = reads * small_read + probes_per_cut * probe_seconds;
    const double calls = ranks == 1 ? 0 : calls_per_round + 4 * problem_.column_count();
    return chunks(static_cast<double>(plan_.stored_rows)) *
           (pieces * piece_seconds + calls * machine_.message_seconds);
  }

  // To find a cut in one run: one read, unless the cut strays further than a block reaches.
  double block_reads(double pieces) const {
    const double stray = std::sqrt(static_cast<double>(plan_.chunk_rows) / pieces);
    return 1 +
           4 * std::log2(1 + stray / static_cast<double>(std::max<Index>(plan_.key_block_rows, 1)));
  }

  double bundling() const {
    const auto rows = static_cast<double>(plan_.share);
    double seconds = 0;
    for (const Column& column : problem_.columns) {
      const Index slots = ceil_div(plan_.chunk_rows * column.row_bytes, plan_.ring.slot_bytes);
      seconds += static_cast<double>(column.bundled.size()) *
                 (chunks(rows) * static_cast<double>(slots) * member_call_seconds +
                  rows * member_value_seconds);
    }
    return seconds;
  }

  double decoding() const {
    double seconds = 0;
    for (const Column& column : problem_.columns) {
      if (column.role != Column::Role::data) continue;
      seconds += row_decode_seconds(*problem_.source, column.source_column, plan_.threads,
                                    plan_.decode_bytes);
    }
    // About half of the work is on the shared tiles.
    const bool is_repeated = plan_.chunk_rows > rows_decoded_once(problem_, plan_);
    return static_cast<double>(plan_.share) * seconds *
           (is_repeated ? (1 + problem_.column_count()) / 2.0 : 1);
  }

  // But for a range's, their number shows only in the run. A job that writes the groups alone is
  // there to reduce the table. For another, the middle of what is possible errs least.
  double likely_groups() const {
    const std::optional<GroupsSpec>& groups = problem_.spec.groups;
    if (!groups) return 0;
    if (groups->range) return static_cast<double>(groups->range->size());
    const auto rows = static_cast<double>(problem_.output_rows());
    return groups->rows ? rows / 2 : std::sqrt(rows);
  }

  double group_bytes() const {
    double bytes = 0;
    for (const GroupResult& result : problem_.group_results) {
      const DatasetSpec& dataset = result.dataset;
      bytes += static_cast<double>(dataset.type.size *
                                   element_count({dataset.shape.begin() + 1, dataset.shape.end()}));
    }
    return bytes;
  }

  double folding() const {
    const double pieces =
        likely_groups() + static_cast<double>(problem_.output_rows()) / piece_rows;
    return pieces * static_cast<double>(problem_.group_results.size()) * fold_seconds /
           plan_.ranks / plan_.threads;
  }

  double deflating(double bytes) const {
    constexpr double deflate_rate = 1e8;  // for one thread
    return problem_.spec.gzip ? bytes / (deflate_rate * plan_.deflate_threads) : 0;
  }

  const Problem& problem_;
  const Plan& plan_;
  const Profile& profile_;
  const Profile::Machine& machine_;
  double row_bytes_;
};

}  // namespace

Index rows_decoded_once(const Problem& problem, const Plan& plan) {
  if (problem.schema().columns.empty() || problem.column_count() == 1) return most_chunk_rows;
  const DecodeNeed need = problem.source->decode_need(0, plan.threads);
  if (need.shared_row_bytes == 0 || plan.decode_bytes >= need.useful) return most_chunk_rows;
  // The threads' work takes some of the room, and so do the tiles at the chunk's two ends.
  const Bytes room =
      std::max(plan.decode_bytes / 2, plan.decode_bytes - (plan.threads + 1) * need.least);
  return std::clamp<Index>(room / need.shared_row_bytes, 1, most_chunk_rows);
}

double predict_seconds(const Problem& problem, const Plan& plan, const Profile& profile) {
  return Cost(problem, plan, profile).total();
}

}  // namespace ladle::sort
