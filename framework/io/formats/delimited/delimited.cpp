// Delimited text is read twice: once to type its columns and to find its blocks, and then by the
// job.

#include <algorithm>
#include <set>

#include "framework/core/text.hpp"
#include "framework/io/formats/delimited/text_storage.hpp"
#include "framework/io/formats/delimited/typing.hpp"

namespace ladle {
namespace {

using namespace delimited;
using Form = TableColumn::Form;

bool has_no_cell(const Evidence& column) { return column.values == 0 && !column.has_named_null; }

struct Surveyed {
  std::shared_ptr<TextFile> file;
  Heading heading;
  Survey found;
  Index columns = 0;              // less those that delimiters at the ends of lines make
  std::vector<std::string> keys;  // that tie its columns to those of other files

  void read(const TablePart& part, ThreadPool& threads) {
    file = std::make_shared<TextFile>(part);
    heading = read_heading(*file);
    found = survey(*file, heading, threads);
    columns = heading.dialect.columns;
    if (heading.names.empty()) {
      const bool is_surplus = columns > 1 && has_no_cell(found.columns[1]);
      if (!is_surplus) found.columns[0].add(found.columns[1]);
      columns -= is_surplus ? 1 : 0;
      keys = {""};
      return;
    }
    while (columns > 1 && heading.names[columns - 1].empty() &&
           has_no_cell(found.columns[columns - 1]))
      --columns;
    keys = as_paths({heading.names.begin(), heading.names.begin() + columns});
    // A name of its own serves in `text`, also where it is no path.
    std::set<std::string> seen{""};
    for (Index i = 0; i < columns; ++i) {
      if (seen.insert(heading.names[i]).second) keys[i] = heading.names[i];
    }
  }

  void check_text_keys() const {
    for (const std::string& name : file->source.text) {
      if (std::count(keys.begin(), keys.end(), name) > 0) continue;
      fail("{} has no column \"{}\", which `text` names. It has: {}.", file->name, name,
           heading.names.empty() ? "no header" : list_some(keys));
    }
  }

  // Among numbers it is a row that was commented out. Among text it may as well be a value.
  std::string comment_warning(const Verdict& first_column) const {
    if (found.doubtful_comment.empty() || file->source.comments) return "";
    std::string doubt = fmt::format(
        "{}: the line {} starts with #, but has a row's cells. Say `comments: true` to skip such "
        "lines, or `comments: false` to read them.",
        file->name, excerpt(found.doubtful_comment));
    if (first_column.reading == text || file->blocks.empty()) fail("{}", doubt);
    return doubt + " They are skipped.";
  }

  // Those that hold for all its columns.
  std::vector<std::string> warnings(const Verdict& first_column) const {
    std::vector<std::string> all{heading.warning, comment_warning(first_column)};
    if (found.misquoted.file != nullptr) {
      all.push_back(fmt::format(
          "the row {} has a quoted cell that goes on after its closing quote, so quotes may be "
          "lost, or rows run together. Save the file with each quote in a cell doubled.",
          found.misquoted.shown()));
    }
    // With one column, an empty line is how DuckDB and polars spell a null.
    if (found.after_gap.file != nullptr && heading.dialect.columns == 1) {
      all.push_back(fmt::format(
          "empty lines are skipped, as above {}. If they are missing values, save them as \"\".",
          found.after_gap.shown()));
    }
    std::erase(all, "");
    return all;
  }
};

TableFile table_of(const Surveyed& part, const std::map<std::string, Verdict>& verdicts,
                   BlockNeed need) {
  const std::shared_ptr<const TextFile> file = part.file;
  TableFile table{
      .where = file->name,
      .rows = file->blocks.empty() ? 0 : file->blocks.back().rows.end,
      .is_array = part.heading.names.empty(),
      .held_bytes = file->data.held_bytes() + std::ssize(file->blocks) * size_of<Block>};
  std::vector<TypedColumn> all;
  for (Index i = 0; i < part.columns; ++i) {
    const Verdict& verdict = verdicts.at(part.keys[table.is_array ? 0 : i]);
    all.push_back({i, verdict.reading, verdict.time_digits});
  }
  const auto opener = [&](const std::vector<TypedColumn>& columns) {
    return [=](Form form, const ElementType& type) {
      return text_storage(file, columns, form, type, need);
    };
  };
  const std::vector<std::string> warnings = part.warnings(verdicts.at(part.keys[0]));
  for (std::size_t i = 0; i < part.keys.size(); ++i) {
    TableColumn& column = table.columns.emplace_back(verdicts.at(part.keys[i]).column);
    column.name = table.is_array ? "data" : part.heading.names[i];
    column.string_bytes = part.found.columns[i].bytes;
    column.open = table.is_array ? opener(all) : opener({all[i]});
    column.warnings.insert(column.warnings.end(), warnings.begin(), warnings.end());
  }
  TableColumn& first = table.columns[0];
  if (table.is_array) {
    if (part.columns > 1) first.row_shape = {part.columns};
    if (first.has_nulls) first.type = element_type_of<double>();
    return table;
  }
  // pandas and R put the rows' labels under an empty name.
  first.is_index = first.name.empty() && part.columns > 1 && !table.columns[1].name.empty();
  table.open_rows = [file, all, need](const std::vector<Index>& chosen) {
    std::vector<TypedColumn> columns;
    columns.reserve(chosen.size());
    for (const Index index : chosen) columns.push_back(all.at(index));
    return text_storage(file, columns, Form::numbers, element_type_of<double>(), need);
  };
  return table;
}

}  // namespace

std::vector<TableFile> open_delimited(const std::vector<TablePart>& parts) {
  if (parts.empty()) return {};
  ThreadPool threads(planning_threads(parts));
  std::vector<Surveyed> surveyed(parts.size());
  threads.for_each(std::ssize(parts), [&](Index i) { surveyed[i].read(parts[i], threads); });

  std::map<std::string, Evidence> evidence;
  BlockNeed need;
  for (const Surveyed& part : surveyed) {
    part.check_text_keys();
    for (std::size_t i = 0; i < part.keys.size(); ++i)
      evidence[part.keys[i]].add(part.found.columns[i]);
    need.add(*part.file);
  }
  const auto verdicts = decide_types(evidence, *surveyed.front().file);
  std::vector<TableFile> files;
  files.reserve(parts.size());
  for (const Surveyed& part : surveyed) files.push_back(table_of(part, verdicts, need));
  return files;
}

}  // namespace ladle
