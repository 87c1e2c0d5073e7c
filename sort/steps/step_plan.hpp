#pragma once

#include "sort/join/resident.hpp"
#include "sort/steps/filter.hpp"
#include "sort/steps/steps.hpp"

namespace ladle::sort {

// The sizes of one way to take the steps, on every rank. What joins and the filter find is kept
// until the sort has read it, on one tier; but on the device only the last join's, and the rest on
// the host. All else is given back before the sort begins.
struct StepPlan {
  StepPlan(const Steps& steps, const Resources& resources, Tier kept_on);

  bool has_passes() const { return filter || !lookups.empty(); }
  Bytes kept_on_disk() const { return kept_bytes - kept_on_host; }
  Bytes on_disk() const { return kept_on_disk() + work_bytes - work_on_host; }

  Index share = 0;
  Bytes kept_bytes = 0;
  Bytes kept_on_host = 0;
  Bytes evaluator_bytes = 0;  // for computed columns

  RingShape ring;
  Bytes decode_bytes = 0;
  Bytes work_bytes = 0;  // for each join in turn
  Bytes work_on_host = 0;
  std::vector<std::optional<LookupPlan>> lookups;  // for each join in a pass, if it is by value
  std::optional<LookupPlan> resident;              // in place of the last
  std::optional<FilterPlan> filter;

 private:
  void size_passes(const Steps& steps, const Resources& resources, const Footprint& room);
};

struct LastingBuffers {
  LastingBuffers(Workspace& memory, const StepPlan& plan);

  DeviceBytes evaluator;
  HostBytes kept;
  HostBytes held;  // by the filter
  std::optional<ResidentBuffers> resident;
};

// Each join, and the filter, takes its own after these.
struct PassBuffers {
  PassBuffers(Workspace& memory, const Steps& steps, const StepPlan& plan);

  HostBytes metadata;  // never touched, since the heap holds as much
  HostBytes ring;
  HostBytes decode;
  HostBytes work;
};

Footprint lasting_footprint(const StepPlan& plan);
Footprint peak_footprint(const Steps& steps, const StepPlan& plan);
double predict_seconds(const Steps& steps, const StepPlan& plan, const Resources& resources);
std::string detail_of(const StepPlan& plan);

// Of all the tables that the steps read, which they do side by side.
DecodeNeed decode_need_of(const Steps& steps, int threads);
Bytes metadata_bytes_of(const Steps& steps);

}  // namespace ladle::sort
