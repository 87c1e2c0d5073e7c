#pragma once

#include <list>
#include <vector>

#include "framework/comm/comm.hpp"
#include "framework/device/address.hpp"
#include "framework/io/output/sink.hpp"

namespace ladle {

// Where a program that calls Ladle wants a job's results, on one rank.
class ResultMemory {
 public:
  // The rows that a rank gets of a dataset that has some.
  virtual Range rows_for(int rank, const DatasetSpec& dataset) const = 0;

  // For this rank's part of a dataset. What the job does not write must be zero.
  virtual Address allocate(const DatasetSpec& part) = 0;

  // Forgets the datasets so far, as the job starts again.
  virtual void clear() = 0;

  virtual bool prefers_gpu() const = 0;

  // In the dataset's bytes.
  Range part_for(int rank, const DatasetSpec& dataset) const;

 protected:
  ~ResultMemory() = default;
};

// A job's results in the caller's memory. Any rank may write any part of them, and keeps what is
// for others until they are published. Attributes are dropped.
class MemoryOutput final : public Sink {
 public:
  MemoryOutput(Comm& comm, OutputName name, ResultMemory& memory, const Device& device,
               JobLog& log);
  ~MemoryOutput() override;

  const OutputName& name() const override { return name_; }
  std::vector<Region> create(const std::vector<DatasetSpec>& datasets) override;
  Appender& create_appender(const DatasetSpec& dataset, const Chunking& chunking, HostBytes tail,
                            HostBytes work, ThreadPool& threads) override;
  void create_group(const std::string&, const ObjectName&) override {}
  void copy_object(const ObjectName& from) override;
  void copy_all_but(const ObjectName& group, const std::vector<std::string>& left_out) override;
  void set_attribute(const Attribute&) override {}
  void finish() override {}

  // Collective. Gives each rank the rest of its part.
  void publish();

 private:
  class Dataset;
  Dataset& add(const DatasetSpec& spec);

  Comm& comm_;
  OutputName name_;
  ResultMemory& memory_;
  const Device& device_;
  JobLog& log_;
  std::list<Dataset> datasets_;
};

}  // namespace ladle
