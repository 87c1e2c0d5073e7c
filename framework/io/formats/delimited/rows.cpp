#include "framework/io/formats/delimited/rows.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace ladle::delimited {
namespace {

bool is_blank(char c, const Dialect& dialect) {
  return c == ' ' || (c == '\t' && dialect.delimiter != '\t');
}

bool drops_blanks(const Dialect& dialect) { return dialect.padded || dialect.delimiter == ' '; }

bool is_comment(const char* line, const Dialect& dialect) {
  while (is_blank(*line, dialect)) ++line;
  if (*line != '#' || !dialect.comments) return false;
  constexpr std::array spreadsheet_errors{"#N/A",  "#DIV/0!", "#NAME?", "#NULL!",
                                          "#NUM!", "#REF!",   "#VALUE!"};
  return std::none_of(spreadsheet_errors.begin(), spreadsheet_errors.end(), [&](const char* cell) {
    return std::strncmp(line, cell, std::strlen(cell)) == 0;
  });
}

// A quote counts only at the start of a cell.
bool opens_cell(const char* line, const char* quote, const Dialect& dialect) {
  const char* before = quote;
  while (drops_blanks(dialect) && before != line && is_blank(before[-1], dialect)) --before;
  if (before == line) return true;
  return dialect.delimiter == ' ' ? before != quote : before[-1] == dialect.delimiter;
}

bool ends_cell(const char* at, const Dialect& dialect) {
  while (dialect.delimiter != ' ' && is_blank(*at, dialect)) ++at;
  return *at == dialect.delimiter || *at == '\n' || *at == '\r' || *at == '\0' || *at == '\t';
}

// With one column, "" is how writers spell a null.
bool is_empty(std::string_view line, const Dialect& dialect) {
  constexpr char end_of_dos_file = '\x1a';
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '"' && dialect.columns != 1 && line.substr(at, 2) == "\"\"" &&
        line.substr(at + 2, 1) != "\"") {
      ++at;
    } else if (c != dialect.delimiter && c != ' ' && c != '\t' && c != end_of_dos_file) {
      return false;
    }
  }
  return true;
}

Line line_at(const char* line, const Dialect& dialect) {
  if (is_comment(line, dialect)) return {Line::Kind::comment, {line, std::strcspn(line, "\r\n")}};
  const char* at = line;
  bool is_stray = false;
  while (*(at += std::strcspn(at, "\r\n\"")) == '"') {
    if (!opens_cell(line, at++, dialect)) continue;
    for (--at; *at == '"'; ++at) {  // a doubled quote closes the cell and opens it again
      at = strchrnul(at + 1, '"');
      if (*at == '\0') return {Line::Kind::unclosed, {line, at}};
    }
    is_stray |= !ends_cell(at, dialect);
  }
  return {
      is_empty({line, at}, dialect) ? Line::Kind::empty : Line::Kind::row, {line, at}, is_stray};
}

bool could_be_row(std::string_view comment, const Dialect& dialect) {
  if (comment.size() < 2 || comment[0] != '#' || comment[1] == ' ' || comment[1] == '#') {
    return false;
  }
  return std::count(comment.begin(), comment.end(), dialect.delimiter) + 1 == dialect.columns;
}

}  // namespace

void for_each_line(std::string_view text, const Dialect& dialect,
                   const std::function<bool(const Line&)>& visit) {
  for (const char* at = text.begin(); at < text.end();) {
    const Line line = line_at(at, dialect);
    at = line.text.end();
    at += std::strspn(at, "\r");
    if (*at == '\n') ++at;
    if (line.kind == Line::Kind::empty) at += std::strspn(at, "\r\n");
    if (!visit(line)) return;
  }
}

Bytes whole_lines(std::string_view text, const Dialect& dialect) {
  if (text.find('"') == std::string_view::npos) {
    return static_cast<Bytes>(text.find_last_of("\r\n") + 1);
  }
  Bytes whole = 0;
  for_each_line(text, dialect, [&](const Line& line) {
    if (line.text.end() != text.end()) whole = line.text.end() + 1 - text.begin();
    return true;
  });
  return whole;
}

char* copy_row(std::string_view row, const Dialect& dialect, char* to) {
  if (!drops_blanks(dialect)) {
    if (to != row.data()) std::memmove(to, row.data(), row.size());
    return to + row.size();
  }
  bool in_quotes = false, may_open = true, starts_cell = true;
  const char* blanks = nullptr;  // the first of those that are not yet written
  for (const char& letter : row) {
    const char c = letter;
    if (!in_quotes && is_blank(c, dialect)) {
      if (blanks == nullptr && !starts_cell) blanks = &letter;
      continue;
    }
    if (blanks != nullptr && dialect.delimiter == ' ') {
      *to++ = ' ';
      may_open = true;
    } else if (blanks != nullptr && c != dialect.delimiter) {
      while (blanks != &letter) *to++ = *blanks++;
      may_open = false;
    }
    blanks = nullptr;
    *to++ = c;
    starts_cell = !in_quotes && c == dialect.delimiter;
    const bool closes = in_quotes && c == '"';
    in_quotes = in_quotes ? !closes : may_open && c == '"';
    may_open = starts_cell || closes;
  }
  return to;
}

Rows keep_rows(HostSpan<char> text, const Dialect& dialect) {
  Rows rows;
  char* end = text.data();
  bool has_gap = false;
  for_each_line({text.begin(), text.end()}, dialect, [&](const Line& line) {
    if (line.kind == Line::Kind::row) {
      if (line.has_stray_quote && rows.misquoted.empty()) {
        rows.misquoted = line.text;
        rows.misquoted_row = rows.count;
      }
      if (has_gap && !rows.after_gap) rows.after_gap = rows.count;
      end = copy_row(line.text, dialect, end);
      rows.is_unchanged &= end == line.text.end() && *end == '\n';
      *end++ = '\n';
      ++rows.count;
    } else if (line.kind == Line::Kind::comment && rows.doubtful.empty()) {
      if (could_be_row(line.text, dialect)) rows.doubtful = line.text;
    }
    has_gap |= line.kind == Line::Kind::empty && rows.count > 0;
    rows.unclosed = line.kind == Line::Kind::unclosed;
    return true;
  });
  rows.text = {text.data(), end};
  rows.is_unchanged &= end == text.end() && !drops_blanks(dialect);
  return rows;
}

std::string_view trimmed(std::string_view cell) {
  while (!cell.empty() && (cell.front() == ' ' || cell.front() == '\t')) cell.remove_prefix(1);
  while (!cell.empty() && (cell.back() == ' ' || cell.back() == '\t')) cell.remove_suffix(1);
  return cell;
}

}  // namespace ladle::delimited
