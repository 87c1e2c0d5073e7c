#include "framework/job/paths.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "framework/core/text.hpp"

namespace ladle {
namespace {

namespace fs = std::filesystem;
constexpr auto nowhere = std::string::npos;

// The NAME of a "{NAME}" that starts at `at`, or nothing.
std::string braced_name(const std::string& text, std::size_t at) {
  std::size_t end = at + 1;
  const auto in_name = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  while (end < text.size() && in_name(text[end])) ++end;
  return text[at] == '{' && text[end] == '}' ? text.substr(at + 1, end - at - 1) : "";
}

std::string variable(const Value& value, const std::string& name) {
  const Environment& environment = value.document().environment;
  const auto found = environment.find(name);
  if (found == environment.end() || found->second.empty()) {
    value.refuse(fmt::format("the environment variable {} is not set.", name));
  }
  return found->second;
}

std::string expand(const Value& value) {
  if (!value.is(Node::Kind::scalar) || value.text().empty()) value.expected("a path");
  const std::string& text = value.text();
  if (text.starts_with('$') && !text.starts_with("${")) {
    value.refuse("write an environment variable as ${NAME}, with the braces.");
  }
  if (const auto scheme = text.find("://"); scheme != nowhere && scheme < text.find('.')) {
    value.refuse("Ladle reads and writes files, not URLs.");
  }
  const bool from_home = text == "~" || text.starts_with("~/");
  std::string expanded = from_home ? variable(value, "HOME") : "";
  for (std::size_t at = from_home ? 1 : 0; at < text.size(); ++at) {
    if (text[at] == '$' && text[at + 1] == '{') {
      const std::string name = braced_name(text, at + 1);
      if (name.empty()) value.refuse("`${` must start an environment variable, as in ${NAME}.");
      expanded += variable(value, name);
      at += name.size() + 2;
    } else if (const std::string name = braced_name(text, at);
               !name.empty() &&
               (name != "table" || value.key() == "output")) {  // a sort fills it in
      value.refuse(
          fmt::format("`{{{0}}}` in a path is reserved. For a variable, write ${{{0}}}.", name));
    } else {
      expanded += text[at];
    }
  }
  return expanded;
}

bool looks_like_hdf5(const Path& file) {
  constexpr std::array extensions{".h5", ".hdf5", ".hdf", ".he5", ".h5ad", ".nc", ".nxs", ".mat"};
  const std::string extension = lower_case(file.extension().string());
  return std::find(extensions.begin(), extensions.end(), extension) != extensions.end();
}

// The colon that ends FILE in "FILE:/path" or "FILE:path", if any does: names may hold colons too.
std::size_t dividing_colon(const Path& folder, const std::string& text) {
  std::error_code ignored;
  if (text.find(':') == nowhere || fs::exists(folder / text, ignored)) return nowhere;
  for (auto at = text.find(':', 1); at != nowhere; at = text.find(':', at + 1)) {
    const Path file = folder / text.substr(0, at);
    if (text[at + 1] == '/' ? !fs::is_directory(file.string() + ":", ignored)
                            : looks_like_hdf5(file) || fs::is_regular_file(file, ignored)) {
      return at;
    }
  }
  return nowhere;
}

std::pair<Path, std::string> read_file_and_path(const Value& value) {
  const Path& folder = value.document().folder;
  const std::string text = expand(value);
  const std::size_t colon = dividing_colon(folder, text);
  if (colon == nowhere) return {folder / text, ""};
  return {folder / text.substr(0, colon), read_object_path(value, text.substr(colon + 1))};
}

// An input keeps its own name, even as a link: virtual datasets are found beside it.
Path input_path(const Path& file) { return resolve(file.parent_path()) / file.filename(); }

Path read_path(const Value& value) { return value.document().folder / expand(value); }

std::string read_dtype(const Value& value) {
  const std::string& typed = value.name();
  // Letter case is forgiven, except where NumPy gives it a meaning.
  if (const auto at = typed.find('U'); at != nowhere && std::isdigit(typed[at + 1] & 0xff) != 0) {
    value.refuse(fmt::format(
        "{} is UTF-32 text in NumPy, which Ladle cannot read. Unsigned integers have a small u.",
        typed));
  }
  std::string upper = typed;
  for (char& letter : upper) letter = letter == 's' ? 'S' : letter;
  for (const std::string& spelling : {typed, lower_case(typed), upper}) {
    if (parse_dtype(spelling)) return spelling;
  }
  value.expected("a NumPy type, such as f8, >i4, complex128 or S100");
}

std::string read_delimiter(const Value& value) {
  std::string typed = lower_case(value.text());
  if (typed == "tab" || typed == "\\t" || typed == "\t") return "\t";
  if (typed == "space" || typed == "spaces" || typed == " ") return " ";
  if (typed.size() != 1 || std::ispunct(typed[0] & 0xff) == 0 || typed == "\"") {
    value.expected("a mark such as \",\" or \";\", or tab or space");
  }
  return typed;
}

std::string read_date_format(const Value& value) {
  if (value.text().find('%') == nowhere) value.expected("a format such as \"%d/%m/%Y\"");
  return value.text();
}

OutputName read_output(const Value& value) {
  const auto [file, group] = read_file_and_path(value);
  if (!file.has_filename() || file.filename() == "." || file.filename() == "..") {
    value.expected("a file, such as results/sorted.h5");
  }
  if (group == "/ladle" || group.starts_with("/ladle/")) {
    value.refuse("the group /ladle is Ladle's own. Choose another.");
  }
  return {resolve(file), group.empty() ? "/" : group};
}

// Only a `file` without a `path` beside it may hold one.
void locate(const Value& file, bool has_path, Source& source) {
  const auto& held = file.document().held;
  if (const auto named = file.is(Node::Kind::scalar) ? held.find(file.text()) : held.end();
      named != held.end()) {
    std::tie(source.file, source.held) = *named;
    return;
  }
  if (has_path) source.file = read_path(file);
  if (!has_path) std::tie(source.file, source.path) = read_file_and_path(file);
  source.file = input_path(source.file);
}

void finish_source(const Members& members, Source& source) {
  locate(members.required("file"), members["path"].has_value(), source);
  for (const char* key : {"shape", "offset"}) {
    if (const auto raw = members[key]; raw && source.dtype.empty()) {
      raw->refuse(fmt::format("`{}` is for raw binary files, which also need `dtype`.", key));
    }
  }
}

}  // namespace

Environment variables_in(const std::string& text) {
  Environment environment;
  const auto add = [&](const std::string& name) {
    if (const char* value = std::getenv(name.c_str())) environment[name] = value;
  };
  add("HOME");
  std::string narrow = text;
  std::erase(narrow, '\0');  // the text may be UTF-16
  for (auto at = narrow.find("${"); at != nowhere; at = narrow.find("${", at + 1)) {
    add(braced_name(narrow, at + 1));
  }
  return environment;
}

std::string read_object_path(const Value& value, const std::string& text) {
  std::string path;
  for (const Path& part : Path(text).relative_path()) {
    if (part == "..") value.refuse("a path inside an HDF5 file cannot hold `..`.");
    if (!part.empty() && part != ".") path += "/" + part.string();
  }
  return path.empty() ? "/" : path;
}

Path resolve(const Path& path) {
  constexpr int most_links = 40;
  Path resolved = fs::absolute(path);
  for (int link = 0; link < most_links; ++link) {
    std::error_code error;
    const Path canonical = fs::weakly_canonical(resolved, error);
    resolved = error ? resolved.lexically_normal() : canonical;
    const Path target = fs::read_symlink(resolved, error);  // of a link that dangles
    if (error) break;
    resolved = resolved.parent_path() / target;
  }
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

namespace form {

Form<Path> path() {
  return {read_path, [](const Path& file) { return text_settings(file); }, dtype().schema};
}

Form<Source> source() {
  const auto inner_path = [](const Value& value) { return read_object_path(value, expand(value)); };
  const auto layout =
      choice<Layout>({{"row_major", Layout::row_major}, {"column_major", Layout::column_major}});
  Form<Source> whole = map<Source>(
      {"source",
       {{"file", &Source::file, path(), "A file, a glob or a folder of parts"},
        {"path", &Source::path, text(inner_path), "A dataset, group or column in the file"},
        {"layout", &Source::layout, layout, "column_major for Fortran and Julia files"},
        {"dtype", &Source::dtype, dtype(), "Makes the file raw binary: f8, >i4, c16, S100"},
        {"shape", &Source::shape, list(integer(0)), "Of a raw file"},
        {"offset", &Source::offset, size(), "Bytes to skip in a raw file"},
        {"select", &Source::select, integer(0), "Take one index of the first axis"},
        {"packed", &Source::packed_lower, choice<bool>({{"lower", true}}),
         "A symmetric matrix's lower triangle, row by row"},
        {"count", &Source::count, integer(1), "How many files the glob must match"},
        {"delimiter", &Source::delimiter, text(read_delimiter),
         "Of text: one character, tab or space"},
        {"header", &Source::header, flag(), "Whether the first row of text names its columns"},
        {"skip", &Source::skip, integer(0), "Lines of text to skip"},
        {"decimal", &Source::decimal, choice<std::string>({{".", "."}, {",", ","}}),
         "The decimal mark of text"},
        {"dates", &Source::dates, text(read_date_format), "How text spells dates: %d/%m/%Y"},
        {"comments", &Source::comments, flag(), "Whether lines that start with # are skipped"},
        {"text", &Source::text, list(name()), "Columns to keep as text"}},
       {.all_of = {"file"}},
       finish_source});
  whole.settings = [keys = whole.settings](const Source& one) {
    return Settings{keys(one).text, {one}};
  };
  return abbreviated(whole, path().schema.described("FILE or FILE:/path"), [](const Value& value) {
    Source one;
    locate(value, false, one);
    return one;
  });
}

Form<OutputName> output() {
  // Its group heads a job's settings, and its file may be moved.
  return {read_output, [](const OutputName&) { return Settings{}; }, path().schema};
}

Form<std::string> object_path() {
  return text([](const Value& value) { return read_object_path(value, value.name()); });
}

Form<std::string> dtype() { return text(read_dtype); }

}  // namespace form
}  // namespace ladle
