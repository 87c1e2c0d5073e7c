#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/span.hpp"

// What Ladle asks of Arrow C++, in none of its types. The folder module/ implements it as a shared
// library, which calls nothing of Ladle's, and fails with a phrase in a std::exception.
namespace ladle::columnar {

// The most that a page of Parquet, or a column of one of Arrow's batches, may expand to.
inline constexpr Bytes largest_expansion = 2 * GiB;

struct Column {
  enum class Kind { null, boolean, signed_integer, unsigned_integer, floating, text, bytes };

  std::string name;  // with slashes, inside a struct
  Kind kind = Kind::null;
  Bytes size = 0;         // of a value, or of the string_view that stands for text and bytes
  std::string time;       // NumPy's name for dates and durations
  std::string zone;       // of timestamps, which are then in UTC
  std::string extension;  // a program's own type, whose meaning only that program knows
  bool is_list = false;
  bool is_rounded = false;  // decimals with more digits than a double has
  std::string problem;      // why it cannot be read

  bool is_string() const { return kind == Kind::text || kind == Kind::bytes; }
};

// Consecutive values of a column. Lists lie end to end, and a null list gives a null for each item.
struct Values {
  const std::byte* data = nullptr;
  const bool* valid = nullptr;  // null if all are
  Index count = 0;
};
using Visit = std::function<void(const Values&)>;

// What must be known of a column in one row group or batch, before a job can be planned.
struct Facts {
  Index rows = 0;
  std::optional<Index> width;  // the values in a row; unknown if all are null lists
  Bytes work = 0;              // that reading it takes
  bool has_nulls = false;
  Bytes longest = 0;  // of strings
  Bytes string_bytes = 0;
  Bytes shortest_with_nul = INT64_MAX;  // of the strings that end in one
};

// An open file. Its reads go through Ladle, which words their errors.
struct Input {
  int descriptor = -1;
  Bytes size = 0;
  std::function<void(Bytes offset, HostBytes to)> read;
};

// The metadata of a file of columns, whose rows lie in groups. Any number of threads may use it.
class ColumnFile {
 public:
  virtual ~ColumnFile() = default;

  virtual const std::vector<Column>& columns() const = 0;
  virtual Index groups() const = 0;
  virtual Bytes held_bytes() const = 0;
  virtual std::string_view pandas_metadata() const = 0;  // JSON, or empty

  // Reads the values only where the metadata does not tell.
  virtual Facts inspect(const Input& input, Index column, Index group) const = 0;

  struct Request {
    Index column = 0;
    Index group = 0;
    Range rows;  // of the group
    Index width = 1;
    HostBytes work;
  };
  virtual void read(const Input& input, const Request& request, const Visit& visit) const = 0;
};

// The cells of some rows of text, column by column. Cell i is bytes[starts[i], starts[i + 1]).
struct Cells {
  Index rows = 0;
  Index columns = 0;
  std::uint32_t* starts = nullptr;
  char* bytes = nullptr;

  std::string_view at(Index row, Index column) const {
    const std::uint32_t* start = starts + column * rows + row;
    return {bytes + start[0], start[1] - start[0]};
  }
};

class Library {
 public:
  virtual std::unique_ptr<ColumnFile> open_parquet(const Input& input) const = 0;
  virtual std::unique_ptr<ColumnFile> open_ipc(const Input& input) const = 0;

  // Fills `cells`, unless `text` has other numbers of rows and columns than they say.
  virtual bool split(std::string_view text, char delimiter, const Cells& cells,
                     HostBytes work) const = 0;
  virtual Bytes split_work(Bytes text, Index rows, Index columns) const = 0;
  virtual std::vector<std::string> split_row(std::string_view row, char delimiter) const = 0;

  virtual bool is_utf8(std::string_view text) const = 0;

  // An ISO 8601 date or time, in seconds with 0, 3, 6 or 9 more `digits` since 1970, in UTC.
  struct Time {
    std::int64_t ticks = 0;
    bool has_zone = false;
  };
  virtual std::optional<Time> parse_time(std::string_view text, int digits) const = 0;

 protected:
  ~Library() = default;
};

// Loads the module on first use. If it cannot, it fails with a message that starts with `need`.
const Library& library(const std::string& need);

}  // namespace ladle::columnar

extern "C" const ladle::columnar::Library* ladle_arrow_library();
