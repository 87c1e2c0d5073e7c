#include "framework/io/formats/delimited/heading.hpp"

#include <algorithm>
#include <map>

#include "framework/core/text.hpp"

namespace ladle::delimited {
namespace {

using Strings = std::vector<std::string>;

constexpr std::size_t sampled_rows = 100;
constexpr Bytes sampled_bytes = 256 * KiB;  // but always three rows

struct Row {
  Range bytes;  // in the file
  Strings cells;
  bool follows_gap = false;
  std::string_view comment;  // on the line above

  Index width() const { return std::ssize(cells); }
};

// The first rows, as one dialect sees them.
struct Sample {
  Dialect dialect;
  std::vector<Row> rows;
  Index agreeing = 0;  // rows that have dialect.columns, the commonest number
};

class Sniffer {
 public:
  explicit Sniffer(const TextFile& file) : file_(file), source_(file.source) { read_start(); }

  Heading heading() const {
    Sample sample = best_sample();
    if (sample.rows.empty()) fail("{} has no rows. Copy or write it again.", file_.name);
    const std::vector<Row> title =
        source_.skip || source_.header == false ? std::vector<Row>() : take_title(sample);
    const Row& first = sample.rows.front();
    sample.dialect.columns = first.width();
    Heading heading{sample.dialect, {}, first.bytes.begin, first.bytes.begin};
    find_names(sample, heading);
    if (!std::all_of(title.begin(), title.end(), [&](const Row& row) {
          return is_words(row) || sample.dialect.delimiter == ' ';
        })) {
      heading.warning = fmt::format(
          "{} has numbers above its header, which are skipped. If that is right, say `skip: {}`.",
          file_.name, line_of(first) - 1);
    }
    for (std::string& name : heading.names) {
      name = std::string(trimmed(name));
      if (file_.arrow.is_utf8(name)) continue;
      fail("{}:{}: the name {} is not UTF-8. Convert the file, as with iconv -f cp1252 -t utf-8.",
           file_.name, line_of(first), excerpt(name));
    }
    return heading;
  }

 private:
  Index line_of(const Row& row) const { return file_.line_at(row.bytes.begin); }

  Dialect plain(char delimiter) const { return {delimiter, false, source_.comments != false, 1}; }

  void read_start() {
    for (bool more = true; more;) {
      if (std::ssize(text_) > 4 * longest_row) {
        fail("{} has no row in its first {}, which is the limit.", file_.name,
             format_size(4 * longest_row));
      }
      more = file_.append(std::ssize(text_), std::max(32 * KiB, std::ssize(text_)), text_);
      start_ = text_.starts_with("\xef\xbb\xbf") ? 3 : 0;
      for (Index line = 0; line < source_.skip.value_or(0) && start_ < text_.size(); ++line) {
        start_ = std::min(text_.find_first_of("\r\n", start_), text_.size() - 1);
        start_ += text_.compare(start_, 2, "\r\n") == 0 ? 2 : 1;
      }
      is_whole_ = !more;
      std::size_t rows = 0;
      for_each_line(rest(), plain(','), [&](const Line& line) {
        if (std::ssize(line.text) > longest_row) {
          fail("{}:{}: the row is longer than the limit of {}, or a quote in it is never closed.",
               file_.name, file_.line_at(line.text.data() - text_.data()),
               format_size(longest_row));
        }
        rows += line.kind == Line::Kind::row ? 1 : 0;
        return rows <= sampled_rows;
      });
      if (rows > (std::ssize(text_) >= sampled_bytes ? 3 : sampled_rows)) return;
    }
  }

  std::string_view rest() const { return std::string_view(text_).substr(start_); }

  Sample sample_as(const Dialect& dialect) const {
    Sample sample{dialect};
    sample.dialect.columns = 0;
    Row next;
    std::map<Index, Index> widths;
    for_each_line(rest(), sample.dialect, [&](const Line& line) {
      if (line.kind == Line::Kind::empty) next.follows_gap = true;
      if (line.kind == Line::Kind::comment) next.comment = line.text;
      if (line.kind == Line::Kind::empty || line.kind == Line::Kind::comment) return true;
      if (!is_whole_ && line.text.end() == rest().end()) return false;
      next.bytes = shifted({0, std::ssize(line.text)}, line.text.data() - text_.data());
      next.cells = file_.cells_of(line.text, dialect);
      if (next.cells.empty()) return false;
      ++widths[next.width()];
      sample.rows.push_back(std::exchange(next, {}));
      return sample.rows.size() < sampled_rows;
    });
    for (const auto& [width, rows] : widths) {
      if (rows < sample.agreeing) continue;
      sample.agreeing = rows;
      sample.dialect.columns = width;
    }
    return sample;
  }

  // Blanks count, unless the first full row has them around its cells too.
  Sample sample_with(char delimiter) const {
    Sample sample = sample_as(plain(delimiter));
    const auto is_full = [&](const Row& row) { return row.width() == sample.dialect.columns; };
    const auto row = std::find_if(sample.rows.begin(), sample.rows.end(), is_full);
    const auto is_padded = [](const std::string& cell) { return trimmed(cell) != cell; };
    if (row == sample.rows.end() || std::none_of(row->cells.begin(), row->cells.end(), is_padded)) {
      return sample;
    }
    sample.dialect.padded = true;
    return sample_as(sample.dialect);
  }

