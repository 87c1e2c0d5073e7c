#pragma once

#include <functional>

#include "sort/expression/program.hpp"
#include "sort/kernels/row_kernels.hpp"

namespace ladle::sort {

// A program, and those of the computed columns that it needs, in an order in which they can run.
class Recipe {
 public:
  // `computed` are the programs of the columns from `first_computed` on. They all must outlive it.
  // Rows in which the int64 column `guard` is negative are skipped, and give 0.
  Recipe(const Program& last, const std::vector<Program>& computed, int first_computed,
         std::optional<int> guard = std::nullopt);

  // What it reads from the table.
  const std::vector<PlainColumn>& inputs() const { return inputs_; }
  Bytes input_bytes() const;  // of a row
  Bytes widest_input() const;

  // The device memory in which an Evaluator takes that many rows at a time, and the reverse.
  Bytes device_bytes(Index rows) const;
  Index rows_within(Bytes device_room, Index most_rows) const;

  bool is_reproducible() const;
  // From now on an Evaluator has the host's threads run it, and holds no inputs.
  void keep_on_host() { is_on_host_ = true; }
  bool is_on_host() const { return is_on_host_; }

  // On this thread, by the code that the device runs.
  void evaluate(const TableSource& table, Range rows, HostBytes to, ReadContext& context) const;

 private:
  friend class Evaluator;

  // The arrays are the inputs, and then the results of all steps but the last.
  struct Step {
    const Program* program;
    std::vector<Index> operands;  // among the arrays
  };

  Index array_count() const { return std::ssize(inputs_) + std::ssize(steps_) - 1; }
  Bytes row_bytes(Index array) const;
  Bytes row_bytes() const;
  void check(Index step, Least fault, const TableSource& table, Index first_row) const;

  std::vector<PlainColumn> inputs_;
  std::vector<Step> steps_;
  bool guarded_;  // by the first input
  bool is_on_host_ = false;
};

// Runs a recipe on the device, for one thread.
class Evaluator {
 public:
  // It takes up to `rows` at a time, in `memory`.
  Evaluator(const Recipe& recipe, Index rows, DeviceBytes memory, const RowKernels& kernels,
            const SourceContext& context);

  // Returns when `to` is filled.
  void evaluate(const TableSource& table, Range rows, DeviceBytes to);

  // One of the recipe's inputs, for the rows that were last taken.
  ConstDeviceBytes input(Index index) const { return buffers_.arrays[index]; }

 private:
  friend class Recipe;

  struct Buffers {
    struct Code {
      DeviceSpan<Instruction> instructions;
      DeviceSpan<Load> loads;
      DeviceBytes texts;
    };

    Buffers(Arena<Space::device>& memory, const Recipe& recipe, Index rows);

    DeviceSpan<Least> faults;  // of each step
    std::vector<Code> code;
    std::vector<DeviceBytes> arrays;
  };

  void evaluate_slice(const TableSource& table, Range rows, DeviceBytes to);

  const Recipe& recipe_;
  Index rows_;
  Arena<Space::device> memory_;
  Buffers buffers_;
  const RowKernels& kernels_;
  SourceContext context_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace ladle::sort
