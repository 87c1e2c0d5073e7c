// The sort, from the input to the output. Every pass is the same step, ChunkSorter::sort, with
// another source and destination.

#include "sort/passes.hpp"

#include "sort/checkpoint.hpp"
#include "sort/exchange.hpp"
#include "sort/input.hpp"
#include "sort/result.hpp"

namespace ladle::sort {
namespace {

class Passes {
 public:
  explicit Passes(Workshop& shop)
      : shop_(shop),
        plan_(shop.plan),
        comm_(shop.context.comm),
        log_(shop.context.log),
        mine_(even_share(shop.task.rows(), comm_.size(), comm_.rank())),
        input_(shop),
        result_(shop),
        store_(shop),
        checkpoint_(shop, store_, mine_.size()),
        sorter_(shop) {}

  void run() {
    input_.check_segments();
    switch (plan_.kind) {
      case Plan::Kind::one_chunk:
        sort_at_once();
        break;
      case Plan::Kind::runs:
        make_runs();
        for (int level = 1; level <= plan_.local_passes; ++level) merge_own_runs(level);
        merge_into_result(plan_.local_passes, mine_.size());
        break;
      case Plan::Kind::top:
        merge_into_result(0, keep_top_rows());
        break;
    }
    sorter_.finish_writes();
    result_.check(checkpoint_.resumed_digest());
    result_.finish();
  }

 private:
  void sort_at_once() {
    begin_stage("sort", shop_.task.output_rows());
    Chunk chunk = from_input(mine_);
    result_.attach(chunk, 0);
    sorter_.sort(chunk);
  }

  void make_runs() {
    begin_stage("runs", mine_.size());
    for (Index index = 0; index < ceil_div(mine_.size(), plan_.chunk_rows); ++index) {
      const Range rows = chunk_of(mine_.size(), plan_.chunk_rows, index);
      if (!checkpoint_.has(0, index)) {
        sort_into_store(from_input({mine_.begin + rows.begin, mine_.begin + rows.end}), 0,
                        rows.begin);
      }
      advance(rows.size());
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
      merge(alone, level - 1, rows, [&](const Chunk& window, Index begin) {
        sort_into_store(window, level, rows.begin + begin);
        advance(window.rows);
      });
    }
    sorter_.finish_writes();
  }

  void merge_into_result(int level, Index stored_rows) {
    begin_stage("merge", ceil_div(shop_.task.output_rows(), comm_.size()));
    merge(comm_, level, {0, stored_rows}, [&](Chunk window, Index begin) {
      result_.attach(window, begin);
      sorter_.sort(window);
    });
  }

  // Each chunk starts with the best rows so far, which are earlier in the input than the rest.
  // Returns how many are stored at the end.
  Index keep_top_rows() {
    begin_stage("select", mine_.size());
    Index kept = 0;
    for (Index next = mine_.begin; next < mine_.end;) {
      const Range fresh{next, std::min(mine_.end, next + plan_.chunk_rows - kept)};
      const Index rows = kept + fresh.size();
      const Index keep = std::min(rows, plan_.stored_rows);
      const auto load = [&](int column, DeviceBytes to) {
        const Bytes old_bytes = kept * width(column);
        store_.read(0, column, {{0, kept}}, to.first(old_bytes));
        input_.load(column, fresh, to.from(old_bytes));
      };
      const auto write = [this, keep](int column, ConstDeviceBytes sorted) {
        store_.write(0, column, 0, sorted.first(keep * width(column)));
      };
      sorter_.sort({rows, {kept, rows}, {keep, rows}, load, write});
      sorter_.finish_writes();
      advance(fresh.size());
      kept = keep;
      next = fresh.end;
    }
    return kept;
  }

  // Merges the runs that lie in `rows` on each rank of `comm`. In each round every rank hands one
  // window, and its position in the whole, to `sort`.
  template <class Sort>
  void merge(Comm& comm, int level, Range rows, Sort sort) {
    Pieces runs;
    const Index run_rows = plan_.run_rows(level);
    for (Index begin = rows.begin; begin < rows.end; begin += run_rows) {
      runs.push_back({begin, std::min(begin + run_rows, rows.end)});
    }
    Splitter splitter(shop_, comm, store_, level, std::move(runs));
    Exchange exchange(shop_, comm, store_, level);
    const auto load = [&](int column, DeviceBytes to) { exchange.load(column, to); };
    const Index windows = ceil_div(splitter.total_rows(), plan_.chunk_rows);
    for (Index first = 0; first < windows; first += comm.size()) {
      const Range window = chunk_of(splitter.total_rows(), plan_.chunk_rows, first + comm.rank());
      splitter.advance();
      const Index arriving = exchange.prepare(splitter);
      LADLE_ASSERT(arriving == window.size());
      sort(Chunk{.rows = arriving, .load = load}, window.begin);
    }
  }

  Chunk from_input(Range rows) {
    return {.rows = rows.size(),
            .entering = {0, rows.size()},
            .load = [this, rows](int column, DeviceBytes to) { input_.load(column, rows, to); }};
  }

  void sort_into_store(Chunk chunk, int level, Index first_row) {
    chunk.write = [=, this](int column, ConstDeviceBytes sorted) {
      checkpoint_.write(level, column, first_row, sorted);
    };
    sorter_.sort(chunk);
    if (!checkpoint_.is_kept()) return;
    sorter_.after_writes(
        [this, digest = shop_.read_tally(entered)] { checkpoint_.note_chunk(digest); });
  }

  Bytes width(int column) const { return shop_.task.columns[column].row_bytes; }
  double bytes_in(Index rows) const { return static_cast<double>(rows * shop_.task.row_bytes()); }
  void begin_stage(const char* name, Index rows) { log_.begin_stage(name, bytes_in(rows), "B"); }
  void advance(Index rows) { log_.advance(bytes_in(rows)); }

  Workshop& shop_;
  const Plan& plan_;
  Comm& comm_;
  JobLog& log_;
  Range mine_;  // the rows of the input that this rank reads
  Input input_;
  Result result_;
  RunStore store_;
  Checkpoint checkpoint_;
  ChunkSorter sorter_;  // last, since its writes use the rest
};

}  // namespace

void run(const Task& task, const Plan& plan, JobContext& context) {
  Workshop shop(task, plan, context);
  if (context.comm.is_root()) copy_metadata(task, context);
  Passes(shop).run();
}

}  // namespace ladle::sort
