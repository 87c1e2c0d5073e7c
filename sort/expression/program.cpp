#include "sort/expression/program.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "framework/core/suggestion.hpp"
#include "framework/core/text.hpp"
#include "framework/io/elements/enums.hpp"
#include "framework/io/elements/meaning.hpp"
#include "sort/expression/operators.hpp"
#include "sort/table/members.hpp"

namespace ladle::sort {
namespace {

using Kind = Fragment::Kind;

Fragment integer_literal(const std::string& typed) {
  std::string digits = lower_case(typed);
  std::erase(digits, '_');
  const int base = digits.starts_with("0x")   ? 16
                   : digits.starts_with("0o") ? 8
                   : digits.starts_with("0b") ? 2
                                              : 10;
  Integer value = 0;
  for (const char letter : digits.substr(base == 10 ? 0 : 2)) {
    const int digit = letter <= '9' ? letter - '0' : letter - 'a' + 10;
    if (digit >= base) throw Mistake(fmt::format("{} is no digit in base {}.", letter, base));
    if (value > (most_integer - digit) / base) throw Mistake("integers must stay under 2**127.");
    value = value * base + digit;
  }
  return Fragment::constant(Kind::integer, Cargo::of(value));
}

Fragment number_literal(std::string digits) {
  std::erase(digits, '_');
  double value = 0;
  fast_float::from_chars(digits.data(), digits.data() + digits.size(), value);
  return Fragment::constant(Kind::number, Cargo::of(value));
}

// Without the column's own mask and other conventions.
std::optional<ElementType> time_type_of(const Meaning& meaning) {
  ElementType type = element_type_of<std::int64_t>();
  if (!read_as_time(type, meaning.time)) return std::nullopt;
  set_zone(type, zone_of(meaning));
  return type;
}

class Compiler {
 public:
  Compiler(const Expression& expression, const Schema& schema)
      : expression_(expression), schema_(schema) {}

  Program compile(bool is_condition) {
    Index place = 0;
    try {
      for (const Term& term : expression_.terms()) {
        place = term.place;
        push(fragment_of(term));
      }
      place = 0;
      finish(is_condition ? condition(pop()) : pop());
    } catch (const Mistake& mistake) {
      fail("{}", expression_.complaint(place, mistake.what()));
    }
    return std::move(program_);
  }

 private:
  static Index size_of_code(const Fragment& x) {
    Index size = std::ssize(x.code);
    for (const Fragment& item : x.items) size += size_of_code(item);
    return size;
  }

  void push(Fragment x) {
    require_room(stacked_ += size_of_code(x), x.depth);
    stack_.push_back(std::move(x));
  }

  std::vector<Fragment> pop(Index count) {
    LADLE_ASSERT(count <= std::ssize(stack_));
    std::vector<Fragment> taken(std::make_move_iterator(stack_.end() - count),
                                std::make_move_iterator(stack_.end()));
    stack_.resize(stack_.size() - count);
    for (const Fragment& x : taken) stacked_ -= size_of_code(x);
    return taken;
  }
  Fragment pop() { return std::move(pop(1)[0]); }

  Fragment fragment_of(const Term& term) {
    using Form = Term::Kind;
    if (term.kind == Form::integer) return integer_literal(term.word);
    if (term.kind == Form::number) return number_literal(term.word);
    if (term.kind == Form::truth) return Fragment::constant(Kind::truth, {term.word == "True", 0});
    if (term.kind == Form::text) return text_literal(term.word);
    if (term.kind == Form::column) return column(variable_named(term.word), {});
    if (term.kind == Form::list) return {.kind = Kind::list, .items = pop(term.count)};
    if (term.kind == Form::prefix) return apply_prefix(term.word, pop());
    if (term.kind == Form::call) {
      if (term.word == "row" && term.count == 0) return row_number();
      return apply_function(term.word, pop(term.count));
    }
    std::vector<Fragment> x = pop(term.kind == Form::conditional ? 3 : 2);
    if (term.kind == Form::index) return element(x[0], x[1]);
    if (term.kind == Form::infix) return apply_infix(term.word, std::move(x[0]), std::move(x[1]));
    if (term.kind == Form::conditional) {
      return choose(std::move(x[1]), std::move(x[0]), std::move(x[2]));
    }
    push(apply_infix(term.word, std::move(x[0]), x[1]));
    return std::move(x[1]);
  }

