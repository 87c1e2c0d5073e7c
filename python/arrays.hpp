#pragma once

#include "framework/io/output/memory_output.hpp"
#include "framework/io/spread.hpp"
#include "python/json.hpp"

// Arrays on their way in and out. ladle/_sources.py and ladle/_memory.py are the other side.
namespace ladle::python {

HeldArrays read_arrays(const std::string& name, const Json& source);

// Sets the address of new memory that the JSON describes, unless it fails. A callback that Python
// interrupts would return garbage.
using Allocate = void (*)(const char* json, void** address);

// Results in arrays that Python makes.
class Results final : public ResultMemory {
 public:
  // They are whole on every rank, unless `by_rows`.
  Results(Allocate allocator, std::optional<int> gpu, int ranks, bool by_rows)
      : allocator_(allocator), gpu_(gpu), ranks_(ranks), by_rows_(by_rows) {}

  // A dataset of as many rows as were given is shared as those were.
  void follow(RowStarts given) { given_ = std::move(given); }

  Range rows_for(int rank, const DatasetSpec& dataset) const override;
  Address allocate(const DatasetSpec& part) override;
  void clear() override { paths_.clear(); }
  bool prefers_gpu() const override { return gpu_.has_value(); }

  const std::vector<std::string>& paths() const { return paths_; }

  // Takes this rank's part of a dataset of an output file.
  void read(const Path& file, const std::string& path, int rank);

 private:
  Allocate allocator_;
  std::optional<int> gpu_;
  int ranks_;
  bool by_rows_;
  RowStarts given_;
  std::vector<std::string> paths_;
};

// An output's datasets, but for its report: the path of each, and its rows or null.
Json datasets_in(const Path& file);

}  // namespace ladle::python
