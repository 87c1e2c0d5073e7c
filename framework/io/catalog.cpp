#include "framework/io/catalog.hpp"

#include <algorithm>

#include "framework/core/text.hpp"
#include "framework/io/array/held.hpp"
#include "framework/io/array/masked.hpp"
#include "framework/io/elements/meaning.hpp"
#include "framework/io/files/glob.hpp"
#include "framework/io/formats/formats.hpp"
#include "framework/io/repeats.hpp"
#include "framework/io/table_parts.hpp"

namespace ladle {
namespace {

class Unwritten final : public Storage {
 public:
  void read(const Window&, ReadContext&) const override {
    fail("internal error: a job read an output that was only planned. Please report it.");
  }
};

ArrayPtr promised_array(const Path& file, const DatasetSpec& dataset, const Source& source) {
  const ArrayInfo info{.name = Path(dataset.path).filename(),
                       .where = file.string() + ":" + dataset.path,
                       .shape = dataset.shape};
  return make_array({info, {dataset.type}, std::make_shared<Unwritten>()}, source);
}

// What open_hdf5 will find, once the file is written.
Entry promised_entry(const Path& file, const std::vector<DatasetSpec>& datasets,
                     const Source& source) {
  std::vector<std::string> paths;  // those that are not Ladle's own
  for (const DatasetSpec& dataset : datasets) {
    if (!dataset.path.starts_with("/ladle/")) paths.push_back(dataset.path);
  }
  const std::string path = !source.path.empty() ? source.path : paths.size() == 1 ? paths[0] : "/";
  Entry entry{.where = file.string() + ":" + path};
  const std::string prefix = path == "/" ? path : path + "/";
  std::map<std::string, Entry::Member> members;
  for (const DatasetSpec& dataset : datasets) {
    if (dataset.path == path) {
      entry.kind = Entry::Kind::array;
      entry.array = promised_array(file, dataset, source);
      return entry;
    }
    if (!dataset.path.starts_with(prefix)) continue;
    if (path == "/" && dataset.path.starts_with("/ladle/")) continue;
    const std::string name = dataset.path.substr(prefix.size());
    Entry::Member& member = members[name] = {name};
    try {
      member.array = promised_array(file, dataset, source);
    } catch (const Error& error) {
      member.problem = error.what();
    }
    for (Path group = Path(name).parent_path(); !group.empty(); group = group.parent_path()) {
      members[group] = {
          group, nullptr,
          fmt::format("{}:{}{} is a group, not a dataset.", file.string(), prefix, group.string()),
          true};
    }
  }
  for (const auto& named : members) entry.members.push_back(named.second);
  if (!members.empty()) entry.kind = Entry::Kind::group;
  if (members.empty()) {
    entry.problem =
        fmt::format("{} will hold no {}, only: {}.", file.string(), path, list_some(paths));
  }
  return entry;
}

// Calls visit(name, array) for each array in the entries. One that is all of an entry has no name.
template <class Visit>
void for_each_array(std::vector<Entry>& entries, Visit visit) {
  for (Entry& entry : entries) {
    if (entry.array) visit(std::string(), entry.array);
    for (Entry::Member& member : entry.members) {
      if (member.array) visit(member.name, member.array);
    }
  }
}

void match_string_widths(std::vector<Entry>& entries) {
  if (entries.size() < 2) return;
  std::map<std::string, ArrayPtr> widest;
  for_each_array(entries, [&](const std::string& name, const ArrayPtr& array) {
    ArrayPtr& so_far = widest[name];
    if (!so_far || array->type().size > so_far->type().size) so_far = array;
  });
  for_each_array(entries, [&](const std::string& name, ArrayPtr& array) {
    if (ArrayPtr widened = array->widened_like(*widest[name])) array = std::move(widened);
  });
}

bool is_folder(const Source& source) {
  std::error_code ignored;
  return std::filesystem::is_directory(source.file, ignored);
}

// Writers of parts leave such files as _SUCCESS among them.
bool is_marker(const Path& file, const Source& source) {
  return file.filename().native().starts_with('_') &&
         !source.file.filename().native().starts_with('_') && !holds_arrays(file, source);
}

void check_matches(const Source& source, const std::vector<Path>& files,
                   std::vector<std::string>& warnings) {
  const std::string pattern = source.file.string();
  if (files.empty() && is_folder(source)) fail("{} is a folder, with no parts in it.", pattern);
  if (files.empty()) fail("no file matches {}. Check the path.", pattern);
  const auto gap = gap_in_numbering(files);
  if (source.count && *source.count != std::ssize(files)) {
    fail("{} matches {} files, but `count` is {}.{}", pattern, files.size(), *source.count,
         gap ? " " + gap->string() + " is missing." : "");
  }
  if (gap && !source.count) {
    warnings.push_back(
        fmt::format("{} has a gap in its numbering: {} is missing. If that is "
                    "right, say `count: {}`.",
                    pattern, gap->string(), files.size()));
  }
}

std::variant<Entry, TablePart> open(const Path& file, const Source& source,
                                    const std::map<Path, std::vector<DatasetSpec>>& promised) {
  if (source.held) return open_held(source);
  const auto promise = promised.find(file);
  if (promise != promised.end()) return promised_entry(file, promise->second, source);
  auto opened = open_file(file, source);
  if (file != source.file && std::holds_alternative<Entry>(opened) && is_folder(source)) {
    fail(
        "{0} is a folder, and {1} in it is not Parquet, Arrow or delimited text. Name a file in "
        "it, "
        "or several with a glob such as {0}/*.h5.",
        source.file.string(), file.filename().string());
  }
  return opened;
}

}  // namespace

void Catalog::promise(const Path& file, std::vector<DatasetSpec> datasets) {
  promised_[file] = std::move(datasets);
}

std::vector<Path> Catalog::files(const Source& source) const {
  if (source.held || promised_.contains(source.file)) return {source.file};
  const bool folder = is_folder(source);
  if (!folder && !is_glob(source.file)) return {source.file};
  std::vector<Path> matches = folder ? parts_in(source.file) : expand_glob(source.file);
  std::erase_if(matches, [&](const Path& file) { return is_marker(file, source); });
  const std::string start = fixed_start(source.file);
  for (auto promise = promised_.lower_bound(start);
       promise != promised_.end() && promise->first.native().starts_with(start); ++promise) {
    if (glob_matches(source.file, promise->first)) matches.push_back(promise->first);
  }
  std::sort(matches.begin(), matches.end(),
            [](const Path& a, const Path& b) { return naturally_before(a.native(), b.native()); });
  matches.erase(std::unique(matches.begin(), matches.end()), matches.end());
  return matches;
}

Listing Catalog::list(const Source& source) const { return list_all({source}); }

Listing Catalog::list_all(const std::vector<Source>& sources, const std::string& key,
                          const std::optional<std::vector<std::string>>& needed) const {
  Listing listing;
  RepeatCheck repeats(key);
  TableParts parts;
  std::vector<TablePart> together;  // neighbours whose columns' types are decided jointly
  const auto add = [&](const Source& source, const Path& file, Entry entry) {
    if (!source.held) repeats.add(source, file, entry);
    parts.add(std::move(entry));
  };
  const auto add_together = [&] {
    std::vector<Entry> entries = open_table(together, needed);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      add(together[i].source, together[i].file.path(), std::move(entries[i]));
    }
    together.clear();
  };
  for (const Source& source : sources) {
    const std::vector<Path> matches = files(source);
    check_matches(source, matches, listing.warnings);
    for (const Path& file : matches) {
      auto opened = open(file, source, promised_);
      if (auto* part = std::get_if<TablePart>(&opened)) {
        together.push_back(std::move(*part));
      } else {
        add_together();
        add(source, file, std::get<Entry>(std::move(opened)));
      }
    }
  }
  add_together();
  parts.finish(listing);
  match_string_widths(listing.entries);
  return listing;
}

