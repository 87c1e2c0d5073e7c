#pragma once

#include <functional>
#include <string>
#include <vector>

#include "framework/core/threads/thread_pool.hpp"
#include "framework/io/array/dataset.hpp"

namespace ladle {

// A contiguous dataset's bytes, in C order. Any rank and thread may write any part of it.
class Region {
 public:
  // What a sink keeps its regions in.
  class Medium {
   public:
    virtual void write(Bytes offset, ConstHostBytes from) const = 0;
    virtual void read(Bytes offset, HostBytes to) const = 0;
    virtual DeviceBytes on_device(Range /*extent*/) const { return {}; }

   protected:
    ~Medium() = default;
  };

  Region() = default;
  Region(const Medium& medium, Range extent) : medium_(&medium), extent_(extent) {}

  Bytes size() const { return extent_.size(); }

  void write(Bytes offset, ConstHostBytes from) const {
    LADLE_ASSERT(offset >= 0 && from.size() <= size() - offset);
    if (!from.empty()) medium_->write(extent_.begin + offset, from);
  }

  // What this rank wrote.
  void read(Bytes offset, HostBytes to) const {
    LADLE_ASSERT(offset >= 0 && to.size() <= size() - offset);
    if (!to.empty()) medium_->read(extent_.begin + offset, to);
  }

  // All of it, if it lies on the job's device and may be written there. Otherwise nothing.
  DeviceBytes on_device() const { return medium_->on_device(extent_); }

 private:
  const Medium* medium_ = nullptr;
  Range extent_;
};

// A chunked dataset that grows along its first axis, for data whose size shows only as it is made.
class Appender {
 public:
  // Fills `to` with this rank's next rows, which are whole.
  using Fill = std::function<void(HostBytes to)>;

  virtual ~Appender() = default;

  // Collective. Adds each rank's `rows`, in the order of the ranks.
  virtual void append(Index rows, const Fill& fill) = 0;
};

struct Chunking {
  Index rows = 1;  // in a chunk
  bool gzip = false;
  Index batch = 1;  // chunks that a rank works on at once
};

// The host memory in which an appender keeps a part-filled chunk, and in which it works. Appenders
// may share the second kind, if they are used one at a time.
Bytes appender_tail_bytes(const DatasetSpec& dataset, const Chunking& chunking);
Bytes appender_work_bytes(const DatasetSpec& dataset, const Chunking& chunking);

// Where a job's ranks put its results. The job does not know whether that is a file.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual const OutputName& name() const = 0;

  // Collective. Lays the datasets out and reserves their space. It may be called again for more.
  virtual std::vector<Region> create(const std::vector<DatasetSpec>& datasets) = 0;

  // Collective. The dataset starts with no rows, whatever its shape says, and is whole after
  // finish().
  virtual Appender& create_appender(const DatasetSpec& dataset, const Chunking& chunking,
                                    HostBytes tail, HostBytes work, ThreadPool& threads) = 0;

  // The next four are for the root rank alone.
  virtual void create_group(const std::string& path, const ObjectName& attributes_from) = 0;
  virtual void copy_object(const ObjectName& from) = 0;  // to the same path
  // A group, less the objects at those paths. Links stay links.
  virtual void copy_all_but(const ObjectName& group, const std::vector<std::string>& left_out) = 0;
  virtual void set_attribute(const Attribute& attribute) = 0;

  // Collective, while the appenders' memory is still there. Completes them, and keeps the data.
  // A job that goes on to write more datasets calls it again.
  virtual void finish() = 0;
};

}  // namespace ladle