  const Variable& variable_named(const std::string& name) const {
    for (const Variable& variable : schema_.variables) {
      if (variable.name == name) return variable;
    }
    Names names = schema_.offered;
    for (const Variable& variable : schema_.variables) {
      if (!holds(names, variable.name)) names.push_back(variable.name);
    }
    std::erase(names, "");
    std::string hint = suggestion(name, names);
    if (hint.empty()) hint = suggestion(name, {"True", "False"});
    throw Mistake(fmt::format("there is no column {}.{} There are: {}.", excerpt(name), hint,
                              list_of(names)));
  }

  Fragment loading(Kind kind, const Program::Input& input) {
    const Op op = kind == Kind::text     ? Op::load_text
                  : kind == Kind::number ? Op::load_number
                                         : Op::load_integer;
    program_.inputs.push_back(input);
    return {kind, {{.op = op, .count = static_cast<std::int32_t>(program_.inputs.size() - 1)}}};
  }

  Index index_of(const PlainColumn& operand) {
    std::vector<PlainColumn>& all = program_.operands;
    const Index index = std::find(all.begin(), all.end(), operand) - all.begin();
    if (index == std::ssize(all)) all.push_back(operand);
    return index;
  }

  Fragment text_literal(const std::string& text) {
    const Bytes offset = std::ssize(program_.texts);
    for (const char letter : text) program_.texts.push_back(static_cast<std::byte>(letter));
    Fragment x = loading(Kind::text, {{}, offset, {.size = std::ssize(text)}});
    x.text = text;
    return x;
  }

  Fragment row_number() {
    constexpr Load load{nullptr, size_of<Index>, 0, size_of<Index>,
                        ValueType::Kind::signed_integer};
    return loading(Kind::integer, {index_of({}), 0, load});
  }

  Fragment column(const Variable& variable, std::optional<Index> index) {
    std::optional<PlainValues> values = plain_values(schema_, variable);
    if (!values) {
      throw Mistake(fmt::format("`{}` holds {}. Expressions take real numbers, and one text a row.",
                                variable.name, contents_of(variable)));
    }
    Load& load = values->load;
    const Kind kind = load.kind == ValueType::Kind::text       ? Kind::text
                      : load.kind == ValueType::Kind::floating ? Kind::number
                      : meaning_of(variable.type).boolean      ? Kind::truth
                                                               : Kind::integer;
    const Bytes offset = values->offset + index.value_or(0) * load.element_stride;
    const bool is_whole_row = !index && kind != Kind::text;
    if (index || element_count(variable.row_shape) == 1) load.element_stride = 0;
    Fragment x = loading(kind, {index_of(values->array), offset, load});
    x.may_be_missing = load.missing != Load::Missing::never;
    x.time = time_type_of(meaning_of(variable.type));
    if (is_whole_row) x.row_shape = variable.row_shape;
    if (!index) x.variable = &variable;
    return x;
  }

  Fragment element(const Fragment& array, const Fragment& index) {
    if (array.variable == nullptr || array.variable->row_shape.empty()) {
      throw Mistake("only a column of shape (N, k) takes an index.");
    }
    const Index width = element_count(array.variable->row_shape);
    const Integer which = index.known_integer().value_or(width);
    if (which < -width || which >= width) {
      throw Mistake(fmt::format("the index of `{}` must be a constant from 0 to {}.",
                                array.variable->name, width - 1));
    }
    return column(*array.variable, static_cast<Index>(which < 0 ? which + width : which));
  }