ArrayPtr Catalog::array(const Source& source) const {
  const std::vector<Path> matches = files(source);
  std::vector<std::string> warnings;
  check_matches(source, matches, warnings);
  std::vector<TablePart> parts;
  Entry entry;
  for (const Path& file : matches) {
    auto opened = open(file, source, promised_);
    if (auto* part = std::get_if<TablePart>(&opened)) {
      parts.push_back(std::move(*part));
    } else if (matches.size() == 1) {
      entry = std::get<Entry>(std::move(opened));
    } else {
      fail("{} matches {} files, where one is needed.", source.file.string(), matches.size());
    }
  }
  if (!parts.empty()) return open_table_as_array(parts, warnings);
  if (entry.kind == Entry::Kind::absent) fail("{}", entry.problem);
  if (entry.kind == Entry::Kind::array) {
    const std::string& name = meaning_of(entry.array->type()).mask;
    Source mask = source;
    mask.path = Path(source.path).replace_filename(name);
    const ArrayPtr flags = name.empty() ? nullptr : list(mask).entries.at(0).array;
    return flags ? unless_masked(entry.array, flags) : entry.array;
  }
  std::vector<std::string> names;
  names.reserve(entry.members.size());
  for (const Entry::Member& member : entry.members) names.push_back(member.name);
  fail("{} is a group, where a dataset is needed. Name one as FILE:/path. The group holds: {}.",
       entry.where, list_some(names));
}

}  // namespace ladle
