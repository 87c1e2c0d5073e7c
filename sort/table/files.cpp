#include "sort/table/files.hpp"

#include <algorithm>

#include "framework/io/array/held.hpp"
#include "framework/io/array/links.hpp"
#include "framework/io/array/relations.hpp"
#include "framework/io/elements/meaning.hpp"
#include "sort/table/parts.hpp"
#include "sort/table/row_vectors.hpp"
#include "sort/table/selection.hpp"

namespace ladle::sort {
namespace {

// The members that hold what a job names, each with those names.
using Wanted = std::map<std::string, Names>;

void require_like(const Entry& model, const Entry& entry) {
  if (entry.kind != model.kind) {
    fail("{} and {} cannot be joined: one is a group and one a dataset.", model.where, entry.where);
  }
}

// Of those whose names start so. The first of them, where several are as long.
const Entry::Member* longest_member(const Entry& group, const std::string& prefix) {
  const Entry::Member* longest = nullptr;
  for (const Entry::Member& member : group.members) {
    if (!member.array || member.array->shape().empty() || !member.name.starts_with(prefix))
      continue;
    if (relations_of(*member.array).role != Relations::Role::data) continue;
    if (longest == nullptr || member.array->rows() > longest->array->rows()) longest = &member;
  }
  return longest;
}

class JoinedFiles final : public TableSource {
 public:
  JoinedFiles(const Spec& spec, const Named& named, Listing listing, std::vector<Path> files)
      : spec_(spec), metadata_bytes_(listing.metadata_bytes) {
    schema_.warnings = listing.warnings;
    schema_.origin.files = std::move(files);
    const Naming naming(listing.entries.front());
    for (const std::string& name : named.names) {
      if (naming.knows(name) || !holds(named.optional, name)) named_.push_back(name);
    }
    schema_.offered = naming.names();
    if (!named.added.empty()) check_names(listing.entries.front(), naming, named.added);
    join(listing.entries, key_of(listing.entries.front(), naming));
  }

  const Schema& schema() const override { return schema_; }
  Index most_rows() const override { return starts_.back(); }

  void read(int column, const Box& box, HostBytes to, ReadContext& context) const override {
    const Bytes width = box.columns.size() * schema_.columns[column].type.size;
    for (Index part = part_of(box.rows.begin); starts_[part] < box.rows.end; ++part) {
      const Range here = intersect(box.rows, {starts_[part], starts_[part + 1]});
      if (here.empty()) continue;
      parts_[column][part]->read(
          {shifted(here, -starts_[part]), box.columns}, Layout::row_major,
          to.subspan((here.begin - box.rows.begin) * width, here.size() * width), context);
    }
  }

  ConstDeviceBytes on_device(int column, Range rows, const Device& device) const override {
    if (rows.empty()) return {};
    const Index part = part_of(rows.begin);
    if (rows.end > starts_[part + 1]) return {};
    return rows_on_device(*parts_[column][part], shifted(rows, -starts_[part]), Layout::row_major,
                          device);
  }

  Bytes metadata_bytes() const override { return metadata_bytes_; }

  DecodeNeed decode_need(int column, int threads) const override {
    DecodeNeed need;
    for (const ArrayPtr& part : parts_[column]) need = larger_of(need, part->decode_need(threads));
    return need;
  }

  std::string where(int column, Index row) const override {
    return parts_[column][part_of(row)]->info().where;
  }

 private:
  Index part_of(Index row) const {
    return std::upper_bound(starts_.begin(), starts_.end(), row) - starts_.begin() - 1;
  }

  void check_names(const Entry& entry, const Naming& naming, const Names& added) const {
    for (const std::string& name : named_) {
      if (naming.knows(name) || longest_member(entry, name + "/") != nullptr) continue;
      if (holds(added, name)) {
        fail("`{}` is used before it is added. A job makes its joins in order, and then `compute`.",
             name);
      }
      Names all = added;
      all.insert(all.end(), schema_.offered.begin(), schema_.offered.end());
      fail_no_column(entry.where + ", with what the job adds,", name, all);
    }
  }

