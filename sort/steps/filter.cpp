#include "sort/steps/filter.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "sort/layers/layer.hpp"
#include "sort/steps/selection.hpp"

namespace ladle::sort {
namespace {

using Block = Selection::Block;

// Each slice ends with a dozen small steps, during which a GPU's link stands idle.
constexpr Bytes ample_cpu_slice = 256 * MiB;
constexpr Bytes ample_gpu_slice = 2 * GiB;

bool is_as_stored(const PlainColumn& input) { return input.column && !input.derivation; }

// The values of a rank's first kept rows, in some columns.
struct Held {
  Index rows = 0;
  std::map<int, HostBytes> columns;
};

class Filtered final : public Layer {
 public:
  Filtered(SourcePtr below, const Schema& schema, const Selection& selection, Held held, Comm& comm)
      : Layer(std::move(below), schema), selection_(selection), held_(std::move(held)) {
    const std::vector<Index> counts = comm.all_gather_value(selection.kept());
    first_ = std::reduce(counts.begin(), counts.begin() + comm.rank());
    rows_ = std::reduce(counts.begin(), counts.end());
  }

  Index most_rows() const override { return rows_; }
  Range share(const Comm& /*comm*/) const override { return {first_, first_ + selection_.kept()}; }
  void number_rows(Index first, HostSpan<Index> to) const override {
    selection_.number_rows(first - first_, to);
  }

 private:
  bool makes(int /*column*/) const override { return true; }

  void make(int column, Range rows, HostBytes to, ReadContext& context) const override {
    const Bytes row_bytes = schema().columns[column].row_bytes();
    Index done = 0;
    if (const auto held = held_.columns.find(column); held != held_.columns.end()) {
      done = intersect(rows, {first_, first_ + held_.rows}).size();
      if (done > 0)
        std::copy_n(&held->second[(rows.begin - first_) * row_bytes], done * row_bytes, to.begin());
    }
    std::vector<Index> numbers;
    for_each_stretch({rows.begin + done, rows.end}, size_of<Index>, [&](Range stretch) {
      numbers.resize(stretch.size());
      number_rows(stretch.begin, numbers);
      gather_rows(below(), column, numbers, to.from((stretch.begin - rows.begin) * row_bytes),
                  context);
    });
  }

  Selection selection_;
  Held held_;
  Index first_ = 0;  // of this rank's, among all the kept rows
  Index rows_ = 0;
};

class Filter {
 public:
  Filter(const Recipe& condition, const FilterPlan& plan, Selection& selection, HostBytes held,
         const SourceContext& context)
      : inputs_(condition.inputs()),
        plan_(plan),
        selection_(selection),
        staging_(context.staging),
        buffers_(context.job.memory, condition, plan),
        kernels_(make_row_kernels(context.job.device)),
        stream_(context.job.device.make_stream()),
        evaluator_(condition, plan.evaluated_rows, buffers_.evaluator, *kernels_, context) {
    for (const PlainColumn& input : inputs_) {
      if (!is_as_stored(input)) continue;
      held_.columns[input.column.value()] = held.first(plan.held_rows * input.row_bytes);
      held = held.from(plan.held_rows * input.row_bytes);
    }
  }

  const Held& held() const { return held_; }

  // Slices must come in order.
  void add(const TableSource& table, Range slice) {
    const DeviceBytes flags = buffers_.flags.first(slice.size());
    const HostSpan<Block> blocks = buffers_.blocks.as<Block>();
    evaluator_.evaluate(table, slice, flags);
    staging_.download(flags, Selection::block_rows, [&](Bytes offset, ConstHostBytes piece) {
      for (Index i = 0; i < ceil_div(piece.size(), Selection::block_rows); ++i) {
        blocks[offset / Selection::block_rows + i] =
            Block::of(piece.subspan(chunk_of(piece.size(), Selection::block_rows, i)));
      }
    });
    const Index before = selection_.kept();
    selection_.append(blocks.first(ceil_div(slice.size(), Selection::block_rows)),
                      staging_.threads());
    const Range kept{before, selection_.kept()};
    if (!kept.empty() && held_.rows == kept.begin && kept.end <= plan_.held_rows &&
        kept.size() <= plan_.picked_rows) {
      hold(slice, kept);
    }
  }

