#include "sort/output/copies.hpp"

#include <algorithm>

#include "framework/io/array/relations.hpp"
#include "sort/table/parts.hpp"

namespace ladle::sort {
namespace {

bool is_group(const Problem& table) { return !table.schema().origin.group.empty(); }

bool is_within_any(const std::string& path, const Names& tops) {
  return std::any_of(tops.begin(), tops.end(),
                     [&](const std::string& top) { return is_within(path, top); });
}

}  // namespace

ObjectName input_of(const Problem& table) {
  const Schema& schema = table.schema();
  return is_group(table) ? schema.origin.group : schema.columns.front().origin;
}

bool keeps_its_path(const Problem& table) {
  const ObjectName input = input_of(table);
  const OutputName& output = table.spec.output;
  return !input.empty() && table.spec.writes_rows() &&
         input.path ==
             (is_group(table) ? output.group : output.path_of(table.schema().columns.front().name));
}

bool Copies::Copy::takes(const std::string& object) const {
  return is_within(object, path) && !is_within_any(object, left_out);
}

Copies::Copies(const Spec& spec, const Problems& tables)
    : spec_(spec), tables_(tables), files_(tables.front()->schema().origin.files) {
  if (spec.copy.empty()) return;
  if (input_of(*tables.front()).empty()) {
    fail("`copy` takes objects from an HDF5 file, and {} is not one. Leave `copy` out.",
         files_.front().string());
  }
  links_ = links_in(files_.front());
  for (const std::string& path : spec.copy) {
    if (is_within_any(path, spec.skip) || takes(path)) continue;
    Copy copy{path, left_out_of(path)};
    for (const Copy& earlier : copies_) {
      if (is_within(earlier.path, path)) copy.left_out.push_back(earlier.path);
    }
    for (const auto& [dataset, rows] : rows_below({files_.front(), path})) {
      if (copy.takes(dataset) && !stays_a_link(copy, dataset)) rows_[dataset] = rows;
    }
    copies_.push_back(std::move(copy));
  }
}

bool Copies::takes(const std::string& object) const {
  return std::any_of(copies_.begin(), copies_.end(),
                     [&](const Copy& copy) { return copy.takes(object); });
}

Names Copies::left_out_of(const std::string& path) const {
  Names all = spec_.skip;
  all.emplace_back("/ladle");
  for (const Problem* table : tables_) {
    // To copy a table by its own name, or where the output does not hold it, is to ask for it.
    const std::string input = input_of(*table).path;
    if (path != "/" && (path == input || !keeps_its_path(*table))) continue;
    if (input.empty() || !is_within(input, path)) continue;
    const Names parts = parts_of(*table);
    all.insert(all.end(), parts.begin(), parts.end());
  }
  std::erase_if(all, [&](const std::string& one) { return one == path || !is_within(one, path); });
  return all;
}

// Its columns, also those that the job drops; or its whole group, if that holds nothing else.
Names Copies::parts_of(const Problem& table) const {
  const ObjectName input = input_of(table);
  if (!is_group(table)) return {input.path};
  Names parts = table.schema().origin.belongings;
  for (const SourceColumn& column : table.schema().columns) {
    // What a step adds does not stand for a member that happens to have its name.
    const std::string path = Path(input.path) / column.name;
    if (!column.is_added || (column.origin.file == input.file && column.origin.path == path))
      parts.push_back(path);
  }
  if (table.spec.columns && input.file == files_.front()) {
    for (const auto& [dataset, rows] : rows_below(input)) {
      const bool beside = Path(dataset).parent_path() == input.path;
      if (beside && rows == table.schema().origin.first_file_rows) parts.push_back(dataset);
    }
  }
  const auto is_other = [&](const auto& link) {
    return link.first != input.path && is_within(link.first, input.path) &&
           !is_within_any(link.first, parts);
  };
  if (input.path == "/" || std::any_of(links_.begin(), links_.end(), is_other)) return parts;
  return {input.path};
}

bool Copies::stays_a_link(const Copy& copy, const std::string& object) const {
  if (copy.left_out.empty()) return false;
  for (Path path = object; path != copy.path && path != "/"; path = path.parent_path()) {
    const auto link = links_.find(path);
    if (link != links_.end() && !link->second.empty()) return true;
  }
  return false;
}

void Copies::write(Sink& output, JobLog& log) const {
  for (const Copy& copy : copies_) {
    const ObjectName from{files_.front(), copy.path};
    if (copy.left_out.empty()) {
      output.copy_object(from);
    } else {
      output.copy_all_but(from, copy.left_out);
    }
    warn_of_differences(copy, log);
  }
  warn_of_old_order(log);
  warn_of_idle_skips(log);
}

void Copies::warn_of_differences(const Copy& copy, JobLog& log) const {
  Names names = differing_attributes(files_, copy.path);
  std::erase_if(names, [&](const std::string& name) {
    const Path whole = Path(copy.path) / name;
    const std::string object = whole.parent_path();
    const auto has_own_warning = [&](const Problem* table) {
      return keeps_its_path(*table) && input_of(*table).path == object;
    };
    return sets_attribute(spec_, copy.path, name) ||
           sets_attribute(spec_, object, whole.filename()) || !copy.takes(object) ||
           stays_a_link(copy, object) ||
           std::any_of(tables_.begin(), tables_.end(), has_own_warning);
  });
  if (names.empty()) return;
  log.warn(
      fmt::format("{} is copied from {}, but the files differ in its attributes {}. Set them with "
                  "`attributes`.",
                  copy.path, files_.front().filename().string(), list_of(names)));
}

void Copies::warn_of_old_order(JobLog& log) const {
  Names suspects;
  for (const auto& copied : rows_) {
    const auto may_follow = [&](const Problem* table) {
      const auto& [dataset, rows] = copied;
      const Origin& origin = table->schema().origin;
      const bool beside = Path(dataset).parent_path() == origin.group.path;
      const bool as_long = rows == table->rows() || rows == origin.first_file_rows;
      return table->rows() > 1 && rows > 0 && (beside || as_long) && !holds(origin.labels, dataset);
    };
    if (std::any_of(tables_.begin(), tables_.end(), may_follow)) suspects.push_back(copied.first);
  }
  if (suspects.empty()) return;
  log.warn(fmt::format(
      "copied as they are, though they lie in the table's group or have as many rows, and so "
      "probably follow its old order: {}. `permutation: true` gives the new one, and `skip` leaves "
      "them out.",
      list_of(suspects)));
}

void Copies::warn_of_idle_skips(JobLog& log) const {
  for (const std::string& path : spec_.skip) {
    const auto writes_it = [&](const Problem* table) {
      const std::vector<DatasetSpec> datasets = table->row_datasets();
      return keeps_its_path(*table) &&
             std::any_of(datasets.begin(), datasets.end(),
                         [&](const DatasetSpec& one) { return is_within(one.path, path); });
    };
    if (std::any_of(tables_.begin(), tables_.end(), writes_it)) {
      log.warn(fmt::format(
          "`skip` names {}, which is sorted and not copied, so the output holds it. Leave it out "
          "with `columns` or `tables`.",
          path));
    } else if (!links_.contains(path)) {
      log.warn(fmt::format("`skip` names {}, which {} does not hold.", path,
                           files_.front().filename().string()));
    }
  }
}

}  // namespace ladle::sort
