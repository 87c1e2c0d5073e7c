#pragma once

// The stack machine that runs a compiled expression, one item at a time, on both back ends. All
// items follow one program, so a GPU's threads part only at `and`, `or` and `if`.

#include <cstring>

#include "sort/kernels/rowwise/atomics.hpp"
#include "sort/kernels/rowwise/curves.hpp"
#include "sort/kernels/rowwise/load.hpp"

namespace ladle::sort {

// The compiler evaluates the deeper operand first, so n values serve 2^n terms.
inline constexpr int stack_values = 24;

enum class Op : std::uint8_t {
  // These add a value.
  constant,
  load_integer,
  load_number,
  load_text,
  // These change the top one.
  to_number,
  truncate,
  require_present,
  is_missing,
  negate_integer,
  abs_integer,
  negate,
  abs,
  sqrt,
  exp,
  log,
  log10,
  floor,
  // These make one of two integers, which is missing if either is.
  add_integers,
  subtract_integers,
  multiply_integers,
  divide_integers,
  remainder_integers,
  power_integers,
  shift_left,
  shift_right,
  bit_and,
  bit_or,
  bit_xor,
  min_integers,
  max_integers,
  // These make one of two numbers.
  add,
  subtract,
  multiply,
  divide,
  divide_down,
  remainder,
  power,
  min,
  max,
  // These make a truth value of two.
  compare_integers,
  compare_numbers,
  compare_mixed,  // an integer with a number
  compare_texts,
  // These make one of two or three.
  morton,
  hilbert,
  // These may skip instructions.
  skip,
  skip_unless,    // it takes the top value
  skip_if_false,  // these take it unless they skip
  skip_if_true,
};

// An integer or a truth value; a double; or the address and length of some text.
struct Cargo {
  Word low;
  Word high;

  LADLE_HOST_DEVICE static constexpr Cargo of(Integer x) {
    return {static_cast<Word>(x), static_cast<Word>(x >> 64)};
  }
  LADLE_HOST_DEVICE static Cargo of(double x) {
    Word bits;
    std::memcpy(&bits, &x, sizeof bits);
    return {bits, 0};
  }

  LADLE_HOST_DEVICE constexpr Integer integer() const {
    return Integer{static_cast<std::int64_t>(high)} << 64 | low;
  }
  LADLE_HOST_DEVICE double number() const {
    double x;
    std::memcpy(&x, &low, sizeof x);
    return x;
  }
};

struct Instruction {
  Op op = Op::constant;
  bool swapped = false;     // its right operand was evaluated first
  bool on_numbers = false;  // what it tests is a double
  std::uint8_t orders = 0;  // for which a comparison holds
  std::int32_t count = 0;   // of instructions to skip, a curve's axes, or the load's number
  Cargo constant{};         // also a curve's bits
};

LADLE_HOST_DEVICE inline double simple_arithmetic(Op op, double a, double b) {
  switch (op) {
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::divide:
      return a / b;
    case Op::min:
      return b < a || std::isnan(b) ? b : a;
    default:
      return b > a || std::isnan(b) ? b : a;
  }
}

class Machine {
 public:
  LADLE_HOST_DEVICE Machine(const Load* loads, Index row, Index element)
      : loads_(loads), row_(row), element_(element) {}

  LADLE_HOST_DEVICE Fault fault() const { return fault_; }

  // The top of the stack stays in registers.
  LADLE_HOST_DEVICE Cargo run(const Instruction* next, const Instruction* end) {
    Cargo stack[stack_values];
    Cargo* below = stack;
    Cargo top{};
    for (; next < end && fault_ == Fault::none; ++next) {
      const Instruction& step = *next;
      if (step.op <= Op::load_text) {
        *below++ = top;
        top = step.op == Op::constant ? step.constant : load(step.op, loads_[step.count]);
      } else if (step.op <= Op::floor) {
        top = unary(step, top);
      } else if (step.op <= Op::compare_texts) {
        const Cargo other = *--below;
        top = binary(step, step.swapped ? top : other, step.swapped ? other : top);
      } else if (step.op <= Op::hilbert) {
        below -= step.count - 1;
        top = place_on_curve(step, below[0], step.count == 2 ? top : below[1], top);
      } else {
        const bool holds = step.on_numbers ? top.number() != 0 : (top.low | top.high) != 0;
        const bool skips = step.op == Op::skip || holds == (step.op == Op::skip_if_true);
        if (step.op == Op::skip_unless || !skips) top = *--below;
        if (skips) next += step.count;
      }
    }
    return top;
  }

