// The sort, from the input to the output. Every pass is the same step, ChunkSorter::sort, with
// another source and destination.

#include "sort/job/passes.hpp"

#include "sort/merge/merge.hpp"
#include "sort/merge/top_rows.hpp"
#include "sort/output/sorted_output.hpp"
#include "sort/runs/checkpoint.hpp"
#include "sort/runs/input.hpp"
#include "sort/runs/top_checkpoint.hpp"

namespace ladle::sort {
namespace {

class Passes {
 public:
  Passes(const Problem& problem, const Plan& plan, const Buffers& buffers,
         const SourceContext& source)
      : problem_(problem),
        plan_(plan),
        comm_(source.job.comm),
        log_(source.job.log),
        source_(source),
        mine_(problem.source->share(comm_)),
        device_(problem, buffers.chunk, plan.tuning, source.job.device, source.staging),
        input_(problem, source),
        output_(problem, problem.output_rows(), plan, buffers.output, device_, source.staging,
                source.job),
        store_(problem, plan, buffers.store, source.staging, source.job),
        checkpoint_(problem, plan, store_, mine_.size(), source.job.scratch, log_),
        merger_(problem, plan, buffers.merge, source.job),
        sorter_(problem, device_, log_) {
    if (plan.saved_top_bytes > 0)
      top_checkpoint_.emplace(problem, plan, source.staging, source.job);
  }

  RowCounts run() {
    input_.check_segments();
    problem_.source->begin_reading(source_);
    switch (plan_.kind) {
      case Plan::Kind::one_chunk:
        sort_at_once();
        break;
      case Plan::Kind::in_order:
        write_in_order();
        break;
      case Plan::Kind::runs:
        make_runs();
        for (int level = 1; level <= plan_.local_passes; ++level) merge_own_runs(level);
        merge_into_output(plan_.local_passes, runs_within({0, mine_.size()}, plan_.local_passes));
        break;
      case Plan::Kind::top:
        sort_top_rows();
        break;
    }
    problem_.source->end_reading(source_);
    sorter_.finish_writes();
    output_.check(top_checkpoint_ ? top_checkpoint_->resumed_digest()
                                  : checkpoint_.resumed_digest());
    return output_.finish();
  }

 private:
  void sort_at_once() {
    begin_stage("sort", problem_.output_rows());
    Chunk chunk = input_.chunk(mine_);
    output_.attach(chunk, 0);
    sorter_.sort(chunk);
  }

  // All keys are equal, so each chunk is already a window of the output.
  void write_in_order() {
    const Range rows = intersect(mine_, {0, problem_.output_rows()});
    begin_stage("write", rows.size());
    const Index rounds =
        comm_.all_reduce_value(ceil_div(rows.size(), plan_.chunk_rows), Reduction::max);
    for (Index index = 0; index < rounds; ++index) {
      const Range window = shifted(chunk_of(rows.size(), plan_.chunk_rows, index), rows.begin);
      Chunk chunk = input_.chunk(window);
      output_.attach(chunk, window.begin);
      sorter_.sort(chunk);
    }
  }

  void make_runs() {
    begin_stage("runs", mine_.size());
    for (Index index = 0; index < ceil_div(mine_.size(), plan_.chunk_rows); ++index) {
      const Chunk chunk = input_chunk(index);
      if (!checkpoint_.has(0, index)) sort_into_store(chunk, 0, index * plan_.chunk_rows);
      advance(chunk.rows);
    }
    sorter_.finish_writes();
  }

  void merge_own_runs(int level) {
    if (checkpoint_.has(level, 0)) return;
    begin_stage("premerge", mine_.size());
    Comm alone;
    const Index merged_rows = plan_.run_rows(level);
    for (Index index = 0; index < ceil_div(mine_.size(), merged_rows); ++index) {
      const Range rows = chunk_of(mine_.size(), merged_rows, index);
      merger_.merge({alone, store_, level - 1, runs_within(rows, level - 1)},
                    [&](const Chunk& window, Index begin) {
                      sort_into_store(window, level, rows.begin + begin);
                      advance(window.rows);
                    });
    }
    sorter_.finish_writes();
  }

