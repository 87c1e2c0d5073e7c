#include "sort/expression/evaluator.hpp"

#include <algorithm>
#include <map>

#include "sort/layers/layer.hpp"

namespace ladle::sort {

Recipe::Recipe(const Program& last, const std::vector<Program>& computed, int first_computed,
               std::optional<int> guard)
    : guarded_(guard.has_value()) {
  if (guard) inputs_.push_back({guard});
  std::map<int, Index> results;  // the arrays of the computed columns that it needs
  const auto note_operands = [&](const Program& program) {
    for (const PlainColumn& operand : program.operands) {
      if (operand.column >= first_computed) {
        results[operand.column.value()];
      } else if (std::count(inputs_.begin(), inputs_.end(), operand) == 0) {
        inputs_.push_back(operand);
      }
    }
  };
  note_operands(last);
  for (auto index = static_cast<int>(computed.size()) - 1; index >= 0; --index) {
    if (results.contains(first_computed + index)) note_operands(computed[index]);
  }

  const auto add_step = [&](const Program& program) {
    steps_.push_back({&program});
    for (const PlainColumn& operand : program.operands) {
      steps_.back().operands.push_back(operand.column >= first_computed
                                           ? results.at(operand.column.value())
                                           : std::find(inputs_.begin(), inputs_.end(), operand) -
                                                 inputs_.begin());
    }
  };
  for (auto& [column, array] : results) {
    array = std::ssize(inputs_) + std::ssize(steps_);
    add_step(computed[column - first_computed]);
  }
  add_step(last);
}

Bytes Recipe::row_bytes(Index array) const {
  const Index step = array - std::ssize(inputs_);
  return step < 0 ? inputs_[array].row_bytes : steps_[step].program->row_bytes();
}

Bytes Recipe::row_bytes() const {
  Bytes bytes = 0;
  for (Index array = 0; array < array_count(); ++array) bytes += row_bytes(array);
  return bytes;
}

Bytes Recipe::input_bytes() const {
  Bytes bytes = 0;
  for (const PlainColumn& input : inputs_) bytes += input.row_bytes;
  return bytes;
}

Bytes Recipe::widest_input() const {
  Bytes widest = 0;
  for (const PlainColumn& input : inputs_) widest = std::max(widest, input.row_bytes);
  return widest;
}

bool Recipe::is_reproducible() const {
  return std::ranges::all_of(steps_,
                             [](const Step& step) { return step.program->is_reproducible(); });
}

Bytes Recipe::device_bytes(Index rows) const {
  Arena<Space::device> sizing;
  const Evaluator::Buffers buffers(sizing, *this, rows);
  return sizing.peak();
}

Index Recipe::rows_within(Bytes device_room, Index most_rows) const {
  return largest_that(1, most_rows, [&](Index rows) { return device_bytes(rows) <= device_room; });
}

void Recipe::check(Index step, Least fault, const TableSource& table, Index first_row) const {
  if (fault.empty()) return;
  const Program& program = *steps_[step].program;
  const auto item = static_cast<Index>(fault.number() >> 8);
  Index row = 0;
  table.number_rows(first_row + item / element_count(program.row_shape), {&row, 1});
  fail("{} fails in row {} of the input (counted from 0): {}.", program.origin, row,
       explain(static_cast<Fault>(fault.number() & 255)));
}

void Recipe::evaluate(const TableSource& table, Range rows, HostBytes to,
                      ReadContext& context) const {
  std::vector<std::vector<std::byte>> arrays(array_count());
  for_each_stretch(rows, row_bytes(), [&](Range stretch) {
    std::vector<std::byte*> addresses;
    for (Index array = 0; array < array_count(); ++array) {
      arrays[array].resize(stretch.size() * row_bytes(array));
      addresses.push_back(arrays[array].data());
      if (array < std::ssize(inputs_)) inputs_[array].read(table, stretch, arrays[array], context);
    }
    addresses.push_back(&to[(stretch.begin - rows.begin) * row_bytes(array_count())]);

    for (Index step = 0; step < std::ssize(steps_); ++step) {
      const Program& program = *steps_[step].program;
      const std::vector<Load> loads =
          program.loads([&](Index operand) { return addresses[steps_[step].operands[operand]]; },
                        program.texts.data());
      Least fault{};
      const Evaluation evaluation = program.evaluation(program.instructions.data(), loads.data(),
                                                       guarded_ ? addresses[0] : nullptr,
                                                       addresses[inputs_.size() + step], &fault);
      const auto [loop, items] = program.loop(evaluation, stretch.size());
      cpu::run_here(loop, items);
      check(step, fault, table, stretch.begin);
    }
  });
}

Evaluator::Buffers::Buffers(Arena<Space::device>& memory, const Recipe& recipe, Index rows)
    : faults(memory.take<Least>(std::ssize(recipe.steps_))) {
  for (const Recipe::Step& step : recipe.steps_) {
    code.push_back({memory.take<Instruction>(std::ssize(step.program->instructions)),
                    memory.take<Load>(std::ssize(step.program->inputs)),
                    memory.take(std::ssize(step.program->texts))});
  }
  for (Index array = 0; array < recipe.array_count(); ++array) {
    arrays.push_back(memory.take(checked_multiply(rows, recipe.row_bytes(array))));
  }
}

Evaluator::Evaluator(const Recipe& recipe, Index rows, DeviceBytes memory,
                     const RowKernels& kernels, const SourceContext& context)
    : recipe_(recipe),
      rows_(rows),
      memory_(memory),
      buffers_(memory_, recipe, rows),
      kernels_(kernels),
      context_(context),
      stream_(context.job.device.make_stream()) {
  for (std::size_t index = 0; index < recipe.steps_.size(); ++index) {
    const Recipe::Step& step = recipe.steps_[index];
    const Buffers::Code& code = buffers_.code[index];
    const std::vector<Load> loads = step.program->loads(
        [&](Index operand) { return buffers_.arrays[step.operands[operand]].data(); },
        code.texts.data());
    context.staging.upload(code.instructions.bytes(),
                           HostSpan<const Instruction>(step.program->instructions).bytes());
    context.staging.upload(code.loads.bytes(), HostSpan<const Load>(loads).bytes());
    context.staging.upload(code.texts, step.program->texts);
  }
  stream_->zero(buffers_.faults.bytes());
}

void Evaluator::evaluate(const TableSource& table, Range rows, DeviceBytes to) {
  const Bytes row_bytes = recipe_.steps_.back().program->row_bytes();
  if (recipe_.is_on_host()) {
    return upload_rows(context_.staging, rows, row_bytes, to, [&](Range part, HostBytes piece) {
      recipe_.evaluate(table, part, piece, context_.reads);
    });
  }
  for (Index index = 0; index < ceil_div(rows.size(), rows_); ++index) {
    const Range slice = chunk_of(rows.size(), rows_, index);
    evaluate_slice(table, shifted(slice, rows.begin), to.from(slice.begin * row_bytes));
  }
}

void Evaluator::evaluate_slice(const TableSource& table, Range rows, DeviceBytes to) {
  const std::vector<DeviceBytes>& arrays = buffers_.arrays;
  const Index inputs = std::ssize(recipe_.inputs_);
  for (Index index = 0; index < inputs; ++index) {
    const PlainColumn& input = recipe_.inputs_[index];
    const DeviceBytes array = arrays[index].first(rows.size() * input.row_bytes);
    if (input.column && !input.derivation) {
      table.load(*input.column, rows, array, context_);
      continue;
    }
    upload_rows(context_.staging, rows, input.row_bytes, array, [&](Range part, HostBytes piece) {
      input.read(table, part, piece, context_.reads);
    });
  }
  const Index steps = std::ssize(recipe_.steps_);
  for (Index step = 0; step < steps; ++step) {
    const Evaluation evaluation = recipe_.steps_[step].program->evaluation(
        buffers_.code[step].instructions.data(), buffers_.code[step].loads.data(),
        recipe_.guarded_ ? arrays[0].data() : nullptr,
        (step + 1 == steps ? to : arrays[inputs + step]).data(), buffers_.faults.data() + step);
    const auto [loop, items] = recipe_.steps_[step].program->loop(evaluation, rows.size());
    kernels_.run(*stream_, loop, items, nullptr);
  }
  stream_->synchronize();
  std::vector<Least> faults(steps);
  context_.staging.download(HostSpan<Least>(faults).bytes(), buffers_.faults.bytes());
  for (Index step = 0; step < steps; ++step) recipe_.check(step, faults[step], table, rows.begin);
}

}  // namespace ladle::sort
