// A hash join. Where the other table does not fit a rank's device, or is much larger than the
// rank's own rows, both are cut into partitions by their keys' hashes, as in Grace's join. A
// partition of theirs is no larger for a key that is repeated, and ours stream past it, so skew
// costs no memory.

#include "sort/join/lookup.hpp"

#include <algorithm>
#include <functional>

#include "framework/core/stop.hpp"
#include "sort/join/device_table.hpp"
#include "sort/join/joined.hpp"
#include "sort/join/records.hpp"
#include "sort/join/shuffle.hpp"
#include "sort/keys/check.hpp"

namespace ladle::sort {
namespace {

class Lookup {
 public:
  Lookup(const Join& join, const LookupPlan& plan, const TableSource& ours,
         const LookupBuffers& buffers, const std::vector<SpilledColumn>& columns,
         const SourceContext& context)
      : join_(join),
        plan_(plan),
        format_(plan.format),
        ours_(ours),
        context_(context),
        comm_(context.job.comm),
        log_(context.job.log),
        mine_(ours.share(comm_)),
        buffers_(buffers),
        records_(join, plan.format, ours, columns, plan.block_rows, context.reads),
        table_(plan, buffers_, context.job.device, context.staging) {}

  void run(const Spill& work) {
    const auto phase = log_.phase("join");
    plan_.is_partitioned() ? join_partitions(work) : join_whole();
    check_counts();
    join_.check_matched(ours_, records_.unmatched(), records_.first_unmatched(), context_);
  }

  // It may run within a stage of the sort, so it shows none of its own.
  void link(DeviceSpan<Word> links) {
    const auto phase = log_.phase("join");
    shows_progress_ = false;
    insert_all();
    for_each_batch(mine_, [&](Range rows) {
      const auto keys = [&](Range items, HostSpan<Word> to) {
        records_.read_sealed(shifted(items, rows.begin), to);
      };
      table_.link(rows, keys, links.from(rows.begin - mine_.begin));
    });
    table_.audit();
    const LookupCounts counts = table_.counts();
    if (!counts.unsealed.empty()) fail_check("a join's key has changed on its way to the device");
    check_counts();
    join_.check_matched(ours_, static_cast<Index>(counts.unlinked),
                        static_cast<Index>(counts.first_unlinked.number()), context_);
  }

 private:
  void insert_all() {
    table_.clear(0);
    for_each_batch({0, join_.theirs->most_rows()}, [&](Range rows) {
      table_.insert(rows.size(), [&](Range items, HostSpan<Word> to) {
        std::fill(records_.read_theirs(shifted(items, rows.begin), to).end(), to.end(), 0);
      });
    });
    check_keys();
  }

  void join_whole() {
    begin_stage(join_.theirs->most_rows() + mine_.size());
    insert_all();
    for_each_batch(mine_, [&](Range rows) {
      const auto keys = [&](Range items, HostSpan<Word> to) {
        records_.read_all_ours(shifted(items, rows.begin), to);
      };
      table_.look_up(rows.size(), keys, plan_.block_rows,
                     [&](Range items, HostSpan<const Word> answers) {
                       const Range part = shifted(items, rows.begin);
                       records_.deliver(part, [&](Index row, Word /*key_hash*/) {
                         return &answers[(row - part.begin) * format_.answer_words];
                       });
                     });
    });
    table_.audit();
  }

  void join_partitions(const Spill& work) {
    const Range their_rows = join_.theirs->share(comm_);
    ThreadPool& threads = context_.job.threads;
    const PartitionedRuns theirs(work, plan_.theirs, format_, their_rows, buffers_.run, threads);
    const PartitionedRuns ours(work.from(plan_.theirs.bytes()), plan_.ours, format_, mine_,
                               buffers_.run, threads);
    const Spill answers = work.from(plan_.answers_offset());
    begin_stage(2 * their_rows.size() + 3 * mine_.size());
    for_each_run(theirs, [&](Index run) {
      theirs.write(run, std::bind_front(&Records::read_theirs, &records_));
    });
    for_each_run(
        ours, [&](Index run) { ours.write(run, std::bind_front(&Records::read_ours, &records_)); });
    const Index rounds = format_.partitions / plan_.ranks;
    for (Index round = 0; round < rounds; ++round) {
      join_round(round, theirs, ours, answers);
      advance(even_share(their_rows.size() + mine_.size(), rounds, round).size());
    }
    for_each_run(ours, [&](Index run) {
      ours.hand_out(run, answers, std::bind_front(&Records::deliver, &records_));
    });
  }

