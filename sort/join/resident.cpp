#include "sort/join/resident.hpp"

#include <utility>

#include "sort/join/lookup.hpp"
#include "sort/kernels/row_kernels.hpp"
#include "sort/keys/check.hpp"
#include "sort/layers/layer.hpp"

namespace ladle::sort {
namespace {

class ResidentJoin final : public Layer {
 public:
  ResidentJoin(const Join& join, const LookupPlan& plan, const ResidentBuffers& buffers,
               SourcePtr below, const Schema& schema)
      : Layer(std::move(below), schema), join_(join), plan_(plan), buffers_(buffers) {}

  // A rank that is alone waits for the first load, and so joins while our columns are written.
  void begin_reading(const SourceContext& context) const override {
    if (context.job.comm.size() > 1) link(context);
  }
  void end_reading(const SourceContext& context) const override { link(context); }

  void load(int column, Range rows, DeviceBytes to, const SourceContext& context) const override {
    if (!makes(column)) return below().load(column, rows, to, context);
    link(context);
    if (rows.empty()) return;
    const Index first = rows.begin - share(context.job.comm).begin;
    const auto kernels = make_row_kernels(context.job.device);
    const auto stream = context.job.device.make_stream();
    const DeviceSpan<Word> changed = buffers_.table.counts.bytes().as<Word>().first(1);
    stream->zero(changed.bytes());
    kernels->run(*stream,
                 FollowLink{buffers_.table.hash_table(plan_), buffers_.links.data() + first,
                            rows.begin, buffers_.fallback.data(), offset_of(column),
                            schema().columns[column].row_bytes(), to.data()},
                 rows.size(), changed.data());
    stream->synchronize();
    if (context.staging.download_value(changed) > 0) {
      fail_check("a join's answer is not that of its key");
    }
  }

 private:
  bool makes(int column) const override { return column >= join_.first_column; }
  void make(int /*column*/, Range /*rows*/, HostBytes /*to*/,
            ReadContext& /*context*/) const override {
    fail_assertion("a resident join's columns are only loaded", __FILE__, __LINE__);
  }

  Bytes offset_of(int column) const {
    if (column == join_.row_column()) return 0;
    Bytes offset = size_of<Word>;
    for (int i = 0; i < column - join_.first_column; ++i) offset += join_.brought[i].row_bytes();
    return offset;
  }

  void link(const SourceContext& context) const {
    if (std::exchange(is_linked_, true)) return;
    std::vector<std::byte> fallback(size_of<Word>);
    for (const Join::Brought& column : join_.brought) {
      fallback.insert(fallback.end(), column.fallback.begin(), column.fallback.end());
    }
    fallback.resize(buffers_.fallback.size_bytes());
    context.staging.upload(buffers_.fallback.bytes(), fallback);
    link_rows(join_, plan_, below(), buffers_.table, buffers_.links, context);
  }

  const Join& join_;
  LookupPlan plan_;
  ResidentBuffers buffers_;
  mutable bool is_linked_ = false;
};

}  // namespace

ResidentBuffers::ResidentBuffers(Workspace& memory, const LookupPlan& plan)
    : table(memory, plan),
      links(memory.device.take<Word>(plan.our_share)),
      fallback(memory.device.take<Word>(plan.format.answer_words)) {}

SourcePtr resident_join(const Join& join, const LookupPlan& plan, const ResidentBuffers& buffers,
                        SourcePtr below, const Schema& schema) {
  LADLE_ASSERT(!plan.is_partitioned() && !join.drops() && !join.guard);
  return std::make_shared<ResidentJoin>(join, plan, buffers, std::move(below), schema);
}

}  // namespace ladle::sort
