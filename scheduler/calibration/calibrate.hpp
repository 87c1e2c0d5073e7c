#pragma once

#include <optional>
#include <set>
#include <string>

#include "scheduler/calibration/calibration.hpp"
#include "scheduler/machine/rank_resources.hpp"
#include "scheduler/options.hpp"

namespace ladle::scheduler {

// Where this machine's profile is kept, and what it holds so far.
struct StoredProfile {
  std::optional<Path> path;
  Calibration calibration;
};

// Spares a process that runs many batches the parsing of a profile that has not changed.
struct ProfileCache {
  std::optional<Path> given;
  std::optional<std::string> text;
  std::optional<StoredProfile> stored;
};

// The profile at `given`, or else the default one. A damaged or stale one counts as empty, with a
// notice. One for other hardware is left alone, and the default one is taken in its place.
StoredProfile load_profile(const std::optional<Path>& given, const Identity& identity,
                           Console& console);

// Fails on a file that holds anything but a profile, sound or not.
void check_profile_path(const Path& path);

// Collective. The stored profile, with what jobs of these `kinds` need and it lacks measured
// quickly and stored. `folder` is where they spill.
Calibration obtain_calibration(RankResources& local, const Options& options,
                               const std::set<std::string>& kinds, const Path& folder,
                               Console& console, ProfileCache* cache = nullptr);

// Collective. Measures everything, thoroughly, and stores nothing. Only the root's result counts.
Calibration calibrate_fully(RankResources& local, const Options& options, Console& console);

}  // namespace ladle::scheduler
