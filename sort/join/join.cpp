#include "sort/join/join.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "framework/core/suggestion.hpp"
#include "framework/io/elements/meaning.hpp"
#include "sort/join/fallback.hpp"
#include "sort/table/files.hpp"

namespace ladle::sort {
namespace {

SourcePtr open_theirs(const JoinSpec& join, const Catalog& catalog) {
  Spec spec;
  spec.input = join.input;
  spec.columns = join.columns;
  spec.keeps_order = true;
  Named named{join.their_keys()};
  for (const std::string& name : join.columns.value_or(Names())) {
    if (!holds(named.names, name)) named.names.push_back(name);
  }
  SourcePtr table = open_files(spec, catalog, named);
  const Names labels = labelled_names(table->schema());
  if (join.columns || labels.empty()) return table;
  for (const std::string& name : labels) {
    if (!holds(named.names, name)) named.names.push_back(name);
  }
  return open_files(spec, catalog, named);
}

// What is brought is a column of our table, which has its own index. A mask goes by the name that
// it has in its values' group.
void rename(std::string& name, ElementType& type, const std::string& prefix) {
  const std::string mask = prefix + prefix_of(name) + meaning_of(type).mask;
  name.insert(0, prefix);
  if (!type.meaning) return;
  Meaning& meaning = edit_meaning(type);
  meaning.is_index = false;
  if (!meaning.mask.empty()) meaning.mask = mask.substr(prefix_of(name).size());
}

}  // namespace

Join::Join(JoinSpec join_spec, const Catalog& catalog)
    : spec(std::move(join_spec)), theirs(open_theirs(spec, catalog)) {
  if (spec.offsets) offsets.emplace(*spec.offsets, catalog, "offsets");
  choose_variables();
}

// A value's mask comes with it.
void Join::choose_variables() {
  const Schema& schema = theirs->schema();
  const auto choose = [&](const Variable* variable) {
    if (variable != nullptr && std::count(variables.begin(), variables.end(), variable) == 0) {
      variables.push_back(variable);
    }
  };
  const auto is_of_key = [&](const Variable& variable) {
    return std::any_of(spec.their_keys().begin(), spec.their_keys().end(), [&](const auto& name) {
      const Variable& key = schema.variable(name);
      return (key.column == variable.column && key.extent() == variable.extent()) ||
             schema.mask_of(key) == &variable;
    });
  };
  // One of pandas' blocks comes as its columns.
  const auto is_column = [&](const Variable& variable) {
    const Names labels = labels_in(variable.type);
    const bool is_block =
        !labels.empty() && (labels != Names{variable.name} || !variable.row_shape.empty());
    return !is_block && !meaning_of(variable.type).is_index && !is_of_key(variable);
  };
  for (const Variable& variable : schema.variables) {
    if (spec.columns ? is_among(variable.name, *spec.columns) : is_column(variable))
      choose(&variable);
  }
  for (const Variable* variable : std::vector(variables)) choose(schema.mask_of(*variable));
}

Names Join::added_names() const {
  Names names;
  for (const Variable* variable : variables) names.push_back(spec.prefix + variable->name);
  if (spec.row) names.push_back(*spec.row);
  return names;
}

void Join::check_lengths(const TableSource& input) const {
  const Index rows = theirs->most_rows();
  if (offsets) {
    if (input.schema().origin.files.size() > 1 || theirs->schema().origin.files.size() > 1) {
      fail("{} by `offsets` needs one file on each side, since each file counts its rows from 0.",
           spec.origin());
    }
    if (offsets->count() == rows || offsets->count() == rows + 1) return;
    fail(
        "{}: {} has {} entries, but the other table has {} rows. `offsets` needs one for each, "
        "and may have one more.",
        spec.origin(), offsets->array().info().where, offsets->count(), rows);
  }
  if (is_by_value() || rows == input.most_rows()) return;
  fail(
      "{} matches by position, but the input has {} rows and the other table has {}. To match by "
      "value, give `by`.",
      spec.origin(), input.most_rows(), rows);
}

int Join::bring(int their_column, Schema& schema) {
  for (int index = 0; index < std::ssize(brought); ++index) {
    if (brought[index].their_column == their_column) return first_column + index;
  }
  SourceColumn column = theirs->schema().columns[their_column];
  const bool in_subgroup = !prefix_of(column.name).empty();
  rename(column.name, column.type, spec.prefix);
  column.hidden = true;
  // Labels that share the table's group go by their column's name.
  if (!spec.prefix.empty() && !in_subgroup) column.labels.clear();
  brought.push_back({their_column, std::vector<std::byte>(column.row_bytes())});
  schema.columns.push_back(std::move(column));
  return row_column() - 1;
}

void Join::add_to(Schema& schema, const TableSource& input, std::optional<int> earlier_guard) {
  check_lengths(input);
  for (std::size_t i = 0; i < spec.by.size(); ++i) {
    keys.add(spec.origin(), schema, schema.variable(spec.by[i]), theirs->schema(),
             theirs->schema().variable(spec.their_keys()[i]));
  }
  guard = earlier_guard;
  first_column = static_cast<int>(schema.columns.size());
  for (const Variable* source : variables) {
    Variable variable = *source;
    rename(variable.name, variable.type, spec.prefix);
    variable.column = bring(variable.column, schema);
    if (variable.mask_column) variable.mask_column = bring(*variable.mask_column, schema);
    const SourceColumn& column = schema.columns[variable.column];
    if (!variable.categories.empty() && (column.labels.empty() || !column.type.fields.empty())) {
      schema.warnings.push_back(
          fmt::format("{} is brought as codes, whose categories stay in {}:{}.", variable.name,
                      variable.categories.file.string(), variable.categories.path));
    }
    schema.add(std::move(variable), spec.origin(),
               "Give the join a `prefix`, or leave it out of the join's `columns`.");
  }
  const ElementType number = element_type_of<Index>();
  schema.columns.push_back({.name = spec.row.value_or(""), .type = number, .hidden = true});
  if (spec.row) {
    schema.add({*spec.row, row_column(), 0, number}, spec.origin(),
               "Choose another for `row`, which takes no `prefix`.");
  }
  set_fallbacks();
}

void Join::set_fallbacks() {
  Names names;
  for (const Variable* variable : variables) names.push_back(variable->name);
  std::map<std::string, std::optional<std::string>> given;
  for (const auto& [name, typed] : spec.missing.values) {
    if (!holds(names, name)) {
      fail("{}: `missing` names `{}`, which it does not bring.{} It brings: {}.", spec.origin(),
           name, suggestion(name, names), list_of(names));
    }
    given[name] = typed;
  }
  const auto write = [&](const Variable& variable, const std::optional<std::string>& typed) {
    Brought& column = *std::ranges::find(brought, variable.column, &Brought::their_column);
    return write_fallback(variable, typed, spec.origin(),
                          HostBytes(column.fallback).subspan(variable.extent()));
  };
  // Variables may overlap, so what the job gives goes last.
  for (const Variable* variable : variables) write(*variable, std::nullopt);
  for (const Variable* variable : variables) {
    const Variable* const mask = theirs->schema().mask_of(*variable);
    if (mask != nullptr && write(*variable, given[variable->name])) write(*mask, "true");
  }
  for (const auto& [name, typed] : spec.missing.values)
    write(theirs->schema().variable(name), typed);
}

Bytes Join::brought_bytes() const {
  Bytes bytes = 0;
  for (const Brought& column : brought) bytes = checked_add(bytes, column.row_bytes());
  return bytes;
}

void Join::check_matched(const TableSource& ours, Index unmatched, Index first_unmatched,
                         const SourceContext& context) const {
  if (spec.missing.action != MissingSpec::Action::fail) return;
  Comm& comm = context.job.comm;
  const Index all = comm.all_reduce_value(unmatched, Reduction::sum);
  if (all == 0) return;
  const Index first = comm.all_reduce_value(
      unmatched > 0 ? first_unmatched : std::numeric_limits<Index>::max(), Reduction::min);
  std::string key;
  if (unmatched > 0 && first == first_unmatched && is_by_value()) {
    key = ", with " + keys.describe(JoinKeys::ours, ours, first, context.reads);
  }
  for (const std::string& found : comm.all_gather(key)) key = std::max(key, found);
  fail(
      "{} finds no match for {} of {} rows. The first is row {} (counted from 0){}. Say `missing: "
      "drop`, or give `missing` a map of values for them.",
      spec.origin(), all, ours.most_rows(), first, key);
}

}  // namespace ladle::sort
