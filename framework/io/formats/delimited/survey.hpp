#pragma once

#include "framework/core/threads/thread_pool.hpp"
#include "framework/io/formats/delimited/heading.hpp"

namespace ladle::delimited {

// A cell, for a message.
struct Example {
  const TextFile* file = nullptr;  // null if there is none
  Range block;
  Index row = 0;
  std::string cell;

  void keep_first(const Example& other);
  std::string shown() const;  // "\"abc\" at FILE:12"
};

// What a column's cells show.
struct Evidence {
  Readings readings = typed;  // that suit all but the nulls
  Traits traits;
  Index values = 0;
  Index numeric = 0;  // values that look like numbers or dates
  bool has_empty = false;
  bool has_named_null = false;
  Bytes longest = 0;
  Bytes bytes = 0;
  Example first;
  Example untyped;  // the one that left it no reading
  Example not_utf8;

  void add(const Evidence& other);
};

struct Survey {
  // For an array there are two: for its last column, and before that for all the others.
  std::vector<Evidence> columns;
  std::string doubtful_comment;
  Example misquoted;  // a row with a quote that closes a cell before its end
  Example after_gap;  // a cell below an empty row
};

// Reads all the rows, checks their lengths, and fills in the file's blocks.
Survey survey(TextFile& file, const Heading& heading, ThreadPool& threads);

}  // namespace ladle::delimited
