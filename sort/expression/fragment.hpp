#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/core/element_type.hpp"
#include "sort/kernels/rowwise/machine.hpp"

namespace ladle::sort {

struct Variable;

// The instructions that leave one value on the stack, and what is known of that value.
struct Fragment {
  enum class Kind { truth, integer, number, text, list };  // the first three widen in this order

  Kind kind = Kind::integer;
  std::vector<Instruction> code;
  int depth = 1;  // of the stack that it needs
  Shape row_shape;
  bool may_be_missing = false;      // of truth values and integers
  bool is_logical = false;          // it comes of `and` or `or`, whatever its kind
  std::optional<ElementType> time;  // its type, if it is a date or a duration, or a sum of them

  const Variable* variable = nullptr;  // that it is the whole of
  std::optional<std::string> text;     // that was typed in quotes
  std::vector<Fragment> items;         // of a list

  static Fragment constant(Kind kind, Cargo value) { return {kind, {{.constant = value}}}; }

  bool is_constant() const { return code.size() == 1 && code[0].op == Op::constant; }
  bool is_whole() const { return kind <= Kind::integer; }
  std::optional<Integer> known_integer() const {
    if (!is_constant() || !is_whole()) return std::nullopt;
    return code[0].constant.integer();
  }
};

}  // namespace ladle::sort
