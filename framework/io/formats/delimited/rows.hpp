#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "framework/core/span.hpp"

// Arrow's parser knows nothing of comments, rows of empty cells or runs of blanks. These find the
// rows that it is to see. Their text holds no NUL, and one follows it.
namespace ladle::delimited {

struct Dialect {
  char delimiter = ',';  // a space stands for any run of blanks
  bool padded = false;   // blanks around cells do not count
  bool comments = true;
  Index columns = 0;
};

struct Line {
  enum class Kind { row, comment, empty, unclosed /* the text ends inside its quotes */ };

  Kind kind = Kind::row;
  std::string_view text;         // with any line ends inside quotes
  bool has_stray_quote = false;  // that closes a cell before its end
};

// Stops where `visit` returns false.
void for_each_line(std::string_view text, const Dialect& dialect,
                   const std::function<bool(const Line&)>& visit);

// The size of the lines that are surely whole, though more text may follow.
Bytes whole_lines(std::string_view text, const Dialect& dialect);

// Writes the row as the parser is to see it, and returns its end. `to` may be where the row lies.
char* copy_row(std::string_view row, const Dialect& dialect, char* to);

struct Rows {
  std::string_view text;
  Index count = 0;
  bool unclosed = false;
  bool is_unchanged = true;
  std::string doubtful;   // the first comment that could be a row
  std::string misquoted;  // the first row with a stray quote
  Index misquoted_row = 0;
  std::optional<Index> after_gap;  // the first row that an empty one parts from another
};

// Moves the rows of `text` together. The NUL's place may be used.
Rows keep_rows(HostSpan<char> text, const Dialect& dialect);

std::string_view trimmed(std::string_view cell);

}  // namespace ladle::delimited
