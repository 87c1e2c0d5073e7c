#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sort/expression/syntax.hpp"
#include "sort/kernels/row_kernels.hpp"
#include "sort/layers/plain.hpp"

namespace ladle::sort {

// An expression, with its names resolved and its types checked.
struct Program {
  // A Load that has no address yet.
  struct Input {
    std::optional<Index> operand;  // or else it is of `texts`
    Bytes offset = 0;
    Load load;
  };

  std::vector<Instruction> instructions;
  std::vector<PlainColumn> operands;
  std::vector<Input> inputs;
  std::vector<std::byte> texts;  // its literals, end to end
  std::string origin;            // for messages

  ElementType type;  // of the result: float64, int64 or a boolean
  Shape row_shape;

  Bytes row_bytes() const { return checked_multiply(element_count(row_shape), type.size); }

  // For operands and texts that lie at those addresses.
  std::vector<Load> loads(const std::function<const std::byte*(Index operand)>& first_row,
                          const std::byte* first_text) const;
  Evaluation evaluation(const Instruction* its_instructions, const Load* its_loads,
                        const std::byte* guard, std::byte* results, Least* first_fault) const;
  // The fastest loop that does such an evaluation for `rows`, and its number of items.
  std::pair<RowLoop, Index> loop(const Evaluation& evaluation, Index rows) const;

  // Whether every device gives the same bits. Their exp, log and pow may differ in the last.
  bool is_reproducible() const;
};

// These fail, with the place and the cause, where the expression makes no sense for the schema,
// which must outlive the program. A condition gives one truth value for each row.
Program compile(const Expression& expression, const Schema& schema);
Program compile_condition(const Expression& expression, const Schema& schema);

// What went wrong, and what to do.
const char* explain(Fault fault);

}  // namespace ladle::sort