 private:
  static constexpr Word missing_text = ~Word{0};

  LADLE_HOST_DEVICE Cargo checked(const Outcome& outcome) {
    fault_ = outcome.fault;
    return Cargo::of(outcome.value);
  }

  LADLE_HOST_DEVICE Cargo load(Op op, const Load& from) const {
    const std::byte* const at = from.at(row_, element_);
    if (op == Op::load_number) return Cargo::of(from.number(at));
    if (op == Op::load_integer) return Cargo::of(from.integer(at));
    return {reinterpret_cast<Word>(at),
            from.is_flagged(at) ? missing_text : static_cast<Word>(from.size)};
  }

  LADLE_HOST_DEVICE Cargo unary(const Instruction& step, Cargo x) {
    const bool is_missing = x.integer() == missing_integer;
    switch (step.op) {
      case Op::to_number:
        return Cargo::of(exact::to_double(x.integer()));
      case Op::truncate:
        return checked(exact::truncate(x.number()));
      case Op::require_present:
        return is_missing ? checked({0, Fault::not_finite}) : x;
      case Op::is_missing:
        return {step.on_numbers ? std::isnan(x.number()) : is_missing, 0};
      case Op::negate_integer:
        return is_missing ? x : Cargo::of(-x.integer());
      case Op::abs_integer:
        return is_missing ? x : Cargo::of(exact::magnitude(x.integer()));
      case Op::negate:
        return Cargo::of(-x.number());
      case Op::abs:
        return Cargo::of(std::fabs(x.number()));
      case Op::sqrt:
        return Cargo::of(std::sqrt(x.number()));
      case Op::exp:
        return Cargo::of(std::exp(x.number()));
      case Op::log:
        return Cargo::of(std::log(x.number()));
      case Op::log10:
        return Cargo::of(std::log10(x.number()));
      default:
        return Cargo::of(std::floor(x.number()));
    }
  }

  LADLE_HOST_DEVICE Cargo binary(const Instruction& step, Cargo a, Cargo b) {
    if (step.op >= Op::compare_integers) return {(compare(step.op, a, b) & step.orders) != 0, 0};
    if (step.op >= Op::add) return Cargo::of(of_numbers(step.op, a.number(), b.number()));
    if (a.integer() == missing_integer) return a;
    if (b.integer() == missing_integer) return b;
    const Outcome outcome = of_integers(step.op, a.integer(), b.integer());
    return checked(outcome.value == missing_integer ? Outcome{0, Fault::overflow} : outcome);
  }

  LADLE_HOST_DEVICE static Outcome of_integers(Op op, Integer a, Integer b) {
    switch (op) {
      case Op::add_integers:
        return exact::add(a, b);
      case Op::subtract_integers:
        return exact::add(a, -b);
      case Op::multiply_integers:
        return exact::multiply(a, b);
      case Op::divide_integers:
      case Op::remainder_integers:
        return exact::divide(a, b, op == Op::remainder_integers);
      case Op::power_integers:
        return exact::power(a, b);
      case Op::shift_left:
      case Op::shift_right:
        return exact::shift(a, b, op == Op::shift_left);
      case Op::bit_and:
        return {a & b};
      case Op::bit_or:
        return {a | b};
      case Op::bit_xor:
        return {a ^ b};
      case Op::min_integers:
        return {b < a ? b : a};
      default:
        return {b > a ? b : a};
    }
  }

  LADLE_HOST_DEVICE static double of_numbers(Op op, double a, double b) {
    if (op == Op::power) return b == 2 ? a * a : power(a, b);
    if (op != Op::divide_down && op != Op::remainder) return simple_arithmetic(op, a, b);
    return divide_down(a, b, op == Op::remainder);
  }