  // The delimiter that gives most rows the same number of cells.
  Sample best_sample() const {
    if (!source_.delimiter.empty()) return sample_with(source_.delimiter[0]);
    const bool commas_are_decimal = source_.decimal == "," && text_.find('"') == std::string::npos;
    Sample best = sample_with(commas_are_decimal ? ';' : ',');
    best.agreeing = 0;
    for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
      if (delimiter == ',' && commas_are_decimal) continue;
      if (delimiter != ' ' && text_.find(delimiter) == std::string::npos) continue;
      Sample sample = sample_with(delimiter);
      if (sample.dialect.columns < 2 || sample.agreeing < best.agreeing) continue;
      const bool ties = sample.agreeing == best.agreeing;  // as where tabs and spaces are mixed
      if (ties &&
          (delimiter != ' ' || is_numbers(best.rows.back()) || !is_numbers(sample.rows.back())))
        continue;
      if (delimiter != ' ' || has_typed_column(sample, sample.rows.size() / 2, numbers)) {
        best = std::move(sample);
      } else if (best.agreeing == 0 && sample.agreeing == std::ssize(sample.rows)) {
        fail(
            "{} may be one column of text, or {} with spaces between them. Say `delimiter: \",\"` "
            "or `delimiter: space`.",
            file_.name, sample.dialect.columns);
      }
    }
    return best;
  }

  bool suits(std::string_view cell, Readings readings) const {
    Traits ignored;
    return !names_null(trimmed(cell)) &&
           file_.reader.readings_of(trimmed(cell), readings, ignored) != 0;
  }
  bool is_word(std::string_view cell) const {
    return !names_null(trimmed(cell)) && !suits(cell, typed);
  }

  bool is_numbers(const Row& row) const {
    return std::all_of(row.cells.begin(), row.cells.end(), [&](const std::string& cell) {
      return names_null(trimmed(cell)) || suits(cell, numbers);
    });
  }

  bool is_words(const Row& row) const {
    return std::none_of(row.cells.begin(), row.cells.end(),
                        [&](const std::string& cell) { return suits(cell, typed); });
  }

  // Whether the column has such values in the full rows from `first` on, and no others.
  bool is_typed(const Sample& sample, std::size_t first, Index column, Readings readings) const {
    bool any = false;
    for (std::size_t i = first; i < sample.rows.size(); ++i) {
      const Row& row = sample.rows[i];
      if (row.width() != sample.dialect.columns || names_null(trimmed(row.cells[column]))) continue;
      if (!suits(row.cells[column], readings)) return false;
      any = true;
    }
    return any;
  }

  bool has_typed_column(const Sample& sample, std::size_t first, Readings readings) const {
    for (Index column = 0; column < sample.dialect.columns; ++column) {
      if (is_typed(sample, first, column, readings)) return true;
    }
    return false;
  }

  // Whether the row has a word above numbers or dates.
  bool is_surely_header(const Sample& sample, std::size_t index) const {
    const Row& row = sample.rows[index];
    if (row.width() != sample.dialect.columns) return false;
    for (Index column = 0; column < row.width(); ++column) {
      if (is_word(row.cells[column]) && is_typed(sample, index + 1, column, typed)) return true;
    }
    return false;
  }

  // A title has words in its first cell alone, or another number of cells, or a gap or a fuller
  // header below it. It is dropped only above a header, since otherwise it may be one.
  std::vector<Row> take_title(Sample& sample) const {
    auto& rows = sample.rows;
    const auto is_empty = [](const std::string& cell) { return trimmed(cell).empty(); };
    const auto has_empty = [&](const Row& row) {
      return std::any_of(row.cells.begin() + 1, row.cells.end(), is_empty);
    };
    const auto is_heading = [&](const Row& row) {
      return sample.dialect.columns > 1 && is_word(row.cells[0]) &&
             std::all_of(row.cells.begin() + 1, row.cells.end(), is_empty);
    };
    bool is_plain_title = true;
    for (std::size_t i = 0; i + 1 < rows.size(); ++i) {
      const bool is_full = rows[i].width() == sample.dialect.columns && !is_heading(rows[i]);
      const bool spans = has_empty(rows[i]) && !has_empty(rows[i + 1]);  // several columns' names
      const bool is_set_off = (rows[i + 1].follows_gap || spans) && is_words(rows[i + 1]) &&
                              is_surely_header(sample, i + 1);
      if (is_full && !is_set_off) {
        const bool is_apart =
            is_plain_title && i > 0 && (rows[i].follows_gap || rows[0].width() == 1);
        if (!is_surely_header(sample, i) && !(is_apart && is_words(rows[i]))) break;
        std::vector<Row> title(rows.begin(), rows.begin() + static_cast<Index>(i));
        rows.erase(rows.begin(), rows.begin() + std::ssize(title));
        return title;
      }
      is_plain_title &= is_heading(rows[i]);
    }
    return {};
  }

