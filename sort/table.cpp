#include "sort/table.hpp"

#include <algorithm>

#include "framework/io/enums.hpp"
#include "sort/projection.hpp"

namespace ladle::sort {
namespace {

using Names = std::vector<std::string>;

bool holds(const Names& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

std::string list_of(const Names& names) {
  constexpr std::size_t most = 40;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) {
    text += (i == 0 ? "" : ", ") + names[i];
  }
  return names.size() > most ? fmt::format("{} and {} more", text, names.size() - most) : text;
}

template <class Named>
Names names_of(const std::vector<Named>& all) {
  Names names;
  names.reserve(all.size());
  for (const Named& one : all) names.push_back(one.name);
  return names;
}

[[noreturn]] void fail_no_column(const std::string& where, const std::string& name,
                                 const Names& available) {
  if (available.empty()) fail("{} has no column \"{}\": it is empty.", where, name);
  fail("{} has no column \"{}\". It has: {}.", where, name, list_of(available));
}

Shape row_shape_of(const Array& array) { return {array.shape().begin() + 1, array.shape().end()}; }

// The columns that the job names anywhere, keys first.
Names named_columns(const Spec& spec) {
  Names names;
  const auto add = [&](const Names& more) {
    for (const std::string& name : more) {
      if (!name.empty() && !holds(names, name)) names.push_back(name);
    }
  };
  for (const KeySpec& key : spec.by) add({key.column});
  if (spec.columns) add(*spec.columns);
  if (spec.groups) {
    for (const Names* list : {&spec.groups->sum, &spec.groups->min, &spec.groups->max}) add(*list);
  }
  return names;
}

ArrayPtr member_of(const Entry& group, const std::string& name) {
  for (const Entry::Member& member : group.members) {
    if (member.name != name) continue;
    if (member.is_group) fail("{}: {} is a group, not a column.", group.where, name);
    if (!member.array) fail("{}", member.problem);
    return member.array;
  }
  fail_no_column(group.where, name, names_of(group.members));
}

class TableBuilder {
 public:
  explicit TableBuilder(const Spec& spec) : spec_(spec), named_(named_columns(spec)) {}

  Table build(const std::vector<Entry>& entries) {
    // The file with most rows decides what the columns are: in a short one, anything may happen to
    // be as long as the key.
    const Entry* model = &entries.front();
    if (model->kind == Entry::Kind::group) {
      const std::string key = first_key(*model);
      for (const Entry& entry : entries) {
        require_like(*model, entry);
        if (member_of(entry, key)->rows() > member_of(*model, key)->rows()) model = &entry;
      }
      choose_members(*model, key);
      table_.group = entries.front().origin;
    } else {
      members_ = {model->array->info().name};
    }
    for (const Entry& entry : entries) {
      require_like(*model, entry);
      append(entry);
    }
    if (model->kind == Entry::Kind::group) warn_of_other_members(entries);
    name_variables(*model);
    return std::move(table_);
  }

 private:
  static void require_like(const Entry& model, const Entry& entry) {
    if (entry.kind != model.kind) {
      fail("{} and {} cannot be joined: one is a group and one a dataset.", model.where,
           entry.where);
    }
  }

  std::string first_key(const Entry& group) const {
    if (!spec_.by.empty() && !spec_.by.front().column.empty()) return spec_.by.front().column;
    if (group.members.size() == 1) return group.members.front().name;
    fail("{} is a group, so `by` must name a column. It has: {}.", group.where,
         list_of(names_of(group.members)));
  }

  void choose_members(const Entry& group, const std::string& key) {
    members_ = named_;
    if (!holds(members_, key)) members_.insert(members_.begin(), key);
    if (spec_.columns) return;
    const Index rows = member_of(group, key)->rows();
    for (const Entry::Member& member : group.members) {
      if (holds(members_, member.name) || member.is_group) continue;
      // Nothing is lost quietly: a dataset that cannot be read may well be a column.
      if (!member.array)
        fail("{} To sort without it, list the others in `columns`.", member.problem);
      if (!member.array->shape().empty() && member.array->rows() == rows) {
        members_.push_back(member.name);
      }
    }
  }

  void warn_of_other_members(const std::vector<Entry>& entries) {
    if (spec_.columns) return;
    Names others;
    for (const Entry& entry : entries) {
      for (const std::string& name : names_of(entry.members)) {
        if (!holds(members_, name) && !holds(others, name)) others.push_back(name);
      }
    }
    if (others.empty()) return;
    table_.warnings.push_back(
        fmt::format("left out of {}, since they are not datasets with as many rows as the key in "
                    "every file: {}",
                    entries.front().where, list_of(others)));
  }