  // A GPU's pow may miss a result that a double holds exactly, and `int` would then be off by one.
  // So whole powers are multiplied out, for as long as nothing is rounded.
  LADLE_HOST_DEVICE static double power(double a, double b) {
    const double base = b < 0 ? 1 / a : a;
    bool is_exact =
        std::fabs(b) < 1024 && b == std::floor(b) && (b >= 0 || std::fma(base, a, -1.0) == 0);
    const int count = is_exact ? static_cast<int>(std::fabs(b)) : 0;
    double result = 1;
    const auto multiply = [&](double by) {
      const double product = result * by;
      // Near underflow, what was rounded off would vanish too.
      is_exact = is_exact && std::fabs(product) > 0x1p-900 && std::fma(result, by, -product) == 0;
      result = product;
    };
    for (int bit = 512; bit > 0 && is_exact; bit /= 2) {
      if (2 * bit <= count) multiply(result);
      if ((count & bit) != 0) multiply(base);
    }
    return is_exact ? result : std::pow(a, b);
  }

  LADLE_HOST_DEVICE static Order compare(Op op, Cargo a, Cargo b) {
    if (op == Op::compare_numbers) return order_of(a.number(), b.number());
    if (op == Op::compare_mixed) return order_of(a.integer(), b.number());
    if (op == Op::compare_texts) return same_text(a, b) ? equal : unordered;
    if (a.integer() == missing_integer || b.integer() == missing_integer) return unordered;
    return order_of(a.integer(), b.integer());
  }

  // The shorter is padded with NULs.
  LADLE_HOST_DEVICE static bool same_text(Cargo a, Cargo b) {
    if (a.high == missing_text || b.high == missing_text) return false;
    const auto letter = [](Cargo text, Word i) {
      return i < text.high ? reinterpret_cast<const char*>(text.low)[i] : '\0';
    };
    for (Word i = 0; i < a.high || i < b.high; ++i) {
      if (letter(a, i) != letter(b, i)) return false;
    }
    return true;
  }

  LADLE_HOST_DEVICE Cargo place_on_curve(const Instruction& step, Cargo i, Cargo j, Cargo k) {
    const auto bits = static_cast<int>(step.constant.low);
    if ((i.high | j.high | k.high | (i.low | j.low | k.low) >> bits) != 0) {
      return checked({0, Fault::outside_curve});
    }
    const Cell cell{i.low, j.low, k.low, step.count};
    return {step.op == Op::morton ? morton_place(cell) : hilbert_place(cell, bits), 0};
  }

  const Load* loads_;
  Index row_;
  Index element_;
  Fault fault_ = Fault::none;
};

// A program, with all that it reads in the memory of the device that runs it.
struct Evaluation {
  enum class Result : std::uint8_t {
    truth,  // a byte
    number,
    integer,
    integer_or_missing,  // the least int64 stands for that
  };

  const Instruction* instructions = nullptr;
  Index instruction_count = 0;
  const Load* loads = nullptr;
  const Index* guard = nullptr;  // a row in which it is negative is skipped, and gives 0
  Index width = 1;               // of the result's rows
  Result result = Result::number;
  std::byte* results = nullptr;
  Least* first_fault = nullptr;  // as 256 * item + fault

  LADLE_HOST_DEVICE bool operator()(Index item) const {
    const Index row = width == 1 ? item : item / width;
    const Word bits = guard != nullptr && guard[row] < 0 ? 0 : bits_of(item, row);
    if (result == Result::truth) {
      results[item] = static_cast<std::byte>(bits);
    } else {
      reinterpret_cast<Word*>(results)[item] = bits;
    }
    return false;
  }

 private:
  LADLE_HOST_DEVICE Word bits_of(Index item, Index row) const {
    constexpr Word least = Word{1} << 63;
    Machine machine(loads, row, item - row * width);
    const Cargo value = machine.run(instructions, instructions + instruction_count);
    Fault fault = machine.fault();
    if (fault == Fault::none && result >= Result::integer) {
      if (value.integer() == missing_integer) return least;
      const bool is_taken = result == Result::integer_or_missing && value.low == least;
      if (!exact::is_small(value.integer()) || is_taken) fault = Fault::too_wide;
    }
    if (fault != Fault::none) first_fault->offer(static_cast<Word>(item) << 8 | Word(fault));
    return value.low;
  }
};

}  // namespace ladle::sort
