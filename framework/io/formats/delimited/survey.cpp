#include "framework/io/formats/delimited/survey.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "framework/core/text.hpp"

namespace ladle::delimited {
namespace {

// A job must have room for a block, and a rank keeps a list of them.
Bytes block_bytes_for(Bytes size) {
  return std::clamp<Bytes>(std::llround(8 * std::sqrt(static_cast<double>(size))), 32 * KiB, MiB);
}

// Deals out a file's blocks in order. Only this part of a survey is serial.
class Dealer {
 public:
  Dealer(const TextFile& file, Bytes first)
      : file_(file), size_(block_bytes_for(file.data.input().size())), offset_(first) {}

  // Gives the place of the next block, whose text it leaves in `text`. Empty at the end.
  Range next(std::string& text) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(ended_, true)) return {};
    text.assign(rest_);
    Bytes whole = 0;
    bool more = true;
    while (more && whole == 0) {
      if (std::ssize(text) > longest_row) {
        fail("{}:{}: the row is longer than the limit of {}, or a quote in it is never closed.",
             file_.name, file_.line_at(offset_), format_size(longest_row));
      }
      const Bytes size = std::max(size_ - std::ssize(text), std::ssize(text) / 2 + KiB);
      more = file_.append(offset_ + std::ssize(text), size, text);
      whole = more ? whole_lines(text, file_.dialect) : std::ssize(text);
    }
    ended_ = !more;
    rest_.assign(text, whole);
    text.resize(whole);
    offset_ += whole;
    return {offset_ - whole, offset_};
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }

 private:
  const TextFile& file_;
  Bytes size_;
  std::mutex mutex_;
  Bytes offset_;
  std::string rest_;
  bool ended_ = false;
};

// One thread's share.
class Surveyor {
 public:
  Surveyor(const TextFile& file, const Heading& heading)
      : file_(file), is_array_(heading.names.empty()) {}

  void run(Dealer& dealer) {
    while (true) {
      const Range block = dealer.next(text_);
      if (block.empty()) return;
      if (add(block)) continue;
      broken = block;
      return dealer.stop();
    }
  }

  Survey found;
  std::vector<Block> blocks;  // with only the numbers of their rows
  Range broken;

 private:
  bool add(Range block) {
    text_ += '\0';
    const Rows rows = keep_rows({text_.data(), block.size()}, file_.dialect);
    const Index columns = file_.dialect.columns;
    if (found.doubtful_comment.empty()) found.doubtful_comment = rows.doubtful;
    if (rows.unclosed || rows.count * columns > std::ssize(rows.text)) return false;
    if (rows.count == 0) return true;
    const Bytes cell_bytes = round_up(file_.cell_bytes(block.size(), rows.count), 64);
    memory_.resize(
        std::max(std::ssize(memory_), cell_bytes + file_.work_bytes(block.size(), rows.count)));
    const columnar::Cells cells = file_.cells_in(memory_, rows.count);
    if (!file_.arrow.split(rows.text, file_.dialect.delimiter, cells,
                           HostBytes(memory_).from(cell_bytes))) {
      return false;
    }
    if (!rows.misquoted.empty()) {
      found.misquoted.keep_first({&file_, block, rows.misquoted_row, excerpt(rows.misquoted)});
    }
    if (const auto row = rows.after_gap) {
      found.after_gap.keep_first({&file_, block, *row, excerpt(cells.at(*row, 0))});
    }
    blocks.push_back({block, {0, rows.count}, rows.is_unchanged});
    found.columns.resize(is_array_ ? 2 : columns, {.readings = is_array_ ? numbers : typed});
    const bool is_utf8 = file_.arrow.is_utf8(rows.text);
    for (Index column = 0; column < columns; ++column) {
      Evidence& evidence = found.columns[is_array_ ? (column + 1) / columns : column];
      for (Index row = 0; row < rows.count; ++row) {
        add_cell(cells.at(row, column), block, row, is_utf8, evidence);
      }
    }
    return true;
  }

