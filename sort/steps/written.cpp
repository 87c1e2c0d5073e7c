#include "sort/steps/written.hpp"

#include <algorithm>
#include <set>

#include "framework/io/elements/meaning.hpp"
#include "sort/table/selection.hpp"

namespace ladle::sort {
namespace {

using Variables = std::vector<const Variable*>;

// In the schema's order, with their masks.
Variables wanted_variables(const Schema& schema, const std::optional<Names>& wanted) {
  Variables named;
  for (const Variable& variable : schema.variables) {
    if (wanted && !is_among(variable.name, *wanted) && !meaning_of(variable.type).is_index)
      continue;
    named.push_back(&variable);
    named.push_back(schema.mask_of(variable));
  }
  Variables all;
  for (const Variable& variable : schema.variables) {
    if (std::count(named.begin(), named.end(), &variable) > 0) all.push_back(&variable);
  }
  return all;
}

bool is_whole(const Variable& variable, const SourceColumn& column) {
  return variable.extent().size() == column.row_bytes() &&
         same_layout(variable.type, column.type) && variable.row_shape == column.row_shape;
}

bool is_of_records(const Schema& schema) {
  const SourceColumn& first = schema.columns.front();
  return first.type.kind == ElementType::Kind::record && !is_whole(schema.variables.front(), first);
}

// Where a byte of a column's row lies in the assembled row, if it does.
std::optional<Bytes> place_in(const Assembly& assembly, int column, Bytes offset) {
  Bytes start = 0;
  for (const Part& part : assembly) {
    if (part.column == column && part.bytes.begin <= offset && offset < part.bytes.end) {
      return start + offset - part.bytes.begin;
    }
    start += part.bytes.size();
  }
  return std::nullopt;
}

// So that a key travels in the column that is written, and needs no other.
void move_variables(Schema& schema, const Assembly& assembly) {
  for (Variable& variable : schema.variables) {
    const auto offset = place_in(assembly, variable.column, variable.offset);
    const auto mask =
        variable.mask
            ? place_in(assembly, variable.mask_column.value_or(variable.column), *variable.mask)
            : std::nullopt;
    if (!offset || mask.has_value() != variable.mask.has_value()) continue;
    variable.column = static_cast<int>(schema.columns.size()) - 1;
    variable.offset = *offset;
    variable.mask = mask;
    variable.mask_column.reset();
  }
}

void warn_of_lost_meaning(Schema& schema, const Variable& variable) {
  const Meaning& meaning = meaning_of(variable.type);
  const bool marks_numbers =
      meaning.has_range() || (!meaning.missing.empty() && meaning.time.empty());
  if (!meaning.is_packed() && !marks_numbers) return;
  schema.warnings.push_back(
      fmt::format("{} becomes a field of its stored numbers, since a field cannot say how it is "
                  "packed or which "
                  "of them are missing. `compute` with `float` gives its values.",
                  variable.name));
}

// The fields, or the columns of a block, that `variables` are of one of the input's datasets.
Choice wanted_of(const Schema& schema, int column, const Variables& variables) {
  const SourceColumn& own = schema.columns[column];
  const Naming naming(own.name, own.name, own.type, own.row_shape, is_of_records(schema));
  std::vector<Item> items;
  for (const Variable* variable : variables) {
    if (variable->column == column) items.push_back(naming.at(variable->name));
  }
  if (items.empty()) return {{.kind = own.type.kind, .meaning = own.type.meaning}};
  return choose_items(own.type, own.row_shape, items);
}

Assembly assembly_of(int column, const Choice& choice) {
  Assembly assembly;
  for (const Range piece : choice.pieces) assembly.push_back({column, piece});
  return assembly;
}

// Adds a column that is written in the place of another.
void replace(Schema& schema, int column, const Choice& choice, const Assembly& assembly) {
  SourceColumn made = schema.columns[column];
  made.type = choice.type;
  made.row_shape = choice.shape;
  made.hidden = false;
  schema.columns[column].hidden = true;
  schema.columns.push_back(std::move(made));
  move_variables(schema, assembly);
}

std::vector<Assembly> write_as_records(Schema& schema, const Variables& variables, bool keeps_all) {
  Choice records = wanted_of(schema, 0, variables);
  Assembly assembly = assembly_of(0, records);
  bool is_as_read = keeps_all || records.bytes() == schema.columns.front().row_bytes();
  for (const Variable* variable : variables) {
    if (!variable->is_added) continue;
    is_as_read = false;
    assembly.push_back({variable->column, variable->extent()});
    records.type.fields.push_back(
        {variable->name, records.type.size, variable->type, variable->row_shape});
    records.type.size += variable->extent().size();
    warn_of_lost_meaning(schema, *variable);
  }
  if (is_as_read) return {};
  schema.columns.front().hidden = true;
  if (assembly.empty()) return {};
  replace(schema, 0, records, assembly);
  return {assembly};
}

}  // namespace

std::vector<Assembly> choose_written(Schema& schema, const std::optional<Names>& wanted) {
  const Variables variables = wanted_variables(schema, wanted);
  if (is_of_records(schema)) return write_as_records(schema, variables, !wanted);

  for (SourceColumn& column : schema.columns) column.hidden |= wanted.has_value();
  std::vector<Assembly> assemblies;
  std::set<int> read;  // the input's own columns
  for (const Variable* variable : variables) {
    if (variable->mask_column) schema.columns[*variable->mask_column].hidden = false;
    if (!variable->is_added) read.insert(variable->column);
    if (!variable->is_added || is_whole(*variable, schema.columns[variable->column])) {
      schema.columns[variable->column].hidden = false;
    } else {
      schema.columns.push_back({variable->name, variable->type, variable->row_shape});
      assemblies.push_back({{variable->column, variable->extent()}});
      move_variables(schema, assemblies.back());
    }
  }
  if (!wanted) return assemblies;
  for (const int column : read) {
    const Choice choice = wanted_of(schema, column, variables);
    if (choice.bytes() == schema.columns[column].row_bytes()) continue;
    replace(schema, column, choice, assemblies.emplace_back(assembly_of(column, choice)));
  }
  return assemblies;
}

}  // namespace ladle::sort
