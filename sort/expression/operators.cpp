#include "sort/expression/operators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "framework/core/suggestion.hpp"
#include "framework/core/text.hpp"
#include "sort/layers/dates.hpp"
#include "sort/table/schema.hpp"

namespace ladle::sort {
namespace {

using Kind = Fragment::Kind;

constexpr Index most_instructions = 1 << 16;

Fragment integer(Integer value) { return Fragment::constant(Kind::integer, Cargo::of(value)); }

std::string doubts_about(const Fragment& x) {
  return x.variable != nullptr ? x.variable->doubts : "";
}

void require_number(const Fragment& x) {
  if (x.kind == Kind::list) throw Mistake("a list may only follow `in`.");
  if (x.kind == Kind::text)
    throw Mistake("text can only be compared, by `==`, `!=` and `in`." + doubts_about(x));
}

void require_integer(const Fragment& x, const std::string& word) {
  require_number(x);
  if (x.is_whole()) return;
  throw Mistake(fmt::format(
      "`{}` needs integers, but gets a float. `int` makes one; comparisons need parentheses "
      "beside `&` and `|`.",
      word));
}

bool is_date(const Fragment& x) { return x.time && are_dates(meaning_of(*x.time)); }

// "[ns]" of "datetime64[ns]"
std::string unit_of(const ElementType& time) {
  const std::string& name = meaning_of(time).time;
  return name.substr(name.find('['));
}

ElementType duration_like(const ElementType& time) {
  ElementType duration = element_type_of<std::int64_t>();
  read_as_time(duration, "timedelta64" + unit_of(time));
  return duration;
}

std::string epoch_in(const Fragment& x) {
  return x.variable != nullptr ? epoch_of(meaning_of(x.variable->type)) : "";
}

// Counts of different units would compare and add without any sign that they mean nothing.
std::optional<ElementType> shared_time(const Fragment& a, const Fragment& b) {
  if (a.time && b.time && unit_of(*a.time) != unit_of(*b.time)) {
    throw Mistake(fmt::format(
        "one side counts time in {} and the other in {}. Multiply one to match the other's unit.",
        unit_of(*a.time), unit_of(*b.time)));
  }
  const std::string ours = epoch_in(a), theirs = epoch_in(b);
  if (!ours.empty() && !theirs.empty() && ours != theirs) {
    throw Mistake(fmt::format(
        "one side counts {} and the other {}. Convert one to the other's count, in parentheses.",
        ours, theirs));
  }
  return !a.time || (is_date(b) && !is_date(a)) ? b.time : a.time;
}

// Text beside a date is a date.
void read_as_date(Fragment& x, const Fragment& beside) {
  if (!x.text || !beside.time || !is_date(beside)) return;
  const Meaning& dates = meaning_of(*beside.time);
  const std::optional<Integer> count = count_of_date(*x.text, dates);
  if (!count) {
    throw Mistake(
        fmt::format("{} is no date of this column. {}", excerpt(*x.text), advice_on_date(dates)));
  }
  x = integer(*count);
  x.time = beside.time;
}

void read_dates(Fragment& a, Fragment& b) {
  read_as_date(a, b);
  read_as_date(b, a);
}

// Appends the code of `part`, which runs above `held` other values. A row of one value goes with
// any.
void append(Fragment& whole, const Fragment& part, int held) {
  const bool is_wide = element_count(whole.row_shape) != 1;
  if (is_wide && element_count(part.row_shape) != 1 && whole.row_shape != part.row_shape) {
    throw Mistake(
        fmt::format("rows of shape {} and {} do not go together. `name[i]` picks a value.",
                    format_shape(whole.row_shape), format_shape(part.row_shape)));
  }
  if (!is_wide && !part.row_shape.empty()) whole.row_shape = part.row_shape;
  whole.depth = std::max(whole.depth, held + part.depth);
  whole.may_be_missing |= part.may_be_missing;
  require_room(std::ssize(whole.code) + std::ssize(part.code), whole.depth);
  whole.code.insert(whole.code.end(), part.code.begin(), part.code.end());
}

// Ends `x` with an instruction. What is constant is worked out now, unless that fails: a condition
// may yet guard it.
Fragment then(Fragment x, const Instruction& last, Kind kind) {
  const bool is_known =
      x.row_shape.empty() && std::all_of(x.code.begin(), x.code.end(), [](const Instruction& step) {
        return step.op == Op::constant;
      });
  x.code.push_back(last);
  if (is_known) {
    Machine machine(nullptr, 0, 0);
    const Cargo value = machine.run(x.code.data(), x.code.data() + x.code.size());
    if (machine.fault() == Fault::none) return Fragment::constant(kind, value);
  }
  return {kind, std::move(x.code), x.depth, std::move(x.row_shape),
          x.may_be_missing && kind != Kind::number};
}

Fragment present(Fragment x) {
  x.may_be_missing = false;
  return x;
}

Fragment widened(Fragment x, Kind kind) {
  require_number(x);
  if (kind == Kind::number && x.is_whole()) return then(std::move(x), {Op::to_number}, kind);
  x.kind = kind;
  x.variable = nullptr;
  return x;
}

// The deeper operand goes first, as Sethi and Ullman's does.
Fragment combine(Fragment a, Fragment b, Instruction last, Kind kind) {
  last.swapped = b.depth > a.depth;
  if (last.swapped) std::swap(a, b);
  append(a, b, 1);
  return then(std::move(a), last, kind);
}

Fragment compare(Fragment a, Fragment b, int orders) {
  read_dates(a, b);
  shared_time(a, b);
  Op op = Op::compare_texts;
  if (a.kind != Kind::text || b.kind != Kind::text || (orders & less) != (orders & greater) >> 2) {
    if ((a.kind == Kind::text) != (b.kind == Kind::text)) {
      throw Mistake("text can only be compared with text, or in quotes with dates." +
                    doubts_about(a) + doubts_about(b));
    }
    require_number(a);
    require_number(b);
    if (!a.is_whole() && b.is_whole()) {
      std::swap(a, b);
      orders = (orders & (equal | unordered)) | (orders & less) << 2 | (orders & greater) >> 2;
    }
    const std::optional<Integer> known = b.is_whole() ? std::nullopt : a.known_integer();
    if (known && exact::magnitude(*known) >> 53 == 0) a = widened(std::move(a), Kind::number);
    op = b.is_whole()   ? Op::compare_integers
         : a.is_whole() ? Op::compare_mixed
                        : Op::compare_numbers;
  }
  const Instruction last{.op = op, .orders = static_cast<std::uint8_t>(orders)};
  return present(combine(std::move(a), std::move(b), last, Kind::truth));
}

Instruction skipping(Op op, const Fragment& tested, Index count) {
  return {.op = op, .on_numbers = !tested.is_whole(), .count = static_cast<std::int32_t>(count)};
}

// As in Python, it gives one of its operands.
Fragment logical(Op skip, Fragment a, Fragment b) {
  if (a.kind == Kind::truth) a = truth_of(std::move(a));
  const Kind kind = std::max(a.kind, b.kind);
  a = widened(std::move(a), kind);
  b = widened(b.kind == Kind::truth ? truth_of(std::move(b)) : std::move(b), kind);
  a.code.push_back(skipping(skip, a, std::ssize(b.code)));
  append(a, b, 0);
  a.is_logical = true;
  a.time.reset();
  return a;
}

Fragment is_in(const Fragment& x, Fragment list) {
  if (list.kind != Kind::list) throw Mistake("`in` needs a list, such as [1, 2].");
  if (x.kind == Kind::list) require_number(x);
  Fragment found = Fragment::constant(Kind::truth, {});
  found.row_shape = x.row_shape;
  for (Fragment& item : list.items) {
    found = logical(Op::skip_if_true, std::move(found), compare(x, std::move(item), equal));
  }
  return found;
}

// The instructions for integers and for floats, where an operation has them.
struct Forms {
  std::optional<Op> integers;
  std::optional<Op> numbers;
};

Fragment arithmetic(const std::string& word, Fragment a, Fragment b) {
  static const std::map<std::string_view, Forms> all{{"+", {Op::add_integers, Op::add}},
                                                     {"-", {Op::subtract_integers, Op::subtract}},
                                                     {"*", {Op::multiply_integers, Op::multiply}},
                                                     {"/", {{}, Op::divide}},
                                                     {"//", {Op::divide_integers, Op::divide_down}},
                                                     {"%", {Op::remainder_integers, Op::remainder}},
                                                     {"**", {Op::power_integers, Op::power}},
                                                     {"<<", {Op::shift_left}},
                                                     {">>", {Op::shift_right}},
                                                     {"&", {Op::bit_and}},
                                                     {"|", {Op::bit_or}},
                                                     {"^", {Op::bit_xor}},
                                                     {"min", {Op::min_integers, Op::min}},
                                                     {"max", {Op::max_integers, Op::max}}};
  const Forms& forms = all.at(word);
  read_dates(a, b);
  if (!forms.numbers) {
    require_integer(a, word);
    require_integer(b, word);
  }
  std::optional<ElementType> time = shared_time(a, b);
  if (time && word == "-" && is_date(a) && is_date(b)) time = duration_like(*time);
  if (word != "+" && word != "-" && word != "min" && word != "max") time.reset();
  Fragment result;
  if (!forms.integers || !a.is_whole() || !b.is_whole() ||
      (word == "**" && b.known_integer().value_or(-1) < 0)) {
    result = combine(widened(std::move(a), Kind::number), widened(std::move(b), Kind::number),
                     {forms.numbers.value()}, Kind::number);
  } else {
    const Op op = *forms.integers;
    const Kind kind = op >= Op::bit_and ? std::max(a.kind, b.kind) : Kind::integer;
    result = combine(std::move(a), std::move(b), {op}, kind);
  }
  result.time = std::move(time);
  return result;
}

Fragment place_on_curve(const std::string& name, std::vector<Fragment> cell) {
  const bool is_morton = name == "morton";
  const Index axes = std::ssize(cell) - (is_morton ? 0 : 1);
  Integer bits = most_curve_bits(axes);
  if (!is_morton) {
    const Integer given = cell.front().known_integer().value_or(-1);
    if (given < 0 || given > bits) {
      throw Mistake(
          fmt::format("the bits of `hilbert` must be a constant from 0 to {}.", int(bits)));
    }
    bits = given;
    cell.erase(cell.begin());
  }
  Fragment all;
  for (int axis = 0; axis < axes; ++axis) {
    require_integer(cell[axis], name);
    append(all, cell[axis], axis);
  }
  const Instruction last{.op = is_morton ? Op::morton : Op::hilbert,
                         .count = static_cast<std::int32_t>(axes),
                         .constant = Cargo::of(bits)};
  return present(then(std::move(all), last, Kind::integer));
}

Fragment of_one(const std::string& name, Fragment x) {
  static const std::map<std::string_view, Op> of_floats{{"floor", Op::floor},
                                                        {"sqrt", Op::sqrt},
                                                        {"exp", Op::exp},
                                                        {"log", Op::log},
                                                        {"log10", Op::log10}};
  require_number(x);
  const bool is_whole = x.is_whole();
  if (name == "float") {
    x.time.reset();
    return widened(std::move(x), Kind::number);
  }
  if (name == "isnan") {
    return present(
        then(std::move(x), {.op = Op::is_missing, .on_numbers = !is_whole}, Kind::truth));
  }
  if (name == "int") {
    return present(
        then(std::move(x), {is_whole ? Op::require_present : Op::truncate}, Kind::integer));
  }
  if (is_whole && name == "floor") return widened(std::move(x), Kind::integer);
  if (name == "abs") {
    Fragment size =
        is_whole ? then(x, {Op::abs_integer}, Kind::integer) : then(x, {Op::abs}, x.kind);
    size.time = x.time;
    return size;
  }
  return then(widened(std::move(x), Kind::number), {of_floats.at(name)}, Kind::number);
}

}  // namespace

void require_room(Index instructions, int depth) {
  if (instructions <= most_instructions && depth <= stack_values) return;
  throw Mistake("it is too long or too deep to run. Give a part of it a name in `compute`.");
}

Fragment truth_of(Fragment x) {
  if (x.kind == Kind::truth && !x.may_be_missing) return x;
  require_number(x);
  const int orders = less | greater | (x.kind == Kind::truth ? 0 : unordered);
  return compare(std::move(x), integer(0), orders);
}

Fragment apply_prefix(const std::string& word, Fragment x) {
  require_number(x);
  if (word == "not") return compare(truth_of(std::move(x)), integer(0), equal);
  if (word == "~") {
    if (x.kind == Kind::truth) throw Mistake("`~` inverts an integer's bits. Use `not`.");
    require_integer(x, word);
    return arithmetic("-", integer(-1), std::move(x));
  }
  const Kind kind = std::max(x.kind, Kind::integer);
  if (word == "+") return widened(std::move(x), kind);
  Fragment negative = then(x, {kind == Kind::integer ? Op::negate_integer : Op::negate}, kind);
  if (x.time) negative.time = duration_like(*x.time);
  return negative;
}

Fragment apply_infix(const std::string& word, Fragment a, Fragment b) {
  static const std::map<std::string_view, int> comparisons{
      {"<", less},    {"<=", less | equal},    {"==", equal},
      {">", greater}, {">=", greater | equal}, {"!=", less | greater | unordered}};
  if (comparisons.contains(word)) return compare(std::move(a), std::move(b), comparisons.at(word));
  if (word == "and") return logical(Op::skip_if_false, std::move(a), std::move(b));
  if (word == "or") return logical(Op::skip_if_true, std::move(a), std::move(b));
  if (word == "in") return is_in(a, std::move(b));
  if (word == "not in") return apply_prefix("not", is_in(a, std::move(b)));
  return arithmetic(word, std::move(a), std::move(b));
}

Fragment apply_function(const std::string& name, std::vector<Fragment> arguments) {
  const auto require_count = [&](Index least, Index most, const char* form) {
    if (std::ssize(arguments) >= least && std::ssize(arguments) <= most) return;
    throw Mistake(fmt::format("`{0}` is called as {0}({1}).", name, form));
  };
  static const std::vector<std::string> names{"abs",   "sqrt", "exp",    "log",    "log10",
                                              "floor", "min",  "max",    "isnan",  "int",
                                              "float", "row",  "morton", "hilbert"};
  if (std::count(names.begin(), names.end(), name) == 0) {
    throw Mistake(fmt::format("there is no function `{}`.{} There are: {}.", name,
                              suggestion(name, names), fmt::join(names, ", ")));
  }
  if (name == "row") throw Mistake("`row` is called as row().");
  if (name == "morton") require_count(2, 3, "i, j[, k]");
  if (name == "hilbert") require_count(3, 4, "bits, i, j[, k]");
  if (name == "morton" || name == "hilbert") return place_on_curve(name, std::move(arguments));
  if (name != "min" && name != "max") {
    require_count(1, 1, "x");
    return of_one(name, std::move(arguments[0]));
  }
  require_count(2, most_instructions, "a, b, ...");
  Fragment best = std::move(arguments[0]);
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    best = arithmetic(name, std::move(best), std::move(arguments[i]));
  }
  return best;
}

Fragment choose(Fragment condition, Fragment if_true, Fragment if_false) {
  read_dates(if_true, if_false);
  const std::optional<ElementType> time = shared_time(if_true, if_false);
  const Kind kind = std::max(if_true.kind, if_false.kind);
  if_true = widened(std::move(if_true), kind);
  if_false = widened(std::move(if_false), kind);
  Fragment all = truth_of(std::move(condition));
  all.code.push_back(skipping(Op::skip_unless, all, std::ssize(if_true.code) + 1));
  append(all, if_true, 0);
  all.code.push_back(skipping(Op::skip, all, std::ssize(if_false.code)));
  append(all, if_false, 0);
  Fragment result{kind, std::move(all.code), all.depth, std::move(all.row_shape),
                  all.may_be_missing};
  result.time = time;
  return result;
}

}  // namespace ladle::sort