  // The cells of the comment above the first row, if there are as many.
  Strings names_in_comment(const Sample& sample) const {
    std::string_view comment = trimmed(sample.rows[0].comment);
    comment.remove_prefix(std::min(comment.find_first_not_of('#'), comment.size()));
    Strings names = comment.empty() ? Strings() : file_.cells_of(comment, sample.dialect);
    return std::ssize(names) == sample.dialect.columns ? names : Strings();
  }

  // pandas heads columns that have no names with 0, 1, 2.
  bool counts_columns(const Sample& sample) const {
    const Strings& cells = sample.rows[0].cells;
    const std::size_t first = cells[0].empty() ? 1 : 0;
    for (std::size_t i = first; i < cells.size(); ++i) {
      if (cells[i] != std::to_string(i - first)) return false;
    }
    if (cells.size() < 2 || sample.rows.size() < 2) return false;
    const Strings& below = sample.rows[1].cells;
    return first == 1 || std::none_of(below.begin(), below.end(), [&](const std::string& cell) {
             return suits(cell, only(integer));
           });
  }

  // Whether its integers could number the columns below: they count from 0, or rise as years and
  // wavelengths do, above no other integer.
  bool may_number_columns(const Sample& sample) const {
    const auto is_integer = [&](const std::string& cell) { return suits(cell, only(integer)); };
    std::vector<std::int64_t> values;
    for (const std::string& cell : sample.rows[0].cells) {
      if (!is_integer(cell)) return false;
      values.push_back(file_.reader.to_integer(trimmed(cell), integer, 0).value_or(0));
    }
    if (sample.rows.size() < 3 ||
        std::ranges::adjacent_find(values, std::greater_equal()) != values.end()) {
      return false;
    }
    const bool counts = values.front() == 0 && values.back() == std::ssize(values) - 1;
    const bool stands_out =
        std::all_of(sample.rows.begin() + 1, sample.rows.end(),
                    [&](const Row& row) { return std::ranges::none_of(row.cells, is_integer); });
    return values.size() == 1 ? counts && stands_out : counts || stands_out;
  }

  // Whether the first row has a null where the others have values. Rows' labels have no name.
  bool has_null_value(const Sample& sample) const {
    const Strings& cells = sample.rows[0].cells;
    for (Index column = cells[0].empty() ? 1 : 0; column < std::ssize(cells); ++column) {
      if (names_null(trimmed(cells[column])) && is_typed(sample, 1, column, typed)) return true;
    }
    return false;
  }

  void find_names(const Sample& sample, Heading& heading) const {
    const Row& first = sample.rows[0];
    const bool has_value = std::any_of(first.cells.begin(), first.cells.end(),
                                       [&](const std::string& cell) { return suits(cell, typed); });
    const bool is_array = is_numbers(first);
    const bool is_sure = is_surely_header(sample, 0);
    const Strings commented = is_sure ? Strings() : names_in_comment(sample);
    // Any sentence has a number of words.
    const bool may_be_commented =
        !commented.empty() && sample.dialect.delimiter != ' ' && first.width() > 1;

    if (source_.header == false || (!source_.header && is_array && !counts_columns(sample))) {
      const auto has_word = [&](const Row& row) {
        return std::any_of(row.cells.begin(), row.cells.end(),
                           [&](const std::string& cell) { return is_word(cell); });
      };
      const bool is_table =
          source_.header && std::any_of(sample.rows.begin(), sample.rows.end(), has_word);
      if (!is_array || is_table) heading.names.resize(first.cells.size());
      if (source_.header || !may_number_columns(sample)) return;
      heading.warning = fmt::format(
          "{}:{} is taken for the first row, though its integers may name the columns. Say "
          "`header: true` or `header: false`.",
          file_.name, line_of(first));
    } else if (!commented.empty() && has_value &&
               (source_.header || (may_be_commented && !is_array))) {
      heading.names = commented;
    } else if (source_.header || is_sure ||
               (!has_value && !may_be_commented && !has_null_value(sample))) {
      heading.names = first.cells;
      heading.rows = first.bytes.end;
      if (!has_value || source_.header) return;
      heading.warning = fmt::format(
          "{}:{} is taken for the header, though it has numbers. If that is right, say `header: "
          "true`.",
          file_.name, line_of(first));
    } else {
      fail(
          "{}:{}: {} may be the header, or the first row. Say `header: true` or `header: false`{}.",
          file_.name, line_of(first),
          excerpt(std::string_view(text_).substr(first.bytes.begin, first.bytes.size())),
          may_be_commented ? ", or `comments: false` if the line above is the header" : "");
    }
  }

  const TextFile& file_;
  const Source& source_;
  std::string text_;
  std::size_t start_ = 0;  // past a byte order mark, and the lines to skip
  bool is_whole_ = false;
};

}  // namespace

Heading read_heading(const TextFile& file) { return Sniffer(file).heading(); }

}  // namespace ladle::delimited
