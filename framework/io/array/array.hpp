#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "framework/core/element_type.hpp"
#include "framework/core/job_log.hpp"
#include "framework/io/elements/source.hpp"

namespace ladle {

// An object in an HDF5 file. Empty for data that comes from another format.
struct ObjectName {
  Path file;
  std::string path;

  bool empty() const { return file.empty(); }
};

// Host memory that decoding needs, for chunks and text. Arrays read by offset need none.
struct DecodeNeed {
  Bytes least = 0;             // one thread at a time can read
  Bytes useful = 0;            // every thread can, and nothing is decoded twice; more gains nothing
  Bytes current = 0;           // the tiles that a pass along the rows is in, at any one time
  double byte_seconds = 0;     // that one thread takes to decode a byte of the array, roughly
  bool is_serial = false;      // threads must take turns
  Bytes shared_row_bytes = 0;  // for each row, of tiles that its table's other columns share
};

// For arrays that are read in turn.
inline DecodeNeed larger_of(const DecodeNeed& a, const DecodeNeed& b) {
  return {std::max(a.least, b.least),     std::max(a.useful, b.useful),
          std::max(a.current, b.current), std::max(a.byte_seconds, b.byte_seconds),
          a.is_serial || b.is_serial,     std::max(a.shared_row_bytes, b.shared_row_bytes)};
}

class DecodeCache;
class OpenFiles;
struct Relations;

// What a job's reads share. It lives in one block of the job's host memory, of at least the
// `least` of every array read through it, and any number of threads may use it at once.
class ReadContext {
 public:
  ReadContext(HostBytes memory, JobLog& log);  // counts the bytes read into `log`
  ~ReadContext();

  JobLog& log() const { return log_; }
  DecodeCache& cache() const { return *cache_; }
  OpenFiles& files() const { return *files_; }

 private:
  JobLog& log_;
  std::unique_ptr<DecodeCache> cache_;
  std::unique_ptr<OpenFiles> files_;
};

// A rectangle of an array seen as a matrix: its first axis by all the others, in C order.
struct Box {
  Range rows;
  Range columns;

  Index size() const { return rows.size() * columns.size(); }
};

struct ArrayInfo {
  // Of a table's column, where the table is read as a matrix.
  struct Heading {
    std::string name;
    std::string time;  // as in Meaning
  };

  std::string name;   // the dataset's own; "data" where the format has no names
  std::string where;  // "file:/path", for messages
  ElementType type;
  Shape shape;                        // as the user sees it
  Layout layout = Layout::row_major;  // the order that is cheap to read
  bool symmetric = false;   // by its format, as a packed triangle is; reads give both halves
  bool contiguous = false;  // it lies whole in one file, so a read costs only what it asks for
  ObjectName origin;        // whose attributes an output keeps
  std::vector<std::string> warnings;           // for the job that reads it
  std::shared_ptr<const Relations> relations;  // null if its file says nothing of it
  std::vector<Heading> headings;
};

// An n-dimensional array in a file of any format. It holds no file open, so a job may have
// thousands, and opening one reads only metadata.
class Array {
 public:
  explicit Array(ArrayInfo info) : info_(std::move(info)) {}
  virtual ~Array() = default;

  const ArrayInfo& info() const { return info_; }
  const ElementType& type() const { return info_.type; }
  const Shape& shape() const { return info_.shape; }
  Index rows() const { return shape().empty() ? 1 : shape()[0]; }
  Index columns() const;  // the elements in a row
  Bytes row_bytes() const { return checked_multiply(columns(), type().size); }

  // For reads in the array's own layout, by `threads` threads.
  virtual DecodeNeed decode_need(int threads) const = 0;

  // Fills `to` with the box's elements, densely, in `layout`. Any number of threads may call it.
  virtual void read(const Box& box, Layout layout, HostBytes to, ReadContext& context) const = 0;

  // Variable-length strings are read as wide as the longest. This gives the array with strings as
  // wide as those of `other`; null unless both have such strings, and `other`'s are wider.
  virtual std::shared_ptr<const Array> widened_like(const Array& /*other*/) const { return {}; }

  void read_rows(Range range, HostBytes to, ReadContext& context) const {
    read({range, {0, columns()}}, Layout::row_major, to, context);
  }

 private:
  ArrayInfo info_;
};

using ArrayPtr = std::shared_ptr<const Array>;

// As Array::read, converting any type of number to T: int64, float, double or either complex.
// Packed values are unpacked, and missing ones become NaN.
template <class T>
void read_as(const Array& array, const Box& box, Layout layout, HostSpan<T> to,
             ReadContext& context);

}  // namespace ladle
