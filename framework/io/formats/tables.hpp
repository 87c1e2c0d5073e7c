#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "framework/io/array/entry.hpp"
#include "framework/io/array/storage.hpp"

// Formats that hold one table: Parquet, Arrow and delimited text. A column's type depends on its
// values, and on those in the table's other files, so the files are opened together.
namespace ladle {

struct TablePart {
  enum class Format { parquet, arrow, text, gzipped_text };

  InputFile file;
  Format format;
  Source source;

  bool is_text() const { return format == Format::text || format == Format::gzipped_text; }
};

using Needed = std::optional<std::vector<std::string>>;  // names of columns; none means all

// An entry for each part.
std::vector<Entry> open_table(const std::vector<TablePart>& parts, const Needed& needed);

// The one column that the source names, or else all side by side, with the parts end to end.
ArrayPtr open_table_as_array(const std::vector<TablePart>& parts,
                             const std::vector<std::string>& warnings);

// The rest is for the readers of these formats.

struct TableColumn {
  enum class Form {
    values,   // with NaN, NaT or zeros for nulls
    missing,  // a boolean for each
    numbers,  // as float64, with NaN for nulls
  };
  using Open = std::function<StoragePtr(Form, const ElementType&)>;  // strings may be widened

  std::string name;
  std::string problem;  // a whole message
  ElementType type;     // of size 0 if it has only nulls, and so takes that of other parts
  Shape row_shape;
  bool has_nulls = false;
  Bytes string_bytes = 0;               // of all, without padding
  Bytes shortest_with_nul = INT64_MAX;  // of the strings that end in one
  bool is_index = false;                // it labels the rows, so a matrix leaves it out
  std::vector<std::string> warnings;
  Open open;
};

struct TableFile {
  std::string where;
  Index rows = 0;
  std::vector<TableColumn> columns;
  bool is_array = false;  // its one column has no name
  Bytes held_bytes = 0;
  // Those columns as a matrix of float64, where the file lies row by row.
  std::function<StoragePtr(const std::vector<Index>&)> open_rows;
};

std::vector<TableFile> open_columnar(const std::vector<TablePart>& parts, const Needed& needed);
std::vector<TableFile> open_delimited(const std::vector<TablePart>& parts);

// Adds the columns that folders such as year=2024 stand for.
void add_partitions(const std::vector<TablePart>& parts, std::vector<TableFile>& files);

// The parts' files, whose columns agree in all that no single file can decide.
std::vector<TableFile> open_table_files(const std::vector<TablePart>& parts, const Needed& needed);

// What a job calls columns of these names. Each becomes a path in the output, so it must be one,
// and no other column's or its group's.
std::vector<std::string> as_paths(const std::vector<std::string>& names);

// In what the same numbers in two parts of a column would be other times, if in anything.
std::optional<std::string> difference_in_times(const TableColumn& a, const TableColumn& b);

// The column in one of its forms.
FoundArray found_column(const TableFile& file, const TableColumn& column, TableColumn::Form form);

// Fails, with the names that the file has.
[[noreturn]] void fail_no_column(const TableFile& file, const std::string& name);

// Whether a job that names `wanted` means the column, or a struct that holds it.
bool names_column(std::string_view wanted, std::string_view column);

// The element that stands for a null.
std::vector<std::byte> null_element(TableColumn::Form form, const ElementType& type);

// For the reading that planning takes. No job has threads by then.
int planning_threads(const std::vector<TablePart>& parts);

}  // namespace ladle
