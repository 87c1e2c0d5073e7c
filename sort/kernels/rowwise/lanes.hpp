// The stack machine for the commonest programs: those that work on floats alone, and cannot fail.
// It takes several rows through each instruction, so that they share its decoding, and wait for
// memory together.
#pragma once

#include <algorithm>
#include <array>

#include "framework/core/span.hpp"
#include "sort/kernels/rowwise/machine.hpp"

namespace ladle::sort {

// Whether that instruction is the power in `x ** 2`.
inline bool is_square(HostSpan<const Instruction> code, Index at) {
  return code[at].op == Op::power && !code[at].swapped && code[at - 1].op == Op::constant &&
         code[at - 1].constant.number() == 2 && code[at - 2].op <= Op::hilbert;
}

class LaneEvaluation {
 public:
  // The rows of one item lie a warp apart, so that a warp's loads are dense.
  static constexpr int lanes = 4;
  static constexpr int lane_distance = 32;

  // Whether it can run these instructions, if they give one float or truth value for each row.
  static bool runs(HostSpan<const Instruction> code) {
    for (Index at = 0; at < code.size(); ++at) {
      const Op op = code[at].op;
      constexpr std::array known{
          Op::constant, Op::load_number, Op::negate,          Op::abs,           Op::sqrt,
          Op::floor,    Op::add,         Op::subtract,        Op::multiply,      Op::divide,
          Op::min,      Op::max,         Op::compare_numbers, Op::skip_if_false, Op::skip_if_true};
      if (std::count(known.begin(), known.end(), op) == 0 && !is_square(code, at)) return false;
    }
    return true;
  }

  LaneEvaluation(const Evaluation& program, Index rows) : program_(program), rows_(rows) {}

  Index items() const { return round_up(rows_, Index{lanes} * lane_distance) / lanes; }

  LADLE_HOST_DEVICE bool operator()(Index item) const {
    const Index first = item / lane_distance * lane_distance * lanes + item % lane_distance;
    const Values values = run(first);
    for (int lane = 0; lane < lanes; ++lane) {
      const Index row = first + Index{lane} * lane_distance;
      if (row >= rows_) break;
      const double value = program_.guard != nullptr && program_.guard[row] < 0 ? 0 : values[lane];
      if (program_.result == Evaluation::Result::truth) {
        program_.results[row] = static_cast<std::byte>(value != 0);
      } else {
        reinterpret_cast<double*>(program_.results)[row] = value;
      }
    }
    return false;
  }

 private:
  using Values = std::array<double, lanes>;  // a truth value is 0 or not

  // A lane that `and` or `or` has decided computes on with the others, and gets its value back.
  struct Skips {
    Values value;
    std::array<int, lanes> last{-1, -1, -1, -1};  // instruction that it skips
    int furthest = -1;                            // of any lane's

    LADLE_HOST_DEVICE void begin(const Instruction& step, int at, const Values& tested) {
      for (int lane = 0; lane < lanes; ++lane) {
        if (last[lane] >= at || (tested[lane] != 0) != (step.op == Op::skip_if_true)) continue;
        value[lane] = tested[lane];
        last[lane] = at + step.count;
      }
      furthest = std::max(furthest, at + step.count);
    }
    LADLE_HOST_DEVICE void end(int at, Values& top) const {
      for (int lane = 0; lane < lanes; ++lane) {
        if (last[lane] == at) top[lane] = value[lane];
      }
    }
  };

  template <class Make>
  LADLE_HOST_DEVICE static Values each(Make make) {
    return {double(make(0)), double(make(1)), double(make(2)), double(make(3))};
  }

  LADLE_HOST_DEVICE static constexpr bool is_binary(Op op) {
    return op >= Op::add && op <= Op::compare_numbers;
  }

  LADLE_HOST_DEVICE Values run(Index first) const {
    Values stack[stack_values];
    Values* below = stack;
    Values top{};
    Skips skips{};
    bool holds_value = false;
    const auto count = static_cast<int>(program_.instruction_count);
    for (int at = 0; at < count; ++at) {
      const Instruction* const step = program_.instructions + at;
      if (step->op > Op::hilbert) {
        skips.begin(*step, at, top);
      } else if (step->op > Op::load_text && step->op <= Op::floor) {
        top = unary(step->op, top);
      } else if (is_binary(step->op)) {
        top = binary(*step, *--below, top);
      } else if (holds_value && is_binary(step[1].op)) {  // it need not meet the stack, in memory
        top = binary(program_.instructions[++at], top, operand(*step, first));
      } else {
        if (holds_value) *below++ = top;
        top = operand(*step, first);
      }
      holds_value = step->op <= Op::hilbert;
      if (at <= skips.furthest) skips.end(at, top);
    }
    return top;
  }

  LADLE_HOST_DEVICE Values operand(const Instruction& step, Index first) const {
    if (step.op == Op::constant) return each([&](int) { return step.constant.number(); });
    const Load from = program_.loads[step.count];
    const auto at = [&](int lane) {
      return from.at(std::min(first + Index{lane} * lane_distance, rows_ - 1), 0);
    };
    const auto places = reinterpret_cast<std::uintptr_t>(from.first) | Word(from.row_stride);
    if (from.size == 8 && places % 8 == 0) {
      return each([&](int lane) { return *reinterpret_cast<const double*>(at(lane)); });
    }
    if (from.size == 4 && places % 4 == 0) {
      return each([&](int lane) { return *reinterpret_cast<const float*>(at(lane)); });
    }
    return each([&](int lane) { return from.number(at(lane)); });
  }

  LADLE_HOST_DEVICE static Values unary(Op op, const Values& x) {
    if (op == Op::negate) return each([&](int lane) { return -x[lane]; });
    if (op == Op::abs) return each([&](int lane) { return std::fabs(x[lane]); });
    if (op == Op::sqrt) return each([&](int lane) { return std::sqrt(x[lane]); });
    return each([&](int lane) { return std::floor(x[lane]); });
  }

  LADLE_HOST_DEVICE static Values binary(const Instruction& step, const Values& earlier,
                                         const Values& later) {
    const Values a = each([&](int lane) { return step.swapped ? later[lane] : earlier[lane]; });
    const Values b = each([&](int lane) { return step.swapped ? earlier[lane] : later[lane]; });
    const auto as = [&](Op op) {
      return each([&](int lane) { return simple_arithmetic(op, a[lane], b[lane]); });
    };
    switch (step.op) {  // outside the lanes' loop
      case Op::add:
        return as(Op::add);
      case Op::subtract:
        return as(Op::subtract);
      case Op::multiply:
        return as(Op::multiply);
      case Op::divide:
        return as(Op::divide);
      case Op::min:
        return as(Op::min);
      case Op::max:
        return as(Op::max);
      case Op::power:
        return each([&](int lane) { return a[lane] * a[lane]; });
      default:
        return each([&](int lane) { return (order_of(a[lane], b[lane]) & step.orders) != 0; });
    }
  }

  Evaluation program_;
  Index rows_;
};

}  // namespace ladle::sort