 private:
  void hold(Range slice, Range kept) {
    const DeviceSpan<Index> numbers = buffers_.picked_numbers.first(kept.size());
    upload_rows(staging_, kept, size_of<Index>, numbers.bytes(), [&](Range part, HostBytes piece) {
      selection_.number_rows(part.begin, piece.as<Index>());
    });
    for (Index index = 0; index < std::ssize(inputs_); ++index) {
      if (!is_as_stored(inputs_[index])) continue;
      const Bytes width = inputs_[index].row_bytes;
      const DeviceBytes values = buffers_.picked_values.first(kept.size() * width);
      kernels_->run(*stream_,
                    PickRow{evaluator_.input(index).data(), slice.begin, width, numbers.data(),
                            values.data()},
                    kept.size(), nullptr);
      stream_->synchronize();
      const HostBytes column = held_.columns.at(inputs_[index].column.value());
      staging_.download(column.subspan(kept.begin * width, values.size()), values);
    }
    held_.rows = kept.end;
  }

  const std::vector<PlainColumn>& inputs_;
  const FilterPlan& plan_;
  Selection& selection_;
  Staging& staging_;
  FilterBuffers buffers_;
  std::unique_ptr<RowKernels> kernels_;
  std::unique_ptr<Stream> stream_;
  Evaluator evaluator_;
  Held held_;
};

}  // namespace

FilterPlan::FilterPlan(const Recipe& condition, Index share, Bytes device_room, Bytes host_room,
                       Backend backend) {
  const Bytes ample_slice = backend == Backend::cuda ? ample_gpu_slice : ample_cpu_slice;
  constexpr Index unit = Selection::block_rows;
  const Index most = std::min({share + unit - 1, device_room / 8, host_room, ample_slice});
  evaluated_rows =
      condition.rows_within(std::min(device_room / 2, ample_slice), std::max(most, unit));
  slice_rows = std::max(unit, round_down(evaluated_rows, unit));
  if (evaluated_rows < unit) return;
  evaluated_rows = slice_rows;
  for (const PlainColumn& input : condition.inputs()) {
    if (is_as_stored(input)) held_row_bytes += input.row_bytes;
  }
  if (held_row_bytes == 0 || condition.is_on_host()) return;
  held_rows = std::min(share / 16, host_room / held_row_bytes);
  picked_rows = slice_rows / 8;
}

FilterBuffers::FilterBuffers(Workspace& memory, const Recipe& condition, const FilterPlan& plan)
    : evaluator(memory.device.take(condition.device_bytes(plan.evaluated_rows))),
      flags(memory.device.take(plan.slice_rows)),
      picked_numbers(memory.device.take<Index>(plan.picked_rows)),
      picked_values(memory.device.take(plan.picked_rows * condition.widest_input())),
      blocks(memory.host.take<Block>(plan.slice_rows / Selection::block_rows).bytes()) {}

SourcePtr filter(const Recipe& condition, const FilterPlan& plan, SourcePtr below,
                 const Schema& schema, const Spill& selection, HostBytes held,
                 const SourceContext& context) {
  JobLog& log = context.job.log;
  const auto phase = log.phase("filter");
  const auto scope = context.job.memory.scope();
  const Range mine = below->share(context.job.comm);
  const auto row_bytes = static_cast<double>(condition.input_bytes());
  Selection kept(selection, mine);
  Filter pass(condition, plan, kept, held, context);
  log.begin_stage("filter", row_bytes * static_cast<double>(mine.size()), "B");
  for (Index index = 0; index < ceil_div(mine.size(), plan.slice_rows); ++index) {
    const Range slice = shifted(chunk_of(mine.size(), plan.slice_rows, index), mine.begin);
    pass.add(*below, slice);
    log.advance(row_bytes * static_cast<double>(slice.size()));
  }
  return std::make_shared<Filtered>(std::move(below), schema, kept, pass.held(), context.job.comm);
}

}  // namespace ladle::sort
