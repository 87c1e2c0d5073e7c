#include "sort/steps/steps.hpp"

#include <algorithm>

#include "framework/io/elements/meaning.hpp"
#include "sort/table/files.hpp"

namespace ladle::sort {
namespace {

// What the joins read of the input's own files. A table's ranges often lie in its group.
Names paths_read_by(const std::vector<Join>& joins, const std::vector<Source>& input,
                    const Catalog& catalog) {
  if (joins.empty()) return {};
  const std::vector<Path> files = catalog.files(input.front());
  Names paths;
  const auto add = [&](const ObjectName& object) {
    if (std::count(files.begin(), files.end(), object.file) > 0) paths.push_back(object.path);
  };
  for (const Join& join : joins) {
    for (const SourceColumn& column : join.theirs->schema().columns) add(column.origin);
    if (join.offsets) add(join.offsets->array().info().origin);
  }
  return paths;
}

}  // namespace

Steps::Steps(const Spec& spec, const Catalog& catalog) {
  joins.reserve(spec.join.size());
  for (const JoinSpec& join : spec.join) joins.emplace_back(join, catalog);
  for (const FormulaSpec& formula : spec.compute)
    expressions_.emplace_back(formula.text, formula.origin());
  const FormulaSpec where = spec.where.value_or(FormulaSpec{"where", "True"});
  expressions_.emplace_back(where.text, where.origin());
  open_input(spec, catalog);

  const std::optional<int> guard = add_joins();
  first_computed = static_cast<int>(named_.columns.size());
  for (std::size_t i = 0; i < spec.compute.size(); ++i)
    add_computed(spec.compute[i], expressions_[i]);
  for (const Program& program : computed_) recipes.emplace_back(program, computed_, first_computed);
  if (spec.where || guard) {
    condition_ = compile_condition(expressions_.back(), named_);
    condition.emplace(condition_, computed_, first_computed, guard);
  }

  warn_of_codes();
  schema = named_;
  assemblies = choose_written(
      schema, spec.columns ? std::optional(named_columns(spec).names) : std::nullopt);
  for (std::size_t i = input->schema().columns.size(); i < schema.columns.size(); ++i)
    schema.columns[i].is_added = true;
  round_alike();
}

bool Steps::is_loaded_whole(int column) const {
  const SourceColumn& made = schema.columns[column];
  return made.is_computed && !made.hidden && !meaning_of(made.type).changes_numbers();
}

bool Steps::ends_with_join() const {
  if (joins.empty() || !joins.back().is_by_value() || condition || !assemblies.empty())
    return false;
  const auto is_joined = [&](const PlainColumn& operand) {
    return operand.column >= joins.back().first_column;
  };
  return std::ranges::none_of(recipes, [&](const Recipe& recipe) {
    return std::ranges::any_of(recipe.inputs(), is_joined);
  });
}

// One `log10(x)` must have one value in a job. So where the host makes any, it makes them all.
void Steps::round_alike() {
  bool host_rounds = false;
  for (int column = first_computed; column < first_assembled(); ++column) {
    host_rounds |= !is_loaded_whole(column) && !recipes[column - first_computed].is_reproducible();
  }
  if (!host_rounds) return;
  for (Recipe& recipe : recipes) {
    if (!recipe.is_reproducible()) recipe.keep_on_host();
  }
  if (condition && !condition->is_reproducible()) condition->keep_on_host();
}

// A name is the input's unless an earlier step has added it.
void Steps::open_input(const Spec& spec, const Catalog& catalog) {
  Names added;
  Named used;
  const auto use = [&](Named& to, const Names& names) {
    for (const std::string& name : names) {
      if (!name.empty() && !holds(added, name) && !holds(to.names, name)) to.names.push_back(name);
    }
  };
  Spec reading = spec;
  for (const Join& join : joins) {
    use(used, join.spec.by);
    for (const std::string& name : join.added_names()) added.push_back(name);
  }
  const Names joined_paths = paths_read_by(joins, spec.input, catalog);
  reading.skip.insert(reading.skip.end(), joined_paths.begin(), joined_paths.end());
  const auto join_keys = std::ssize(used.names);
  for (std::size_t i = 0; i < expressions_.size(); ++i) {
    use(used, expressions_[i].columns());
    if (i < spec.compute.size()) added.push_back(spec.compute[i].name);
  }

  Named named{.optional = {used.names.begin() + join_keys, used.names.end()}, .added = added};
  for (const KeySpec& key : spec.by) use(named, {key.column});
  for (const std::string& name : used.names) {
    if (!holds(named.names, name)) named.names.push_back(name);
  }
  const Names sorted = named_columns(spec).names;
  use(named, sorted);
  std::erase_if(named.optional, [&](const std::string& name) {
    return holds(sorted, name) && !holds(added, name);
  });
  // In `columns`, a subgroup may stand for added columns alone.
  for (const std::string& name : spec.columns.value_or(Names())) {
    const auto lies_in_it = [&](const std::string& one) { return one.starts_with(name + "/"); };
    if (std::ranges::any_of(added, lies_in_it)) named.optional.push_back(name);
  }
  input = open_files(reading, catalog, named);

  named_ = input->schema();
  named_.variables.reserve(named_.variables.size() + added.size());
  named_.reserved = labelled_names(named_);
  const Names read = names_of(named_.variables);
  // A nested field, or a column that is not read, still has its name, unless a join brings it.
  for (const std::string& name : named_.offered) {
    if ((spec.columns || is_among(name, read)) &&
        !holds(joined_paths, Path(named_.origin.group.path) / name))
      named_.reserved.push_back(name);
  }
}

// Returns the row column of the last that drops rows.
std::optional<int> Steps::add_joins() {
  std::optional<int> guard;
  for (Join& join : joins) {
    join.add_to(named_, *input, guard);
    if (join.drops()) guard = join.row_column();
    warn(join.theirs->schema().warnings);
    if (join.offsets) warn(join.offsets->array().info().warnings);
  }
  return guard;
}

void Steps::add_computed(const FormulaSpec& formula, const Expression& expression) {
  const Program& program = computed_.emplace_back(compile(expression, named_));
  named_.add(
      {formula.name, static_cast<int>(named_.columns.size()), 0, program.type, program.row_shape},
      formula.origin(), "Give the new column a name of its own.");
  named_.columns.push_back({.name = formula.name,
                            .type = program.type,
                            .row_shape = program.row_shape,
                            .hidden = true,
                            .is_computed = true});
}

// Codes pass for values where the categories are numbers.
void Steps::warn_of_codes() {
  for (const Variable& variable : named_.variables) {
    const auto uses_it = [&](const Expression& one) { return holds(one.columns(), variable.name); };
    if (variable.categories.empty() || std::ranges::none_of(expressions_, uses_it)) continue;
    warn({fmt::format("an expression takes {} as codes, and not as its categories in {}:{}.",
                      variable.name, variable.categories.file.string(), variable.categories.path)});
  }
}

void Steps::warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    if (!holds(named_.warnings, warning)) named_.warnings.push_back(warning);
  }
}

}  // namespace ladle::sort