  void append(const Entry& entry) {
    std::vector<ArrayPtr> arrays;
    for (const std::string& name : members_) {
      arrays.push_back(entry.kind == Entry::Kind::group ? member_of(entry, name) : entry.array);
      const Array& array = *arrays.back();
      if (array.shape().empty())
        fail("{} is a scalar: it has no rows to sort.", array.info().where);
      if (array.rows() != arrays.front()->rows()) {
        fail("{} has {} rows, but {} has {}. Leave it out with `columns`.", array.info().where,
             array.rows(), arrays.front()->info().where, arrays.front()->rows());
      }
      for (const std::string& warning : array.info().warnings) {
        if (!holds(table_.warnings, warning)) table_.warnings.push_back(warning);
      }
    }
    if (entry.kind == Entry::Kind::array && spec_.columns && has_fields(*entry.array)) {
      arrays = {project(entry.array, fields_named(*entry.array))};
    }
    for (std::size_t i = 0; i < arrays.size(); ++i) join(i, arrays[i]);
    table_.part_starts.push_back(checked_add(table_.rows(), arrays.front()->rows()));
  }

  void join(std::size_t index, const ArrayPtr& array) {
    if (index == table_.columns.size()) {
      table_.columns.push_back({.name = members_[index],
                                .type = array->type(),
                                .row_shape = row_shape_of(*array),
                                .row_bytes = array->row_bytes(),
                                .origin = array->info().origin});
    }
    Column& column = table_.columns[index];
    if (!same_layout(column.type, array->type()) || column.row_shape != row_shape_of(*array)) {
      const Array& first = *column.parts.front();
      fail("{} is {} of shape {}, but {} is {} of shape {}. Joined files must hold a column alike.",
           array->info().where, array->type().name(), format_shape(array->shape()),
           first.info().where, first.type().name(), format_shape(first.shape()));
    }
    if (enums_differ(column.type, array->type())) {
      fail("{} and {} are enums that name their values differently. Give them one type.",
           column.parts.front()->info().where, array->info().where);
    }
    column.parts.push_back(array);
  }

  static bool has_fields(const Array& array) {
    return array.type().kind == ElementType::Kind::record && array.shape().size() == 1;
  }

  Names fields_named(const Array& records) const {
    const Names fields = names_of(records.type().fields);
    for (const std::string& name : named_) {
      if (!holds(fields, name)) fail_no_column(records.info().where, name, fields);
    }
    return named_.empty() ? fields : named_;
  }

  void name_variables(const Entry& model) {
    for (int index = 0; index < std::ssize(table_.columns); ++index) {
      const Column& column = table_.columns[index];
      if (model.kind == Entry::Kind::array && has_fields(*model.array)) {
        for (const Field& field : column.type.fields) {
          table_.variables.push_back({field.name, index, field.offset, field.type, field.shape});
        }
      } else {
        table_.variables.push_back({column.name, index, 0, column.type, column.row_shape});
      }
    }
    const Names available = names_of(table_.variables);
    for (const std::string& name : named_) {
      if (!holds(available, name)) fail_no_column(model.where, name, available);
    }
  }

  const Spec& spec_;
  Names named_;
  Names members_;
  Table table_;
};

}  // namespace

const Variable& Table::variable(const std::string& name) const {
  for (const Variable& candidate : variables) {
    if (candidate.name == name || (name.empty() && variables.size() == 1)) return candidate;
  }
  if (!name.empty()) fail_no_column("the input", name, names_of(variables));
  fail("the input has several columns, so `by` must name one: {}.", list_of(names_of(variables)));
}

Table open_table(const Spec& spec, const Catalog& catalog) {
  Listing listing = catalog.list_all(spec.input);
  LADLE_ASSERT(!listing.entries.empty());
  // A file that lacks the group adds no rows, but if all lack it, its name is wrong.
  const std::string first_problem = listing.entries.front().problem;
  std::erase_if(listing.entries,
                [](const Entry& entry) { return entry.kind == Entry::Kind::absent; });
  if (listing.entries.empty()) fail("{}", first_problem);

  Table table = TableBuilder(spec).build(listing.entries);
  table.warnings.insert(table.warnings.begin(), listing.warnings.begin(), listing.warnings.end());
  for (const Source& source : spec.input) {
    for (Path& file : catalog.files(source)) table.files.push_back(std::move(file));
  }
  return table;
}

}  // namespace ladle::sort