  // The member that has the table's rows.
  std::string key_of(const Entry& entry, const Naming& naming) const {
    if (entry.array) return entry.array->info().name;
    if (!named_.empty()) {
      const std::string& name = named_.front();
      const Entry::Member* inside = naming.find(name) ? nullptr : longest_member(entry, name + "/");
      return inside != nullptr ? inside->name : naming.at(name).member;
    }
    if (entry.members.size() == 1) return entry.members.front().name;
    for (const Entry::Member& member : entry.members) {
      const bool has_mask =
          member.array && find_member(entry, meaning_of(member.array->type()).mask) != nullptr;
      if (has_mask && entry.members.size() == 2) return member.name;
    }
    const Entry::Member* longest = longest_member(entry, "");
    if (longest != nullptr && (spec_.keeps_order || !spec_.by.empty())) return longest->name;
    fail("{} is a group, so `by` must name a column. It has: {}.", entry.where,
         list_of(schema_.offered));
  }

  void join(std::vector<Entry>& entries, const std::string& key) {
    for (const Entry& entry : entries) require_like(entries.front(), entry);
    // An index into the key shows that its row is meant as one.
    if (spec_.by.empty() || !spec_.by.front().index) stand_row_vectors(entries, key);
    const Wanted wanted = choose_members(entries, key);
    parts_.resize(members_.size());
    for (const Entry& entry : entries) append(entry, wanted);
    for (std::size_t i = 0; i < members_.size(); ++i) {
      schema_.columns.push_back(join_parts(members_[i], parts_[i]));
      for (const auto& label : relations_of(*parts_[i].front()).labels) {
        schema_.origin.labels.push_back(label.path);
      }
    }
    schema_.origin.first_file_rows = starts_[1];
    if (const auto warning = warning_of_attributes(schema_, parts_, entries, spec_)) warn(*warning);
    for (int column = 0; column < std::ssize(members_); ++column) {
      const auto names = wanted.find(members_[column]);
      name_variables(column, names == wanted.end() ? Names() : names->second,
                     entries.front().array != nullptr);
    }
  }

  // The file with most rows decides what the columns are: in a short one, anything may happen to be
  // as long as the key.
  Wanted choose_members(const std::vector<Entry>& entries, const std::string& key) {
    const Entry* model = &entries.front();
    if (model->array) {
      members_ = {key};
      const Naming naming(*model);
      for (const std::string& name : named_) naming.at(name);
      return {{key, named_}};
    }
    for (const Entry& entry : entries) {
      if (member_of(entry, key)->rows() > member_of(*model, key)->rows()) model = &entry;
    }
    const Naming naming(*model);
    Names apart = spec_.copy;
    apart.insert(apart.end(), spec_.skip.begin(), spec_.skip.end());
    ColumnChoice members(entries, *model, key, apart);
    Wanted wanted;
    for (const std::string& name : named_) {
      if (naming.find(name) == nullptr && names_subgroup(*model, name)) {
        members.add_all(name + "/");
        continue;
      }
      members.add(naming.at(name).member);
      wanted[naming.at(name).member].push_back(name);
    }
    members.add_indices();
    if (!spec_.columns) {
      members.add_all("");
      for (const std::string& warning : members.warnings(is_copied(entries.front()))) warn(warning);
    }
    members_ = members.columns();
    schema_.origin.group = entries.front().origin;
    if (!spec_.copy.empty()) schema_.origin.belongings = belongings_of(entries.front());
    return wanted;
  }

  // Whether the job copies all that the table leaves of this entry.
  bool is_copied(const Entry& first) const {
    const auto takes = [&](const std::string& top) { return is_within(first.origin.path, top); };
    return first.origin.file == schema_.origin.files.front() &&
           std::any_of(spec_.copy.begin(), spec_.copy.end(), takes);
  }

  // In `columns`, a subgroup stands for the columns in it.
  bool names_subgroup(const Entry& group, const std::string& name) const {
    return spec_.columns && longest_member(group, name + "/") != nullptr;
  }

  void warn(const std::string& warning) {
    if (!holds(schema_.warnings, warning)) schema_.warnings.push_back(warning);
  }

  void append(const Entry& entry, const Wanted& wanted) {
    ArrayPtr key;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const ArrayPtr array = entry.array ? entry.array : member_of(entry, members_[i]);
      if (i == 0) key = array;
      if (array->shape().empty())
        fail("{} is a scalar: it has no rows to sort.", array->info().where);
      if (array->rows() != key->rows()) {
        fail("{} has {} rows, but {} has {}. Leave it out with `columns`.", array->info().where,
             array->rows(), key->info().where, key->rows());
      }
      for (const std::string& warning : array->info().warnings) warn(warning);
      std::vector<Item> items;
      if (const auto names = wanted.find(members_[i]); spec_.columns && names != wanted.end()) {
        const Naming naming(array->info().where, members_[i], array->type(), row_shape_of(*array),
                            entry.array != nullptr);
        for (const std::string& name : names->second) items.push_back(naming.at(name));
      }
      parts_[i].push_back(selected(array, items));
    }
    starts_.push_back(checked_add(most_rows(), key->rows()));
  }

