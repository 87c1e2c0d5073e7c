#include "sort/job/tables.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "framework/io/array/links.hpp"
#include "framework/io/files/glob.hpp"
#include "sort/table/members.hpp"

namespace ladle::sort {
namespace {

constexpr std::string_view placeholder = "{table}";

bool varies(const std::string& text) { return text.find(placeholder) != std::string::npos; }

struct Found {
  bool is_group = false;
  Path file;  // the first that holds it
};

struct NaturalOrder {
  bool operator()(const std::string& a, const std::string& b) const {
    return naturally_before(a, b);
  }
};
using FoundTables = std::map<std::string, Found, NaturalOrder>;  // by path

class TableFinder {
 public:
  TableFinder(const Spec& spec, const Catalog& catalog) : catalog_(catalog) {
    for (const Source& source : spec.input) {
      const std::vector<Path> files = catalog.files(source);
      if (files.empty()) catalog.list(source);  // for its error
      for (const Path& file : files) files_.push_back({.file = file, .layout = source.layout});
    }
  }

  FoundTables find(const Names& patterns) {
    FoundTables tables;
    for (const std::string& pattern : patterns) {
      FoundTables matches;
      for (const Source& file : files_) search(file, "/", Path(pattern).relative_path(), matches);
      if (matches.empty()) fail_no_match(pattern);
      tables.merge(matches);
    }
    drop_aliases(tables, patterns);
    return tables;
  }

 private:
  Entry entry_at(Source file, const std::string& path) const {
    file.path = path;
    return catalog_.list(file).entries.front();
  }

  // A pattern takes the groups that hold something, and the datasets of records.
  void search(const Source& file, const Path& group, const Path& pattern, FoundTables& matches) {
    const Path first = *pattern.begin();
    const Path rest = pattern.lexically_relative(first);
    for (const Entry::Member& member : entry_at(file, group).members) {
      const bool is_named = member.name == first;
      if (!is_named && !glob_matches(first, member.name)) continue;
      const Path path = group / member.name;
      if (rest != ".") {
        if (member.is_group) search(file, path, rest, matches);
      } else if (!matches.contains(path)) {
        const bool is_table = member.is_group
                                  ? !entry_at(file, path).members.empty()
                                  : is_named || (member.array && !member.array->shape().empty() &&
                                                 !member.array->type().fields.empty());
        if (is_table) matches[path] = {member.is_group, file.file};
      }
    }
  }

  // A soft link to another of the tables is no second table, unless the job names it.
  static void drop_aliases(FoundTables& tables, const Names& named) {
    std::map<Path, LinkTargets> links;
    std::erase_if(tables, [&](const auto& table) {
      const auto& [path, found] = table;
      std::error_code ignored;
      if (holds(named, path) || !std::filesystem::exists(found.file, ignored)) return false;
      if (!links.contains(found.file)) links[found.file] = links_in(found.file);
      return tables.contains(links[found.file][path]);
    });
  }

  [[noreturn]] void fail_no_match(const std::string& pattern) const {
    Path group = Path(fixed_start(pattern)).parent_path();
    while (group != "/" && entry_at(files_.front(), group).kind != Entry::Kind::group) {
      group = group.parent_path();
    }
    const Entry entry = entry_at(files_.front(), group);
    if (entry.kind != Entry::Kind::group) {
      fail("`tables` needs files that hold groups, as HDF5 files do. {} has none.",
           files_.front().file.string());
    }
    fail("`tables` names {}, but no input file holds a table there. {} holds: {}.", pattern,
         entry.where, list_of(names_of(entry.members)));
  }

  const Catalog& catalog_;
  std::vector<Source> files_;
};

// Calls visit(text) for each text in which {table} may stand.
template <class Visit>
void for_each_text(Spec& spec, Visit visit) {
  for (JoinSpec& join : spec.join) {
    const auto visit_source = [&](Source& source) {
      std::string file = source.file;
      visit(file);
      source.file = file;
      visit(source.path);
    };
    for (Source& source : join.input) visit_source(source);
    if (join.offsets) visit_source(*join.offsets);
    for (std::string& name : join.by) visit(name);
    for (std::string& name : join.to) visit(name);
    for (std::size_t i = 0; join.columns && i < join.columns->size(); ++i)
      visit((*join.columns)[i]);
    for (auto& value : join.missing.values) visit(value.first);
    visit(join.prefix);
    if (join.row) visit(*join.row);
  }
  if (!spec.groups) return;
  GroupsSpec& groups = *spec.groups;
  for (KeySpec& key : groups.by) visit(key.column);
  for (Names* names : {&groups.sum, &groups.min, &groups.max, &groups.mean, &groups.first}) {
    for (std::string& name : *names) visit(name);
  }
  if (groups.output) visit(*groups.output);
}

std::string with_table(std::string text, const std::string& name) {
  for (auto at = text.find(placeholder); at != std::string::npos;
       at = text.find(placeholder, at + name.size())) {
    text.replace(at, placeholder.size(), name);
  }
  return text;
}

// The last part of its path, or all of that if two tables would then share a name.
std::string table_name(const Path& table, const FoundTables& all) {
  const auto same_name = [&](const auto& other) {
    return Path(other.first).filename() == table.filename();
  };
  const bool is_shared = std::count_if(all.begin(), all.end(), same_name) > 1;
  return is_shared ? table.relative_path() : table.filename();
}

}  // namespace

std::vector<Spec> table_specs(const Spec& spec, const Catalog& catalog) {
  std::vector<Spec> specs;
  if (spec.tables.empty()) {
    for_each_text(specs.emplace_back(spec), [](const std::string& text) {
      if (!varies(text)) return;
      fail("`{}` holds {}, which only a job with `tables` fills in.", text, placeholder);
    });
    return specs;
  }
  const FoundTables tables = TableFinder(spec, catalog).find(spec.tables);
  for (const auto& [path, found] : tables) {
    const std::string name = table_name(path, tables);
    Spec& one = specs.emplace_back(spec);
    for (Source& source : one.input) source.path = path;
    one.output.group = found.is_group ? path : Path(path).parent_path().string();
    one.extras = spec.extras + "/" + name;
    for_each_text(one, [&](std::string& text) { text = with_table(text, name); });
  }
  return specs;
}

std::vector<Source> fixed_sources(const Spec& spec, const std::vector<Source>& typed) {
  if (spec.tables.empty()) return typed;
  std::vector<Source> sources;
  for (Source source : typed) {
    if (varies(source.file)) continue;
    while (varies(source.path)) source.path = Path(source.path).parent_path();
    sources.push_back(std::move(source));
  }
  return sources;
}

std::vector<Path> varying_files(const Spec& spec) {
  std::vector<Path> patterns;
  for (const JoinSpec& join : spec.join) {
    for (const Source& source : join.sources()) {
      if (!varies(source.file)) continue;
      for (const Path table : spec.tables) {
        patterns.emplace_back(with_table(source.file, table.filename()));
        patterns.emplace_back(with_table(source.file, table.relative_path()));
      }
    }
  }
  return patterns;
}

}  // namespace ladle::sort
