// The time that a plan will take, from the profile's rates.

#include <algorithm>
#include <cmath>

#include "sort/plan.hpp"

namespace ladle::sort {
namespace {

// What finding one cut takes: reads of single rows in each run, and collective calls.
constexpr double probes_per_cut = 30;
constexpr double calls_per_round = 80;

// One small read of the store. From a disk it may miss the page cache.
constexpr double host_read_seconds = 1e-7;
constexpr double disk_read_seconds = 3e-6;

class Cost {
 public:
  Cost(const Task& task, const Plan& plan, const Profile& profile)
      : task_(task),
        plan_(plan),
        profile_(profile),
        machine_(profile.machine),
        row_bytes_(static_cast<double>(task.row_bytes())) {}

  // Within a pass, loading one chunk overlaps writing the one before, but not its own sort.
  double total() const {
    const auto read_rows = static_cast<double>(plan_.share);
    const double written_bytes =
        static_cast<double>(task_.output_rows()) / plan_.ranks * row_bytes_;
    const double read = read_rows * row_bytes_ / std::min(machine_.file_read, machine_.link);
    const double write = written_bytes / std::min(machine_.file_write, machine_.link) + relay();
    if (plan_.kind == Plan::Kind::one_chunk) return read + sorting(read_rows) + write;

    const auto rows = static_cast<double>(plan_.stored_rows);
    const double touch = static_cast<double>(plan_.store.on_host) / machine_.first_touch;
    const double store = store_seconds(rows, machine_.scratch_write);
    const double load = store_seconds(rows, machine_.scratch_read);
    const double exchange = rows * row_bytes_ * (plan_.ranks - 1) / plan_.ranks *
                            (1 / machine_.network + 2 / machine_.link);
    const double first_pass = sorting(read_rows) + std::max(read, store + touch);
    const double local_pass = sorting(rows) + std::max(load + splitting(plan_.fan_in, 1), store);
    const double last_pass = std::max(
        sorting(rows) + load + exchange + splitting(plan_.runs(plan_.local_passes), plan_.ranks),
        write);
    return first_pass + plan_.local_passes * local_pass + last_pass;
  }

 private:
  double chunks(double rows) const {
    return std::ceil(rows / static_cast<double>(plan_.chunk_rows));
  }

  double sorting(double rows) const {
    const auto words = static_cast<double>(word_count(task_.keys));
    const double launches = chunks(rows) * (8 * words + 6 * task_.column_count());
    const double order = task_.is_words_alone()
                             ? rows / profile_.rate("sort.words", 1e8)
                             : words * rows / profile_.rate("sort.ordered_words", 5e7) +
                                   rows * (task_.column_count() + words - 1) /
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
    const double reads = static_cast<double>(runs) * ranks *
                         (probes_per_cut * task_.key_columns + task_.column_count());
    const double calls = ranks == 1 ? 0 : calls_per_round + 4 * task_.column_count();
    return chunks(static_cast<double>(plan_.stored_rows)) *
           (reads * small_read + calls * machine_.message_seconds);
  }

  // The root alone deflates, for all ranks.
  double relay() const {
    constexpr double deflate_rate = 1e8;  // for one thread
    const double bytes = static_cast<double>(task_.output_rows()) * row_bytes_;
    return task_.spec.gzip ? bytes / (deflate_rate * plan_.deflate_threads) : 0;
  }

  const Task& task_;
  const Plan& plan_;
  const Profile& profile_;
  const Profile::Machine& machine_;
  double row_bytes_;
};

}  // namespace

double predict_seconds(const Task& task, const Plan& plan, const Profile& profile) {
  return Cost(task, plan, profile).total();
}

}  // namespace ladle::sort
