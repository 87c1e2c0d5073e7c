#include "sort/plan/group_results.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "framework/io/elements/meaning.hpp"
#include "sort/keys/keys.hpp"

namespace ladle::sort {
namespace {

using Kind = ElementType::Kind;
using Operation = Aggregate::Operation;

ElementType type_of_mean(const ElementType& stored) {
  ElementType type = type_of_sum(stored);
  if (type.is_integer()) type.kind = Kind::floating;
  if (!type.meaning) return type;
  Meaning& meaning = edit_meaning(type);
  meaning.missing.clear();
  meaning.time.clear();
  meaning.terms = meaning_of(stored).terms;  // unlike their sum, the mean of dates is a date
  return type;
}

class Results {
 public:
  Results(const Spec& spec, const Schema& schema, Index rows, const OperandOf& operand_of)
      : spec_(spec),
        groups_(spec.groups.value()),
        schema_(schema),
        operand_of_(operand_of),
        most_groups_(groups_.range ? groups_.range->size() : rows) {}

  std::vector<GroupResult> resolve(const std::vector<KeySpec>& by,
                                   const std::vector<Operand>& keys) && {
    if (groups_.range) check_range(by);
    add_places();
    for (std::size_t i = 0; i < by.size(); ++i) {
      const auto same_column = [&](const KeySpec& other) { return other.column == by[i].column; };
      const bool is_shared = std::count_if(by.begin(), by.end(), same_column) > 1;
      add_key(schema_.variable(by[i].column),
              is_shared ? fmt::format("_{}", by[i].index.value_or(0)) : "", keys[i]);
    }
    for (const std::string& name : groups_.sum) add_sum(name, false);
    for (const std::string& name : groups_.min) add_extreme(name, Operation::min);
    for (const std::string& name : groups_.max) add_extreme(name, Operation::max);
    for (const std::string& name : groups_.mean) add_sum(name, true);
    for (const std::string& name : groups_.first) add_first(name);
    return std::move(results_);
  }

 private:
  void check_range(const std::vector<KeySpec>& by) const {
    if (by.size() != 1 || spec_.segments) {
      fail("`groups.range` is for groups by one key, with no `segments`. Name it in `groups.by`.");
    }
    const Variable& key = schema_.variable(by[0].column);
    if (!key.type.is_integer() || meaning_of(key.type).is_packed()) {
      fail("`groups.range` needs a key of integers, but {} is {}.", key.name,
           key.type.is_integer() ? "packed" : key.type.name());
    }
    if (by[0].descending.value_or(spec_.descending)) {
      fail("`groups.range` needs {} in ascending order.", key.name);
    }
  }

  void add_places() {
    const auto add_place = [&](GroupResult::Kind kind, const std::string& path, Index rows) {
      add({kind, {path, element_type_of<std::int64_t>(), {rows}}}, nullptr, "");
    };
    if (groups_.output) {
      add_place(GroupResult::Kind::count, in_table("count"), most_groups_);
      add_place(GroupResult::Kind::offset, in_table("offset"), most_groups_);
    } else {
      add_place(GroupResult::Kind::bounds, spec_.extras + "/groups/offsets",
                checked_add(most_groups_, 1));
    }
  }

  void add_key(const Variable& variable, const std::string& suffix, const Operand& key) {
    GroupResult result = first_of(key, 1);
    result.dataset = dataset_of(variable, "keys", variable.name + suffix,
                                type_of_choice(variable.type), {}, true);
    if (groups_.range) {
      result.kind = GroupResult::Kind::number;
      result.aggregate = {Operation::first, value_type_of(key.type), key.offset};
      const ElementType& type = result.dataset.type;
      const auto fits = [&](Index value) {
        return meaning_of(type).boolean ? value == 0 || value == 1 : holds_value(type, value);
      };
      if (most_groups_ > 0 && !(fits(groups_.range->begin) && fits(groups_.range->end - 1))) {
        result.dataset.type = element_type_of<std::int64_t>();
      }
    }
    add(std::move(result), &variable, "keys");
  }

  void add_sum(const std::string& name, bool is_mean) {
    const char* const word = is_mean ? "mean" : "sum";
    const Variable& variable = numbers(name, word, &ElementType::is_number);
    GroupResult result = reduction(Operation::sum, variable, to_sum(variable));
    if (is_mean) result.kind = GroupResult::Kind::mean;
    const ElementType type = is_mean ? type_of_mean(variable.type) : type_of_sum(variable.type);
    result.dataset = dataset_of(variable, word, variable.name, type, variable.row_shape, false);
    add(std::move(result), &variable, word);
  }

  void add_extreme(const std::string& name, Operation operation) {
    const char* const word = operation == Operation::min ? "min" : "max";
    const Variable& variable = numbers(name, word, &ElementType::is_real);
    const bool least = (operation == Operation::min) != (meaning_of(variable.type).scale < 0);
    GroupResult result =
        reduction(Operation::max, variable,
                  to_compare(variable, 0, element_count(variable.row_shape), least));
    // The last rank is the least or the greatest value, or a missing one, which wins as NaN does.
    if (least && !result.ranks) result.aggregate.operation = Operation::min;
    result.dataset = dataset_of(variable, word, variable.name, type_of_choice(variable.type),
                                variable.row_shape, true);
    add(std::move(result), &variable, word);
  }

