#include "framework/io/output/memory_output.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>

#include "framework/core/stop.hpp"
#include "framework/core/text.hpp"

namespace ladle {
namespace {

Bytes bytes_in_row(const DatasetSpec& dataset) {
  return dataset.type.size * element_count({dataset.shape.begin() + 1, dataset.shape.end()});
}

// Bytes that wait for their place, here or on other ranks.
struct Parcel {
  Bytes offset = 0;
  std::vector<std::byte> bytes;

  Range extent() const { return shifted({0, std::ssize(bytes)}, offset); }
};

constexpr Bytes largest_parcel = 4 * MiB;  // but for one row

}  // namespace

Range ResultMemory::part_for(int rank, const DatasetSpec& dataset) const {
  if (dataset.shape.empty()) return {0, dataset.bytes()};
  const Range rows = rows_for(rank, dataset);
  return {rows.begin * bytes_in_row(dataset), rows.end * bytes_in_row(dataset)};
}

class MemoryOutput::Dataset final : public Region::Medium, public Appender {
 public:
  Dataset(const MemoryOutput& output, DatasetSpec spec)
      : comm_(output.comm_),
        memory_(output.memory_),
        device_(output.device_),
        spec_(std::move(spec)) {}

  // Once its size is known.
  void allocate() {
    DatasetSpec part = spec_;
    if (!part.shape.empty()) part.shape[0] = memory_.rows_for(comm_.rank(), spec_).size();
    mine_ = memory_.part_for(comm_.rank(), spec_);
    address_ = memory_.allocate(part);
    is_allocated_ = true;
    const Range next = memory_.part_for((comm_.rank() + 1) % comm_.size(), spec_);
    is_mine_alone_ = comm_.size() == 1 || intersect(mine_, next).empty();
  }

  void write(Bytes offset, ConstHostBytes from) const override {
    place(offset, from);
    const bool is_mine = mine_.begin <= offset && offset + from.size() <= mine_.end;
    if (is_mine && is_mine_alone_) return;
    Parcel parcel{offset, {from.begin(), from.end()}};
    const std::lock_guard lock(mutex_);
    parcels_.push_back(std::move(parcel));
  }

  void read(Bytes offset, HostBytes to) const override {
    const Range wanted = shifted({0, to.size()}, offset);
    if (const Range here = intersect(wanted, mine_); !here.empty()) {
      copy(&to[here.begin - offset], address_.data + (here.begin - mine_.begin), here.size());
    }
    const std::lock_guard lock(mutex_);
    for (const Parcel& parcel : parcels_) {
      const Range both = intersect(wanted, parcel.extent());
      if (both.empty()) continue;
      std::copy_n(&parcel.bytes[both.begin - parcel.offset], both.size(), &to[both.begin - offset]);
    }
  }

  DeviceBytes on_device(Range /*extent*/) const override {
    if (comm_.size() > 1 || !address_.is_on(device_)) return {};
    return {address_.data, mine_.size()};
  }

  void append(Index rows, const Fill& fill) override {
    const std::vector<Index> counts = comm_.all_gather_value(rows);
    const Bytes width = bytes_in_row(spec_);
    const Index step = std::max<Index>(1, largest_parcel / std::max<Bytes>(width, 1));
    for (int rank = 0; rank < comm_.size(); spec_.shape[0] += counts[rank++]) {
      for (Index row = 0; rank == comm_.rank() && row < rows; row += step) {
        Parcel& parcel = parcels_.emplace_back(Parcel{(spec_.shape[0] + row) * width});
        parcel.bytes.resize(std::min(step, rows - row) * width);
        fill(parcel.bytes);
      }
    }
  }

  // Collective.
  void publish() {
    if (!is_allocated_) {
      allocate();
      for (const Parcel& parcel : parcels_)
        place(parcel.offset, HostSpan<const std::byte>(parcel.bytes));
    }
    while (comm_.size() > 1 && comm_.any(!parcels_.empty())) exchange_some();
    parcels_.clear();
  }

 private:
  void copy(std::byte* to, const std::byte* from, Bytes size) const {
    if (address_.gpu) return copy_with_gpu(*address_.gpu, to, from, {size, 1, size, size});
    std::memcpy(to, from, size);
  }

  // What of it is this rank's.
  void place(Bytes offset, ConstHostBytes from) const {
    const Range here = intersect(shifted({0, from.size()}, offset), mine_);
    if (here.empty()) return;
    copy(address_.data + (here.begin - mine_.begin), &from[here.begin - offset], here.size());
  }

