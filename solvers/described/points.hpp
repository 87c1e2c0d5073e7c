#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "framework/job/job.hpp"
#include "solvers/matrix/sources/source.hpp"
#include "solvers/matrix/sources/tile_kernels.hpp"

namespace ladle::solvers {

// A kernel on two of a job's sets of points.
struct Kernel {
  Radial radial = Radial::gaussian;
  Index rows = 0;  // these three are places in PointSets
  Index columns = 0;
  Index lengths = 0;

  bool operator==(const Kernel&) const = default;
};

class PointCache;

// What a job's kernels are evaluated on.
struct PointSets {
  // Notes that a kernel takes distances between these two.
  void pair(Index one, Index other);

  std::vector<ArrayPtr> arrays;  // each is (n, d) or (n)
  std::vector<Index> frames;     // for each array; those that kernels link have the same
  std::vector<std::vector<double>> inverse_lengths;
  PointCache* cache = nullptr;  // while the job runs
};

// Keeps the sets that fit an allowance, on the host and on the device. Others are read when they
// are needed, and reach the device through two windows. Any thread may call.
class PointCache {
 public:
  PointCache(Workspace& memory, const PointSets& sets, const Footprint& allowance);

  // Each gets a block of the kernel, and its place in the whole.
  template <Space S>
  using Visit = std::function<void(const Box& place, const KernelBlock<S>& block)>;

  // Reads the sets that it keeps, unless it has. This comes before the calls below.
  void load(Staging& staging, ReadContext& reading);

  // Fails where all the points lie so close that a kernel which vanishes with r underflows.
  void require_range(const Kernel& kernel, ReadContext& reading) const;

  void on_host(const Kernel& kernel, double scale, const Box& box, ReadContext& reading,
               const Visit<Space::host>& visit) const;

  // `visit` queues its work on the stream.
  void on_device(const Kernel& kernel, double scale, const Box& box, Staging& staging,
                 ReadContext& reading, Stream& stream, const Visit<Space::device>& visit);

 private:
  struct Window {
    DeviceSpan<double> memory;
    Index set = 0;
    Range points;
    Event last_use;
  };

  void find_origin(Index frame, ReadContext& reading);
  void read(Index set, const Box& box, HostMatrix<double> to, ReadContext& reading) const;
  void upload(Index set, Range points, Matrix<double> to, Staging& staging,
              ReadContext& reading) const;

  const PointSets& sets_;
  std::vector<HostMatrix<double>> on_host_;  // empty where a set is not kept
  std::vector<Matrix<double>> on_device_;
  std::map<Index, std::vector<double>> origins_;  // of the frames that are moved
  std::vector<DeviceSpan<double>> inverse_lengths_;
  Window of_rows_;
  Window of_columns_;
  std::mutex mutex_;
  bool loaded_ = false;
};

// The job, with a share of its budgets set aside for the points.
std::unique_ptr<Job> with_points(std::unique_ptr<Job> job, std::shared_ptr<PointSets> sets);

}  // namespace ladle::solvers