  void merge_into_output(int level, const Ranges& runs) {
    begin_stage("merge", ceil_div(problem_.output_rows(), comm_.size()));
    merger_.merge({comm_, store_, level, runs}, [&](Chunk window, Index begin) {
      output_.attach(window, begin);
      sorter_.sort(window);
      if (checkpoint_.is_kept()) sorter_.after_writes([this] { checkpoint_.save_if_due(); });
    });
  }

  void sort_top_rows() {
    begin_stage("select", mine_.size());
    TopRows top(problem_, plan_, store_, merger_, sorter_, device_);
    Index index = 0;
    if (top_checkpoint_) {
      for (const Chunk& chunk : top_checkpoint_->resumed_candidates()) top.add(chunk);
      index = top_checkpoint_->resumed_chunks();
      advance(std::min(index * plan_.chunk_rows, mine_.size()));
    }
    for (; index < ceil_div(mine_.size(), plan_.chunk_rows); ++index) {
      const Chunk chunk = input_chunk(index);
      top.add(chunk);
      advance(chunk.rows);
      if (const Index held = row_count(top.runs());
          top_checkpoint_ && top_checkpoint_->is_due(held)) {
        sorter_.finish_writes();
        top_checkpoint_->save(index + 1, store_, top.level(), held, device_);
      }
    }
    sorter_.finish_writes();
    merge_into_output(top.level(), top.runs());
  }

  Ranges runs_within(Range stored_rows, int level) const {
    Ranges runs;
    const Index run_rows = plan_.run_rows(level);
    for (Index begin = stored_rows.begin; begin < stored_rows.end; begin += run_rows) {
      runs.push_back({begin, std::min(begin + run_rows, stored_rows.end)});
    }
    return runs;
  }

  Chunk input_chunk(Index index) {
    return input_.chunk(shifted(chunk_of(mine_.size(), plan_.chunk_rows, index), mine_.begin));
  }

  void sort_into_store(Chunk chunk, int level, Index first_row) {
    chunk.write = [=, this](int column, ConstDeviceBytes sorted) {
      checkpoint_.write(level, column, first_row, sorted);
    };
    sorter_.sort(chunk);
    if (!checkpoint_.is_kept()) return;
    sorter_.after_writes([=, this, digest = device_.checksum(Counter::entered)] {
      checkpoint_.note_chunk(level, digest);
    });
  }

  double bytes_in(Index rows) const { return static_cast<double>(rows * problem_.row_bytes()); }
  void begin_stage(const char* name, Index rows) { log_.begin_stage(name, bytes_in(rows), "B"); }
  void advance(Index rows) { log_.advance(bytes_in(rows)); }

  const Problem& problem_;
  const Plan& plan_;
  Comm& comm_;
  JobLog& log_;
  SourceContext source_;
  Range mine_;  // the rows of the input that this rank reads
  DeviceChunk device_;
  Input input_;
  SortedOutput output_;
  RunStore store_;
  Checkpoint checkpoint_;
  std::optional<TopCheckpoint> top_checkpoint_;
  Merger merger_;
  ChunkSorter sorter_;  // last, since its writes use the rest
};

// Threads fill neighbouring tiles of text at once. Each that faults on a huge page clears one of
// its own, and all but one throw theirs away.
void touch_shared_tiles(const Problem& problem, Index rows, HostBytes decode, ThreadPool& threads) {
  constexpr Bytes huge_page = 2 * MiB;
  if (problem.schema().columns.empty()) return;
  const Bytes row_bytes = problem.source->decode_need(0, threads.size()).shared_row_bytes;
  const Bytes size = std::min(decode.size(), checked_multiply(rows, row_bytes));
  threads.for_each(size / huge_page, [&](Index page) { decode[page * huge_page] = std::byte{0}; });
}

}  // namespace

RowCounts run(const Problem& problem, const Plan& planned, JobContext& context) {
  const Index share = problem.source->share(context.comm).size();
  const Plan plan = planned.for_share(context.comm.all_reduce_value(share, Reduction::max));
  const Buffers buffers(context.memory, problem, plan);
  Staging staging(context.device, context.threads, buffers.ring, plan.ring);
  touch_shared_tiles(problem, share, buffers.decode, context.threads);
  ReadContext reads(buffers.decode, context.log);
  RowCounts written = Passes(problem, plan, buffers, {context, staging, reads}).run();
  written[problem.spec.extras] = problem.output_rows();
  return written;
}

}  // namespace ladle::sort
