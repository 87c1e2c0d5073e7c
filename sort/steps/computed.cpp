#include "sort/steps/computed.hpp"

#include "sort/layers/layer.hpp"

namespace ladle::sort {
namespace {

class Computed final : public Layer {
 public:
  Computed(const Steps& steps, SourcePtr below, DeviceBytes memory, std::function<void()> release,
           const Device& device)
      : Layer(std::move(below), steps.schema),
        steps_(steps),
        memory_(memory),
        release_(std::move(release)),
        kernels_(make_row_kernels(device)) {}

  void begin_reading(const SourceContext& context) const override {
    below().begin_reading(context);
  }
  void end_reading(const SourceContext& context) const override {
    below().end_reading(context);
    release_();
  }

  ConstDeviceBytes on_device(int column, Range rows, const Device& device) const override {
    return makes(column) ? ConstDeviceBytes() : below().on_device(column, rows, device);
  }

  void load(int column, Range rows, DeviceBytes to, const SourceContext& context) const override {
    if (!makes(column)) return below().load(column, rows, to, context);
    if (!steps_.is_loaded_whole(column)) return TableSource::load(column, rows, to, context);
    if (rows.empty()) return;
    const Recipe& recipe = steps_.recipes[column - steps_.first_computed];
    Evaluator(recipe, recipe.rows_within(memory_.size(), rows.size()), memory_, *kernels_, context)
        .evaluate(below(), rows, to);
  }

 private:
  bool makes(int column) const override { return column >= steps_.first_computed; }

  void make(int column, Range rows, HostBytes to, ReadContext& context) const override {
    if (column < steps_.first_assembled()) {
      return steps_.recipes[column - steps_.first_computed].evaluate(below(), rows, to, context);
    }
    const Assembly& parts = steps_.assemblies[column - steps_.first_assembled()];
    const Bytes row_bytes = schema().columns[column].row_bytes();
    Bytes offset = 0;
    for (auto first = parts.begin(); first != parts.end();) {
      const auto last = std::find_if(
          first, parts.end(), [&](const Part& part) { return part.column != first->column; });
      offset += assemble({first, last}, rows, to.from(offset), row_bytes, context);
      first = last;
    }
  }

  // For parts of one column. Returns their bytes in a row.
  Bytes assemble(const Assembly& parts, Range rows, HostBytes to, Bytes stride,
                 ReadContext& context) const {
    const Bytes row_bytes = schema().columns[parts.front().column].row_bytes();
    std::vector<std::byte> values;
    Bytes offset = 0;
    for_each_stretch(rows, row_bytes, [&](Range stretch) {
      values.resize(stretch.size() * row_bytes);
      read_rows(parts.front().column, stretch, values, context);
      offset = 0;
      for (const Part& part : parts) {
        copy_strided(to.data() + (stretch.begin - rows.begin) * stride + offset, stride,
                     values.data() + part.bytes.begin, row_bytes, part.bytes.size(),
                     stretch.size());
        offset += part.bytes.size();
      }
    });
    return offset;
  }

  const Steps& steps_;
  DeviceBytes memory_;
  std::function<void()> release_;
  std::unique_ptr<RowKernels> kernels_;
};

}  // namespace

SourcePtr with_computed(const Steps& steps, SourcePtr below, DeviceBytes memory,
                        std::function<void()> release, const Device& device) {
  return std::make_shared<Computed>(steps, std::move(below), memory, std::move(release), device);
}

}  // namespace ladle::sort
