#include "sort/table/schema.hpp"
#include "framework/io/elements/meaning.hpp"

#include <algorithm>

#include "sort/table/names.hpp"

namespace ladle::sort {

const Variable& Schema::variable(const std::string& name) const {
  const std::size_t one = !variables.empty() && variables[0].mask_column ? 2 : 1;  // with its mask
  const bool has_one =
      variables.size() == one || (variables.size() > one && variables[one].is_added);
  for (const Variable& candidate : variables) {
    if (candidate.name == name || (name.empty() && has_one)) return candidate;
  }
  if (!name.empty()) fail_no_column("the input", name, names_of(variables));
  fail("the input has several columns, so `by` must name one: {}. `by: []` keeps the order.",
       list_of(names_of(variables)));
}

const Variable* Schema::mask_of(const Variable& masked) const {
  for (const Variable& candidate : variables) {
    if (candidate.column == masked.mask_column.value_or(masked.column) &&
        candidate.offset == masked.mask && candidate.type.size == 1) {
      return &candidate;
    }
  }
  return nullptr;
}

void Schema::add(Variable added, const std::string& step, const char* advice) {
  if (holds(names_of(variables), added.name) || holds(reserved, added.name)) {
    fail("{} adds a column `{}`, but that name is taken. {}", step, added.name, advice);
  }
  added.is_added = true;
  variables.push_back(std::move(added));
}

Names labels_in(const ElementType& type) {
  Names labels = meaning_of(type).labels;
  for (const Field& field : type.fields) {
    for (std::string& label : labels_in(field.type)) labels.push_back(std::move(label));
  }
  return labels;
}

Names labelled_names(const Schema& schema) {
  Names names;
  for (const SourceColumn& column : schema.columns) {
    const std::string prefix = prefix_of(column.name);
    for (const std::string& label : labels_in(column.type)) names.push_back(prefix + label);
    if (meaning_of(column.type).names_group && !prefix.empty())
      names.push_back(Path(column.name).parent_path());
  }
  return names;
}

bool is_among(const std::string& name, const std::vector<std::string>& names) {
  return std::any_of(names.begin(), names.end(), [&](const std::string& other) {
    return name == other || name.starts_with(other + "/");
  });
}

}  // namespace ladle::sort
