#pragma once

#include <string>
#include <vector>

#include "framework/io/files/inflated_file.hpp"
#include "framework/io/formats/delimited/cells.hpp"
#include "framework/io/formats/delimited/rows.hpp"
#include "framework/io/formats/tables.hpp"

namespace ladle::delimited {

inline constexpr Bytes longest_row = 32 * MiB;

// Whole lines of a file. Each block can be parsed alone, and so on any thread.
struct Block {
  Range bytes;  // of the text, once inflated
  Range rows;
  bool is_tidy = false;  // its text is just what the parser is to see
};

struct TextFile {
  explicit TextFile(const TablePart& part);

  // Appends up to `size` bytes from `offset` on, and says whether there may be more.
  bool append(Bytes offset, Bytes size, std::string& text) const;

  std::vector<std::string> cells_of(std::string_view row, const Dialect& as) const;

  // For messages: these read the file up to there.
  Index line_at(Bytes offset) const;
  Index line_of(Range block, Index row) const;

  // The memory that a block's cells take, and that splitting it takes besides.
  Bytes cell_bytes(Bytes text, Index rows) const;
  Bytes work_bytes(Bytes text, Index rows) const;
  columnar::Cells cells_in(HostBytes memory, Index rows) const;

  std::string name;
  Source source;
  const columnar::Library& arrow;
  CellReader reader;
  InflatedFile data;
  std::uint64_t id = unique_id();

  Dialect dialect;
  std::vector<Block> blocks;  // that have rows
};

}  // namespace ladle::delimited