  static Fragment condition(Fragment x) {
    if (x.kind != Kind::truth && !x.is_logical) {
      throw Mistake("it must give true or false, as `x != 0` does.");
    }
    if (element_count(x.row_shape) != 1) {
      throw Mistake(fmt::format("it gives {} values for each row. `name[i]` picks one.",
                                element_count(x.row_shape)));
    }
    return truth_of(std::move(x));
  }

  void finish(Fragment x) {
    if (x.kind > Kind::number) throw Mistake("it must give a number, or true or false.");
    if (x.kind == Kind::truth) x = truth_of(std::move(x));
    program_.origin = expression_.origin();
    program_.instructions = std::move(x.code);
    program_.row_shape = std::move(x.row_shape);
    program_.type = x.kind == Kind::truth     ? hdf5::boolean_type()
                    : x.kind == Kind::integer ? x.time.value_or(element_type_of<std::int64_t>())
                                              : element_type_of<double>();
    if (x.kind == Kind::integer && x.may_be_missing) {
      edit_meaning(program_.type).add_missing(INT64_MIN);
    }
  }

  const Expression& expression_;
  const Schema& schema_;
  Program program_;
  std::vector<Fragment> stack_;
  Index stacked_ = 0;  // instructions
};

}  // namespace

std::vector<Load> Program::loads(const std::function<const std::byte*(Index operand)>& first_row,
                                 const std::byte* first_text) const {
  std::vector<Load> all;
  all.reserve(inputs.size());
  for (const Input& input : inputs) {
    all.push_back(input.load);
    all.back().first = (input.operand ? first_row(*input.operand) : first_text) + input.offset;
  }
  return all;
}

Evaluation Program::evaluation(const Instruction* its_instructions, const Load* its_loads,
                               const std::byte* guard, std::byte* results,
                               Least* first_fault) const {
  using Result = Evaluation::Result;
  const Meaning& meaning = meaning_of(type);
  const Result result = meaning.boolean            ? Result::truth
                        : meaning.may_be_missing() ? Result::integer_or_missing
                        : type.is_integer()        ? Result::integer
                                                   : Result::number;
  return {its_instructions,
          std::ssize(instructions),
          its_loads,
          reinterpret_cast<const Index*>(guard),
          element_count(row_shape),
          result,
          results,
          first_fault};
}

std::pair<RowLoop, Index> Program::loop(const Evaluation& evaluation, Index rows) const {
  if (evaluation.width != 1 || evaluation.result > Evaluation::Result::number ||
      !LaneEvaluation::runs(instructions)) {
    return {evaluation, rows * evaluation.width};
  }
  const LaneEvaluation lanes(evaluation, rows);
  return {lanes, lanes.items()};
}

bool Program::is_reproducible() const {
  for (Index at = 0; at < std::ssize(instructions); ++at) {
    const Op op = instructions[at].op;
    if (op == Op::exp || op == Op::log || op == Op::log10) return false;
    if (op == Op::power && !is_square(instructions, at)) return false;
  }
  return true;
}

Program compile(const Expression& expression, const Schema& schema) {
  return Compiler(expression, schema).compile(false);
}

Program compile_condition(const Expression& expression, const Schema& schema) {
  return Compiler(expression, schema).compile(true);
}

const char* explain(Fault fault) {
  switch (fault) {
    case Fault::overflow:
      return "an integer grows beyond 2**127. Work in floats, with `float`";
    case Fault::too_wide:
      return "the result does not fit an int64. Reduce it, or store it with `float`";
    case Fault::division_by_zero:
      return "an integer is divided by zero. Guard it with `if` or `and`";
    case Fault::negative_shift:
      return "an integer is shifted by a negative count";
    case Fault::not_finite:
      return "`int` gets NaN, infinity or a missing value. Guard it with `if` and `isnan`";
    case Fault::outside_curve:
      return "a cell is outside the curve. Each index must be from 0 to 2**bits - 1, and `morton` "
             "has 32 bits for two axes and 21 for three";
    case Fault::none:
      break;
  }
  return "the device's memory is corrupted";
}

}  // namespace ladle::sort