  // Each rank takes one partition.
  void join_round(Index round, const PartitionedRuns& theirs, const PartitionedRuns& ours,
                  const Spill& answers) {
    table_.clear(round * plan_.ranks + comm_.rank());
    for (Shuffle shuffle(theirs, round, plan_, buffers_, context_.job); shuffle.advance();) {
      table_.insert(shuffle.count(), std::bind_front(&Shuffle::read, &shuffle));
    }
    check_keys();
    for (Shuffle shuffle(ours, round, plan_, buffers_, context_.job); shuffle.advance();) {
      table_.look_up(shuffle.count(), std::bind_front(&Shuffle::read, &shuffle), 1,
                     std::bind_front(&Shuffle::answer, &shuffle, answers));
      shuffle.return_answers(answers);
    }
    table_.audit();
  }

  template <class Visit>
  void for_each_batch(Range rows, Visit visit) {
    for (Index index = 0; index < ceil_div(rows.size(), plan_.batch_rows); ++index) {
      const Range batch = chunk_of(rows.size(), plan_.batch_rows, index);
      visit(shifted(batch, rows.begin));
      advance(batch.size());
    }
  }

  template <class Visit>
  void for_each_run(const PartitionedRuns& runs, Visit visit) {
    for (Index run = 0; run < runs.runs(); ++run) {
      stop_if_requested();
      visit(run);
      advance(runs.rows_of(run).size());
    }
  }

  // Collective.
  void check_keys() {
    const LookupCounts counts = table_.counts();
    if (!counts.homeless.empty()) {
      fail("{}: too many of the other table's keys share a hash. Give the job more device memory.",
           join_.spec.origin());
    }
    if (join_.spec.takes_first) return;
    const Least repeated{comm_.all_reduce_value(counts.repeated.complement, Reduction::max)};
    if (repeated.empty()) return;
    const auto row = static_cast<Index>(repeated.number());
    const Variable& key = join_.theirs->schema().variable(join_.spec.their_keys().front());
    fail(
        "{}: the other table holds {} twice, the second time in its row {} (counted from "
        "0), which lies in {}. Say `duplicates: first` to take the first.",
        join_.spec.origin(),
        join_.keys.describe(JoinKeys::theirs, *join_.theirs, row, context_.reads), row,
        join_.theirs->where(key.column, row));
  }

  // Collective. A row would get no match, wrongly, if its record had been lost.
  void check_counts() {
    const LookupCounts counts = table_.counts();
    const Index lost = comm_.all_reduce_value(
        records_.theirs_read() - static_cast<Index>(counts.claimed), Reduction::sum);
    if (lost != 0 || counts.audited != counts.filled) {
      fail_check("a join has lost rows of the other table");
    }
    comm_.barrier();
  }

  double bytes_in(Index rows) const {
    return static_cast<double>(rows * format_.words() * size_of<Word>);
  }
  void begin_stage(Index rows) { log_.begin_stage("join", bytes_in(rows), "B"); }
  void advance(Index rows) {
    if (shows_progress_) log_.advance(bytes_in(rows));
  }

  const Join& join_;
  const LookupPlan& plan_;
  const RecordFormat& format_;
  const TableSource& ours_;
  const SourceContext& context_;
  Comm& comm_;
  JobLog& log_;
  Range mine_;
  const LookupBuffers& buffers_;
  Records records_;
  DeviceTable table_;
  bool shows_progress_ = true;
};

}  // namespace

SourcePtr look_up(const Join& join, const LookupPlan& plan, SourcePtr below, const Schema& schema,
                  const Spill& answers, const Spill& work, const SourceContext& context) {
  const Range mine = below->share(context.job.comm);
  std::vector<SpilledColumn> columns;
  Bytes offset = 0;
  for (const Bytes row_bytes : answer_columns(join)) {
    columns.emplace_back(answers.from(offset), mine, row_bytes, plan.block_rows);
    offset += SpilledColumn::size_for(mine.size(), row_bytes, plan.block_rows);
  }
  const auto scope = context.job.memory.scope();
  const LookupBuffers buffers(context.job.memory, plan);
  Lookup(join, plan, *below, buffers, columns, context).run(work);
  return with_answers(join, std::move(below), schema, std::move(columns));
}

void link_rows(const Join& join, const LookupPlan& plan, const TableSource& ours,
               const LookupBuffers& buffers, DeviceSpan<Word> links, const SourceContext& context) {
  Lookup(join, plan, ours, buffers, {}, context).link(links);
}

}  // namespace ladle::sort
