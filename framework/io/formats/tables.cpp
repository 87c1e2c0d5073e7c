#include "framework/io/formats/tables.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "framework/core/text.hpp"
#include "framework/core/threads/affinity.hpp"
#include "framework/io/array/composed_storage.hpp"
#include "framework/io/elements/enums.hpp"
#include "framework/io/elements/meaning.hpp"

namespace ladle {
namespace {

using Form = TableColumn::Form;
using Kind = ElementType::Kind;

void make_names_paths(TableFile& file) {
  std::vector<std::string> names;
  names.reserve(file.columns.size());
  for (const TableColumn& column : file.columns) names.push_back(column.name);
  names = as_paths(names);
  for (std::size_t index = 0; index < names.size(); ++index) {
    TableColumn& column = file.columns[index];
    if (names[index] != column.name && !column.name.empty()) {
      column.warnings.push_back(fmt::format("{}: column {}, {}, is called {} here.", file.where,
                                            index + 1, excerpt(column.name), names[index]));
    }
    column.name = names[index];
  }
}

// The parts of one column.
void reconcile(const std::vector<TableColumn*>& parts, Index rows, const std::string& where) {
  TableColumn model{.type = element_type_of<double>()};
  bool is_typed = false;
  for (const TableColumn* part : parts) {
    model.has_nulls |= part->has_nulls;
    model.string_bytes += part->string_bytes;
    model.shortest_with_nul = std::min(model.shortest_with_nul, part->shortest_with_nul);
    if (part->type.size == 0 || (is_typed && part->type.size <= model.type.size)) continue;
    is_typed = true;
    model.type = part->type;
    model.row_shape = part->row_shape;
  }
  for (TableColumn* part : parts) {
    part->has_nulls = model.has_nulls;
    if (part->type.size == 0) {
      part->type = model.type;
      part->row_shape = model.row_shape;
      part->open = [](Form form, const ElementType& type) {
        return constant_storage(null_element(form, type));
      };
    }
    if (part->type.kind == Kind::string && model.type.kind == Kind::string) part->type = model.type;
  }
  if (model.shortest_with_nul < model.type.size) {
    parts.front()->warnings.push_back(fmt::format(
        "{}: the column {} has values that end in NUL, which the padding to {} bytes hides. Those "
        "that differ only there become equal.",
        where, parts.front()->name, model.type.size));
  }
  const double padded = static_cast<double>(rows) * static_cast<double>(model.type.size);
  if (model.type.kind == Kind::string && padded > MiB && model.type.size > 64 &&
      padded > 8.0 * static_cast<double>(model.string_bytes)) {
    parts.front()->warnings.push_back(fmt::format(
        "{}: the column {} holds {} of text, but each value is padded to the longest, of {} bytes. "
        "If it is not needed, leave it out with `columns`.",
        where, parts.front()->name, format_size(model.string_bytes), model.type.size));
  }
}

// What a table's parts can differ in, and their arrays do not show: floats have no mask, and local
// times count as zoned ones do.
void refuse_unlike_parts(std::vector<TableFile>& files) {
  std::map<std::string, std::pair<const TableFile*, const TableColumn*>> first_parts;
  std::map<std::string, std::string> problems;
  for (const TableFile& file : files) {
    for (const TableColumn& column : file.columns) {
      if (!column.problem.empty()) continue;
      const auto [first_file, first] =
          first_parts.try_emplace(column.name, &file, &column).first->second;
      auto difference = difference_in_times(*first, column);
      if ((first->type.kind == Kind::floating) != (column.type.kind == Kind::floating)) {
        difference = fmt::format("type: {} and {}", first->type.name(), column.type.name());
      }
      if (!difference) continue;
      problems.try_emplace(
          column.name,
          fmt::format("{} and {} cannot be joined, since their column {} differs in {}. Save them "
                      "alike.",
                      first_file->where, file.where, column.name, *difference));
    }
  }
  for (TableFile& file : files) {
    for (TableColumn& column : file.columns) {
      if (problems.contains(column.name)) column.problem = problems[column.name];
    }
  }
}

std::string mask_name(const TableFile& file, const TableColumn& column) {
  std::string name = column.name + "_missing";
  const auto is_taken = [&](const TableColumn& other) { return other.name == name; };
  while (std::any_of(file.columns.begin(), file.columns.end(), is_taken)) name += '_';
  return name;
}

// The column, and beside it any mask. Their names lose the first `cut` letters.
void add_members(const TableFile& file, const TableColumn& column, std::size_t cut,
                 const Source& source, std::vector<Entry::Member>& members) {
  if (!column.problem.empty()) {
    members.push_back(
        {.name = column.name.substr(cut), .problem = column.problem, .rows = file.rows});
    return;
  }
  FoundArray values = found_column(file, column, Form::values);
  if (column.has_nulls && column.type.kind != Kind::floating) {
    const std::string name = mask_name(file, column);
    FoundArray mask = found_column(file, column, Form::missing);
    mask.info.name = edit_meaning(values.type.type).mask = Path(name).filename();
    mask.info.where = file.where + ":/" + name;
    share_meanings(values.type.type);
    members.push_back({name.substr(cut), make_array(mask, source)});
  }
  members.push_back({column.name.substr(cut), make_array(values, source)});
}

Entry entry_of(const TableFile& file, const Source& source) {
  const std::string path = source.path.empty() ? "" : source.path.substr(1);
  Entry entry{.kind = Entry::Kind::group, .where = file.where, .held_bytes = file.held_bytes};
  if (!path.empty()) entry.where += ":" + source.path;
  bool is_array = false;
  for (const TableColumn& column : file.columns) {
    if (!path.empty() && !names_column(path, column.name)) continue;
    is_array = file.is_array || path == column.name;
    const std::size_t cut = is_array ? column.name.rfind('/') + 1 : path.size() + !path.empty();
    add_members(file, column, cut, source, entry.members);
  }
  if (entry.members.empty() && !path.empty()) fail_no_column(file, path);
  if (is_array && entry.members.size() == 1) {
    if (!entry.members[0].array) fail("{}", entry.members[0].problem);
    entry.kind = Entry::Kind::array;
    entry.array = std::exchange(entry.members, {})[0].array;
  } else if (!is_array && (source.layout || source.select || source.packed_lower)) {
    fail("{} is a table, so `layout`, `select` and `packed` do not apply.", entry.where);
  }
  std::sort(entry.members.begin(), entry.members.end(),
            [](const Entry::Member& a, const Entry::Member& b) { return a.name < b.name; });
  return entry;
}

}  // namespace

std::vector<std::string> as_paths(const std::vector<std::string>& names) {
  const std::set<std::string> given(names.begin(), names.end());
  std::set<std::string> taken{"ladle"};  // an output's own group
  std::vector<std::string> paths;
  paths.reserve(names.size());
  for (const std::string& own : names) {
    std::string name = own.empty() ? fmt::format("f{}", paths.size()) : own;
    const std::string padded = "/" + name + "/";
    bool is_path = padded.find("//") == std::string::npos &&
                   padded.find("/./") == std::string::npos &&
                   padded.find("/../") == std::string::npos && !name.starts_with("ladle/");
    for (auto at = name.find('/'); at != std::string::npos; at = name.find('/', at + 1)) {
      is_path &= !given.contains(name.substr(0, at));
    }
    for (char& letter : name) {
      if (letter == '\0' || (!is_path && (letter == '/' || letter == '.'))) letter = '_';
    }
    const std::string stem = name;
    for (int copy = 1; taken.contains(name) || (name != own && given.contains(name)); ++copy) {
      name = fmt::format("{}.{}", stem, copy);
    }
    paths.push_back(*taken.insert(name).first);
  }
  return paths;
}

std::optional<std::string> difference_in_times(const TableColumn& a, const TableColumn& b) {
  const Meaning& ours = meaning_of(a.type);
  const Meaning& theirs = meaning_of(b.type);
  const auto both = [](const char* what, const std::string& x, const std::string& y) {
    return fmt::format("{}: {} and {}", what, x.empty() ? "none" : x, y.empty() ? "none" : y);
  };
  if (ours.time != theirs.time) {
    return both("the unit of its dates or durations (dtype)", ours.time, theirs.time);
  }
  if (zone_of(ours).empty() == zone_of(theirs).empty()) return std::nullopt;
  return both("its time zone", zone_of(ours), zone_of(theirs));
}

std::vector<TableFile> open_table_files(const std::vector<TablePart>& parts, const Needed& needed) {
  std::vector<TablePart> texts, others;
  for (const TablePart& part : parts) (part.is_text() ? texts : others).push_back(part);
  std::vector<TableFile> of_texts = open_delimited(texts),
                         of_others = open_columnar(others, needed);
  auto text = of_texts.begin(), other = of_others.begin();
  std::vector<TableFile> files;
  files.reserve(parts.size());
  for (const TablePart& part : parts)
    files.push_back(std::move(part.is_text() ? *text++ : *other++));
  add_partitions(parts, files);

  Index rows = 0;
  for (const TableFile& file : files) rows = checked_add(rows, file.rows);
  std::map<std::string, std::vector<TableColumn*>> by_name;
  for (TableFile& file : files) {
    make_names_paths(file);
    for (TableColumn& column : file.columns) {
      // Writers guess the types of a part with no rows, so it takes those of the others.
      if (file.rows == 0 && rows > 0) column.type = {};
      by_name[column.name].push_back(&column);
    }
  }
  for (const auto& named : by_name) reconcile(named.second, rows, files.front().where);
  return files;
}

std::vector<Entry> open_table(const std::vector<TablePart>& parts, const Needed& needed) {
  std::vector<TableFile> files = open_table_files(parts, needed);
  refuse_unlike_parts(files);
  std::vector<Entry> entries;
  entries.reserve(files.size());
  for (std::size_t i = 0; i < files.size(); ++i)
    entries.push_back(entry_of(files[i], parts[i].source));
  return entries;
}

FoundArray found_column(const TableFile& file, const TableColumn& column, Form form) {
  if (!column.problem.empty()) fail("{}", column.problem);
  const ElementType type = form == Form::values    ? column.type
                           : form == Form::missing ? hdf5::boolean_type()
                                                   : element_type_of<double>();
  FoundArray found{ArrayInfo{.name = Path(column.name).filename(),
                             .where = file.is_array ? file.where : file.where + ":/" + column.name,
                             .shape = column.row_shape,
                             .warnings = column.warnings},
                   {type},
                   column.open(form, type)};
  found.info.shape.insert(found.info.shape.begin(), file.rows);
  return found;
}

void fail_no_column(const TableFile& file, const std::string& name) {
  std::vector<std::string> names;
  names.reserve(file.columns.size());
  for (const TableColumn& column : file.columns) names.push_back(column.name);
  fail("{} has no column \"{}\". It has: {}.", file.where, name, list_some(names));
}

bool names_column(std::string_view wanted, std::string_view column) {
  return column.starts_with(wanted) && (column == wanted || column[wanted.size()] == '/');
}

std::vector<std::byte> null_element(Form form, const ElementType& type) {
  std::uint64_t bits = form == Form::missing ? 1 : 0;
  if (!meaning_of(type).time.empty()) bits = std::uint64_t{1} << 63;
  if (type.kind == Kind::floating) {
    bits = type.size == 2 ? 0x7e00 : type.size == 4 ? 0x7fc00000 : 0x7ff8000000000000;
  }
  std::vector<std::byte> element(type.size);
  std::memcpy(element.data(), &bits, std::min(type.size, size_of<std::uint64_t>));
  return element;
}

int planning_threads(const std::vector<TablePart>& parts) {
  constexpr Bytes worth_a_thread = 16 * KiB;
  Index useful = 1;
  for (const TablePart& part : parts) useful += part.file.size() / worth_a_thread;
  const auto cores = static_cast<Index>(cores_of().count());
  return static_cast<int>(
      std::max<Index>(1, std::min<Index>({useful, cores, omp_get_max_threads()})));
}

}  // namespace ladle