  // The column, or the fields of one that is all of the table; and what else of it the job `names`.
  void name_variables(int column, const Names& names, bool bare) {
    SourceColumn& own = schema_.columns[column];
    const std::optional<int> mask = find_mask(column);
    const Naming naming(parts_[column].front()->info().where, own.name, own.type, own.row_shape,
                        bare);
    Names all =
        bare && has_fields(own.type, own.row_shape) ? names_of(own.type.fields) : Names{own.name};
    for (const std::string& name : names) {
      if (!holds(all, name)) all.push_back(name);
    }
    for (const std::string& name : all) {
      const Item& item = naming.at(name);
      Variable& variable = schema_.variables.emplace_back(item.variable);
      variable.column = column;
      variable.mask_column = mask;
      if (mask) variable.mask = 0;
      if (own.type.kind == ElementType::Kind::string) variable.doubts = doubts_about(column);
      for (const Relations::Label& label : relations_of(*parts_[column].front()).labels) {
        if (label.what != "categories" ||
            (!label.field.empty() && !holds(item.fields, label.field)))
          continue;
        variable.categories = {own.origin.file, label.path};
        variable.doubts = fmt::format(" Note that `{}` holds the codes of the categories in {}.",
                                      name, label.path);
      }
    }
  }

  std::string doubts_about(int column) const {
    for (const ArrayPtr& part : parts_[column]) {
      if (!part->info().warnings.empty()) return " Note that " + part->info().warnings.front();
    }
    return {};
  }

  // A mask that is not at hand is no part of the column's meaning.
  std::optional<int> find_mask(int index) {
    SourceColumn& column = schema_.columns[index];
    const std::string name = meaning_of(column.type).mask;
    if (name.empty()) return std::nullopt;
    for (int other = 0; other < std::ssize(members_); ++other) {
      const SourceColumn& mask = schema_.columns[other];
      const bool fits = mask.type.size == 1 && mask.row_shape == column.row_shape;
      if (fits && mask.name == prefix_of(column.name) + name) return other;
    }
    warn(
        fmt::format("{} is read without its mask, {}, so its missing values count as they are "
                    "stored. Name the group that holds both.",
                    parts_[index].front()->info().where, name));
    edit_meaning(column.type).mask.clear();
    return std::nullopt;
  }

  Spec spec_;
  Names named_;
  Names members_;
  std::vector<std::vector<ArrayPtr>> parts_;  // of each member, one from each file
  std::vector<Index> starts_{0};              // the first row of each file, and the total
  Bytes metadata_bytes_;
  Schema schema_;
};

}  // namespace

Named named_columns(const Spec& spec) {
  Names names;
  const auto add = [&](const Names& more) {
    for (const std::string& name : more) {
      if (!name.empty() && !holds(names, name)) names.push_back(name);
    }
  };
  for (const KeySpec& key : spec.by) add({key.column});
  if (spec.columns) add(*spec.columns);
  if (spec.groups) add(spec.groups->columns());
  return {names};
}

SourcePtr open_files(const Spec& spec, const Catalog& catalog) {
  return open_files(spec, catalog, named_columns(spec));
}

SourcePtr open_files(const Spec& spec, const Catalog& catalog, const Named& named) {
  const Names& names = named.names;
  Listing listing =
      catalog.list_all(spec.input, names.empty() ? "" : names.front(),
                       spec.columns && !names.empty() ? std::optional(names) : std::nullopt);
  LADLE_ASSERT(!listing.entries.empty());
  // A file that lacks the group adds no rows, but if all lack it, its name is wrong.
  const std::string first_problem = listing.entries.front().problem;
  std::erase_if(listing.entries,
                [](const Entry& entry) { return entry.kind == Entry::Kind::absent; });
  if (listing.entries.empty()) fail("{}", first_problem);
  const auto is_bare = [](const Entry& entry) { return !entry.array && entry.members.empty(); };
  if (!std::all_of(listing.entries.begin(), listing.entries.end(), is_bare)) {
    std::erase_if(listing.entries, is_bare);  // nor does a group with nothing in it
  }

  std::vector<Path> files;
  for (const Source& source : spec.input) {
    for (Path& file : catalog.files(source)) files.push_back(std::move(file));
  }
  return std::make_shared<JoinedFiles>(spec, named, std::move(listing), std::move(files));
}

}  // namespace ladle::sort
