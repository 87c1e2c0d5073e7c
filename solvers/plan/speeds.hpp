#pragma once

#include "framework/job/job.hpp"
#include "solvers/problem/problem.hpp"

namespace ladle::solvers {

// The widest panel that a plan chooses by itself.
inline constexpr Index widest_panel = 2048;

// The profile's names for what calibration measures.
inline std::string flop_rate_name(ScalarType type) {
  return "solve.flops." + element_type(type).name();
}
inline std::string split_rate_name(ScalarType type) {
  return "solve.split_flops." + element_type(type).name();
}
inline constexpr const char* panel_rate_name = "solve.panel_columns";
inline constexpr const char* panel_width_name = "solve.panel_width";
inline constexpr const char* half_speed_width_name = "solve.half_speed_width";
// The flop rates of a whole factorization in double precision, on one matrix. Their ratio counts.
inline std::string sweep_rate_name(Method method) {
  return fmt::format("solve.sweep_flops.{}", name_of(method));
}
inline std::string library_rate_name(Method method) {
  return fmt::format("solve.library_flops.{}", name_of(method));
}
inline constexpr const char* library_start_rate_name = "solve.library_starts";

// How fast one rank's device computes, from the profile, or failing that a guess.
struct Speeds {
  Speeds(const Profile& profile, const Device& device, ScalarType type)
      : Speeds(profile, device, device.backend(), type) {}
  Speeds(const Resources& resources, const Problem& problem);
  Speeds(const Profile& profile, const Device& device, Backend backend, ScalarType type);

  // Real flops a second, in updates by panels of `width` columns.
  double flop_rate(Index width) const {
    return peak_flops * static_cast<double>(width) / static_cast<double>(width + half_speed_width);
  }

  // The same for products that are split for the tensor cores, and whether those are the faster.
  double split_rate(Index width) const { return split_flops * split_efficiency(width); }
  static double split_efficiency(Index width);
  bool splits(Index width) const {
    return width >= narrowest_split && split_rate(width) > flop_rate(width);
  }

  // The width to factor `columns` columns with, where memory allows it. The panels go to `ranks`
  // process columns, or their blocks to as many process rows.
  Index panel_width(Index columns, int ranks) const;

  double peak_flops;
  double split_flops = 0;  // in single precision, where the device has tensor cores
  Index narrowest_split;
  Index half_speed_width;
  double panel_columns;  // factored a second, where only latency counts
  Index best_width;      // for a large matrix
  bool copies_overlap;   // with kernels. On a CPU they take the cores that it would compute with

  double library_ratio = 1.5;        // of the library's time for a factorization to the sweep's
  double library_start_seconds = 0;  // to load it and its kernels
};

}  // namespace ladle::solvers