  void add_first(const std::string& name) {
    const Variable& variable = schema_.variable(name);
    const Index count = element_count(variable.row_shape);
    if (count * variable.type.size == 0)
      fail("`groups.first` needs values, but {} is empty.", name);
    // A value keeps its bits, unless it is a mask beside it that says whether it is missing.
    const bool is_masked = variable.mask && variable.type.is_real();
    const auto derivation = is_masked ? to_compare(variable, 0, count, false) : std::nullopt;
    GroupResult result = first_of(operand_of_(variable, 0, derivation), count);
    ElementType type = is_masked ? type_of_choice(variable.type) : variable.type;
    if (variable.mask) edit_meaning(type).mask.clear();
    result.dataset = dataset_of(variable, "first", variable.name, type, variable.row_shape, true);
    add(std::move(result), &variable, "first");
  }

  const Variable& numbers(const std::string& name, const char* word,
                          bool (ElementType::*suits)() const) const {
    const Variable& variable = schema_.variable(name);
    const bool is_empty = element_count(variable.row_shape) == 0;
    const bool is_text = meaning_of(variable.type).characters;
    if (!(variable.type.*suits)() || is_text || is_empty) {
      fail("`groups.{}` needs numbers, but {} is {}.{}", word, name,
           is_empty  ? "empty"
           : is_text ? "MATLAB's text (char)"
                     : variable.type.name(),
           variable.doubts);
    }
    return variable;
  }

  static GroupResult first_of(const Operand& values, Index count) {
    const Bytes bytes = count * values.type.size;
    const Bytes unit = values.ranks ? values.type.size : std::gcd(bytes, size_of<Word>);
    return {.column = values.column,
            .aggregate = {Operation::first,
                          {.size = static_cast<int>(unit)},
                          values.offset,
                          bytes / unit},
            .ranks = values.ranks};
  }

  GroupResult reduction(Operation operation, const Variable& variable,
                        const std::optional<Derivation>& derivation) const {
    Operand values = operand_of_(variable, 0, derivation);
    const bool is_complex = values.type.kind == Kind::complex;
    if (is_complex) values.type = {Kind::floating, values.type.size / 2};
    const Index count = element_count(variable.row_shape) * (is_complex || values.flagged ? 2 : 1);
    return {.column = values.column,
            .aggregate = {operation, value_type_of(values.type), values.offset, count},
            .ranks = values.ranks,
            .flagged = values.flagged};
  }

  std::string in_table(const std::string& name) const {
    return OutputName{.group = groups_.output.value()}.path_of(name);
  }

  // Labels, such as a category's, go only with values that are the column's own.
  DatasetSpec dataset_of(const Variable& variable, const std::string& word, const std::string& name,
                         const ElementType& type, Shape shape, bool has_labels) const {
    shape.insert(shape.begin(), most_groups_);
    if (!groups_.output) {
      return {fmt::format("{}/groups/{}/{}", spec_.extras, word, name), type, shape};
    }
    DatasetSpec dataset{in_table(word == "keys" ? name : name + "_" + word), type, shape};
    const SourceColumn& column = schema_.columns[variable.column];
    if (column.type.kind == variable.type.kind) {  // or else it is a field
      dataset.attributes_from = column.origin;
      dataset.is_derived = true;
      if (has_labels) dataset.labels = column.labels;
    }
    return dataset;
  }

  // A result that is asked for twice is written once.
  void add(GroupResult result, const Variable* variable, const std::string& word) {
    // No input bounds a range, so a slip in it could fill any disk, compressed or not.
    result.dataset.needs_room = groups_.range.has_value();
    if (variable != nullptr && !variable->categories.empty() && result.dataset.labels.empty()) {
      result.warning =
          fmt::format("`groups` takes {} as codes, whose categories stay in {}:{}.", variable->name,
                      variable->categories.file.string(), variable->categories.path);
    }
    const std::pair source(variable, word);
    const auto [known, is_new] = sources_.try_emplace(result.dataset.path, source);
    if (is_new) return results_.push_back(std::move(result));
    if (known->second == source) return;
    const bool are_keys = word == "keys" && known->second.second == "keys";
    fail("two {} of `groups` would both be written to {}. Leave one out{}.",
         are_keys ? "keys" : "results", result.dataset.path,
         are_keys ? "" : ", or give its column another name with `compute`");
  }

  const Spec& spec_;
  const GroupsSpec& groups_;
  const Schema& schema_;
  const OperandOf& operand_of_;
  Index most_groups_;
  std::vector<GroupResult> results_;
  std::map<std::string, std::pair<const Variable*, std::string>> sources_;  // by path
};

}  // namespace

std::vector<GroupResult> group_results(const Spec& spec, const Schema& schema, Index rows,
                                       const std::vector<KeySpec>& by,
                                       const std::vector<Operand>& keys,
                                       const OperandOf& operand_of) {
  return Results(spec, schema, rows, operand_of).resolve(by, keys);
}

}  // namespace ladle::sort