  // A message is a series of extents, each followed by its bytes.
  std::vector<std::vector<std::byte>> pack_some() {
    std::vector<std::vector<std::byte>> messages(comm_.size());
    for (Bytes packed = 0; packed < 4 * largest_parcel && !parcels_.empty(); parcels_.pop_front()) {
      const Parcel& parcel = parcels_.front();
      for (int peer = 0; peer < comm_.size(); ++peer) {
        const Range extent = intersect(parcel.extent(), memory_.part_for(peer, spec_));
        if (peer == comm_.rank() || extent.empty()) continue;
        const ConstHostBytes heading = bytes_of(extent);
        const std::byte* const first = &parcel.bytes[extent.begin - parcel.offset];
        messages[peer].insert(messages[peer].end(), heading.begin(), heading.end());
        messages[peer].insert(messages[peer].end(), first, first + extent.size());
        packed += extent.size();
      }
    }
    return messages;
  }

  void exchange_some() {
    stop_if_requested();
    const auto swap = [&](auto& outgoing, auto& incoming, auto bytes) {
      std::vector<ConstHostBytes> sends;
      std::vector<HostBytes> receives;
      for (int peer = 0; peer < comm_.size(); ++peer) {
        sends.emplace_back(bytes(outgoing[peer]));
        receives.push_back(bytes(incoming[peer]));
      }
      comm_.exchange(sends, receives);
    };
    std::vector<std::vector<std::byte>> out = pack_some(), in(comm_.size());
    std::vector<Bytes> out_sizes(comm_.size()), in_sizes(comm_.size());
    for (int peer = 0; peer < comm_.size(); ++peer) out_sizes[peer] = std::ssize(out[peer]);
    swap(out_sizes, in_sizes, [](Bytes& size) { return bytes_of(size); });
    for (int peer = 0; peer < comm_.size(); ++peer) in[peer].resize(in_sizes[peer]);
    swap(out, in, [](std::vector<std::byte>& message) { return HostBytes(message); });
    for (std::vector<std::byte>& message : in) {
      for (HostBytes rest(message); !rest.empty();) {
        Range extent;
        std::copy_n(rest.begin(), sizeof extent, bytes_of(extent).begin());
        place(extent.begin, rest.subspan(sizeof extent, extent.size()));
        rest = rest.from(size_of<Range> + extent.size());
      }
    }
  }

  Comm& comm_;
  ResultMemory& memory_;
  const Device& device_;
  DatasetSpec spec_;
  bool is_allocated_ = false;
  bool is_mine_alone_ = false;  // no other rank gets the bytes that this one does
  Range mine_;
  Address address_;
  mutable std::mutex mutex_;
  mutable std::deque<Parcel> parcels_;
};

MemoryOutput::MemoryOutput(Comm& comm, OutputName name, ResultMemory& memory, const Device& device,
                           JobLog& log)
    : comm_(comm), name_(std::move(name)), memory_(memory), device_(device), log_(log) {
  memory.clear();
}

MemoryOutput::~MemoryOutput() = default;

MemoryOutput::Dataset& MemoryOutput::add(const DatasetSpec& spec) {
  if (!spec.labels.empty()) {
    log_.warn(fmt::format("{} comes without {}, which only an `output` file can hold.", spec.path,
                          list_some(spec.labels)));
  }
  return datasets_.emplace_back(*this, spec);
}

std::vector<Region> MemoryOutput::create(const std::vector<DatasetSpec>& datasets) {
  std::vector<Region> regions;
  for (const DatasetSpec& spec : datasets) {
    Dataset& dataset = add(spec);
    dataset.allocate();
    regions.emplace_back(dataset, Range{0, spec.bytes()});
  }
  return regions;
}

Appender& MemoryOutput::create_appender(const DatasetSpec& dataset, const Chunking&, HostBytes,
                                        HostBytes, ThreadPool&) {
  DatasetSpec empty = dataset;
  empty.shape.at(0) = 0;
  return add(empty);
}

void MemoryOutput::copy_object(const ObjectName& from) {
  fail("{}:{} can only be copied to a file. Give the job an `output`.", from.file.string(),
       from.path);
}

void MemoryOutput::copy_all_but(const ObjectName& group, const std::vector<std::string>&) {
  copy_object(group);
}

void MemoryOutput::publish() {
  for (Dataset& dataset : datasets_) dataset.publish();
}

}  // namespace ladle