  void add_cell(std::string_view cell, Range block, Index row, bool is_utf8,
                Evidence& evidence) const {
    const auto note = [&](Example& example) {
      if (example.file == nullptr) example = {&file_, block, row, excerpt(cell)};
    };
    evidence.longest = std::max(evidence.longest, std::ssize(cell));
    evidence.bytes += std::ssize(cell);
    const std::string_view value = trimmed(cell);
    if (names_null(value)) {
      (cell.empty() ? evidence.has_empty : evidence.has_named_null) = true;
      return;
    }
    if (evidence.values++ == 0) note(evidence.first);
    if (!is_utf8 && !file_.arrow.is_utf8(cell)) note(evidence.not_utf8);
    if (evidence.readings != 0) {
      evidence.readings = file_.reader.readings_of(value, evidence.readings, evidence.traits);
      if (evidence.readings == 0) note(evidence.untyped);
    }
    if (evidence.readings != 0 || looks_numeric(value)) ++evidence.numeric;
  }

  const TextFile& file_;
  bool is_array_;
  std::string text_;
  std::vector<std::byte> memory_;
};

[[noreturn]] void fail_in(const TextFile& file, const Heading& heading, Range block) {
  std::string text;
  file.append(block.begin, block.size(), text);
  for_each_line(text, file.dialect, [&](const Line& line) {
    const auto number = [&] {
      return file.line_at(block.begin + (line.text.data() - text.data()));
    };
    if (line.kind == Line::Kind::unclosed) {
      fail(
          "{}:{}: a quote in this row is never closed. If the file is truncated, copy or write it "
          "again.",
          file.name, number());
    }
    if (line.kind != Line::Kind::row) return true;
    const Index cells = std::ssize(file.cells_of(line.text, file.dialect));
    if (cells == file.dialect.columns) return true;
    const Index first_line = file.line_at(heading.first_line);
    const bool may_have_labels =
        !heading.names.empty() && cells == file.dialect.columns + 1 && number() == first_line + 1;
    fail(
        "{}:{}: the row {} has {} cells, but line {} has {}. If the file is not broken, give its "
        "`delimiter`, or the lines to `skip` above it.{}",
        file.name, number(), excerpt(line.text), cells, first_line, file.dialect.columns,
        may_have_labels ? " If each row starts with a label, as R's write.table saves them, give "
                          "that column a name too (col.names = NA)."
                        : "");
  });
  fail("{}:{}: the rows from here on cannot be parsed.", file.name, file.line_at(block.begin));
}

}  // namespace

void Example::keep_first(const Example& other) {
  if (file == nullptr || (file == other.file && other.block.begin < block.begin)) *this = other;
}

std::string Example::shown() const {
  return fmt::format("{} at {}:{}", cell, file->name, file->line_of(block, row));
}

void Evidence::add(const Evidence& other) {
  readings &= other.readings;
  traits.add(other.traits);
  values += other.values;
  numeric += other.numeric;
  has_empty |= other.has_empty;
  has_named_null |= other.has_named_null;
  longest = std::max(longest, other.longest);
  bytes += other.bytes;
  first.keep_first(other.first);
  untyped.keep_first(other.untyped);
  not_utf8.keep_first(other.not_utf8);
}

Survey survey(TextFile& file, const Heading& heading, ThreadPool& threads) {
  file.dialect = heading.dialect;
  Dealer dealer(file, heading.rows);
  Survey all;
  all.columns.resize(heading.names.empty() ? 2 : heading.names.size());
  Range broken;
  std::mutex mutex;
  threads.for_each(threads.size(), [&](Index) {
    Surveyor own(file, heading);
    own.run(dealer);
    const std::lock_guard lock(mutex);
    if (broken.empty() || (!own.broken.empty() && own.broken.begin < broken.begin))
      broken = own.broken;
    for (std::size_t i = 0; i < own.found.columns.size(); ++i)
      all.columns[i].add(own.found.columns[i]);
    all.doubtful_comment = std::max(all.doubtful_comment, own.found.doubtful_comment);
    all.misquoted.keep_first(own.found.misquoted);
    all.after_gap.keep_first(own.found.after_gap);
    file.blocks.insert(file.blocks.end(), own.blocks.begin(), own.blocks.end());
  });
  if (!broken.empty()) fail_in(file, heading, broken);
  std::sort(file.blocks.begin(), file.blocks.end(),
            [](const Block& a, const Block& b) { return a.bytes.begin < b.bytes.begin; });
  for (std::size_t i = 1; i < file.blocks.size(); ++i) {
    file.blocks[i].rows = shifted(file.blocks[i].rows, file.blocks[i - 1].rows.end);
  }
  return all;
}

}  // namespace ladle::delimited
