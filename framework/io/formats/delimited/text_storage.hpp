#pragma once

#include "framework/io/formats/delimited/text_file.hpp"

namespace ladle::delimited {

struct TypedColumn {
  Index index = 0;  // in the file
  int reading = text;
  int time_digits = 0;
};

// What the blocks of all a table's files take, which no one file's storage can tell.
struct BlockNeed {
  Bytes largest = 0;  // with its work
  Bytes all = 0;
  Index rows = 0;

  void add(const TextFile& file);
};

// One column, or with two axes several. The cache holds blocks that are split into cells, so that
// all the columns share the parsing, and only those that are read are converted.
StoragePtr text_storage(std::shared_ptr<const TextFile> file, std::vector<TypedColumn> columns,
                        TableColumn::Form form, const ElementType& type, BlockNeed need);

}  // namespace ladle::delimited
