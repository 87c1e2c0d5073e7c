#pragma once

#include <memory>

#include "framework/device/staging.hpp"
#include "framework/job/job.hpp"
#include "sort/table/schema.hpp"

namespace ladle::sort {

// What a source is read with, on one rank.
struct SourceContext {
  JobContext& job;
  Staging& staging;
  ReadContext& reads;
};

class TableSource;
using SourcePtr = std::shared_ptr<const TableSource>;

// One way for a source to do the work that must come before its rows can be read.
struct Preparation {
  Footprint lasting;  // that it keeps while the sort runs
  Footprint peak;     // in memory, with that
  double seconds = 0;
  std::string detail;  // for `ladle plan`, after a comma

  // Collective. Returns the source to read, which has the same schema and exactly its most_rows().
  std::function<SourcePtr(JobContext&)> run;
  bool loads_only = false;  // some of that source's columns cannot be read() on the host
};

// The rows that a sort reads. A source may wrap another, to drop rows or to add columns.
class TableSource {
 public:
  virtual ~TableSource() = default;

  virtual const Schema& schema() const = 0;

  // Plans are made for this many.
  virtual Index most_rows() const = 0;

  // Fills `to` with part of a column, row by row. Any number of threads may call it.
  virtual void read(int column, const Box& box, HostBytes to, ReadContext& context) const = 0;

  // The rest has defaults that suit a table in memory.

  // At least one, the first of which needs least memory.
  virtual std::vector<Preparation> preparations(const Resources& /*resources*/) const {
    return {Preparation{}};
  }

  // The rows that this rank sorts, which may be the only ones that it can read.
  virtual Range share(const Comm& comm) const {
    return even_share(most_rows(), comm.size(), comm.rank());
  }

  // Collective. A sort calls them before its first read and after its last.
  virtual void begin_reading(const SourceContext& /*context*/) const {}
  virtual void end_reading(const SourceContext& /*context*/) const {}

  // Whole rows of a column, on the device. By default they are read on the host, and uploaded.
  virtual void load(int column, Range rows, DeviceBytes to, const SourceContext& context) const;

  // Those rows, if they lie densely on the device already. Otherwise nothing.
  virtual ConstDeviceBytes on_device(int /*column*/, Range /*rows*/, const Device&) const {
    return {};
  }

  // The numbers that rows, from `first` on, had before any were dropped, and how many there were.
  virtual void number_rows(Index first, HostSpan<Index> to) const;
  virtual Index input_rows() const { return most_rows(); }

  // That its description takes on the heap.
  virtual Bytes metadata_bytes() const { return 0; }
  // The widest row that load() may upload, besides the column's own.
  virtual Bytes widest_operand() const { return 0; }
  virtual DecodeNeed decode_need(int /*column*/, int /*threads*/) const { return {}; }

  // The place of a value, for messages.
  virtual std::string where(int column, Index /*row*/) const {
    return schema().columns[column].name;
  }

  void read_rows(int column, Range rows, HostBytes to, ReadContext& context) const {
    read(column, {rows, {0, schema().columns[column].width()}}, to, context);
  }
};

// Fills `to` with `rows` of `row_bytes` each, which fill(rows, bytes) makes on many threads.
void upload_rows(Staging& staging, Range rows, Bytes row_bytes, DeviceBytes to,
                 const std::function<void(Range, HostBytes)>& fill);

}  // namespace ladle::sort
