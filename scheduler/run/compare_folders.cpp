#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <random>

#include "framework/core/checksum.hpp"
#include "scheduler/machine/disk.hpp"
#include "scheduler/run/views.hpp"

namespace ladle::scheduler {
namespace {

Path folder_of(const View& view) { return view.task->output.file.parent_path(); }

// Equal for ranks of one host that mean the same folder, whether or not it exists yet.
std::uint64_t place_of(const Path& folder, const RankResources& local) {
  const Path nearest = disk_of(folder).folder;
  const Stamp stamp = Stamp::of(nearest);
  return stable_hash(fmt::format("{} {} {} {} {}", local.host, machine_id(), stamp.device,
                                 stamp.inode, folder.lexically_relative(nearest).string()));
}

Path marker_in(const Path& folder, std::uint64_t name) {
  return folder / fmt::format(".ladle-marker-{:016x}", name);
}

// An empty file under a name that no host has looked for yet, and so none remembers as absent.
struct Marker {
  std::uint64_t name = 0;
  std::int64_t error = 0;  // the system's, if it could not be made
};

// The root's markers, one in a folder, for as long as the other ranks look for them.
class Markers {
 public:
  Markers() = default;
  Markers(const Markers&) = delete;
  Markers& operator=(const Markers&) = delete;
  ~Markers() {
    for (const auto& [folder, marker] : made_) unlink(marker_in(folder, marker.name).c_str());
  }

  Marker in(const Path& folder) {
    const auto [entry, is_new] = made_.try_emplace(folder);
    Marker& marker = entry->second;
    if (!is_new) return marker;
    marker = {std::uniform_int_distribution<std::uint64_t>()(random_), create_folders(folder)};
    if (marker.error != 0) return marker;
    const Path path = marker_in(folder, marker.name);
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 || close(descriptor) != 0) marker.error = errno;
    return marker;
  }

 private:
  std::random_device random_;
  std::map<Path, Marker> made_;
};

void look_for(const Marker& marker, const View& view, const std::string& here,
              const std::string& there) {
  const std::string output = view.task->output.file;
  if (marker.error != 0) {
    fail_system(fmt::format("cannot create {} on {}", output, there), checked_int(marker.error));
  }
  if (Stamp::of(marker_in(folder_of(view), marker.name)).exists()) return;
  fail("cannot write {}: {} and {} do not share its folder. Outputs must go to a shared folder.",
       output, there, here);
}

}  // namespace

void compare_output_folders(Comm& comm, const RankResources& local, std::vector<View>& views) {
  if (comm.size() == 1) return;
  std::map<Path, std::uint64_t> known;
  const auto place = [&](const View& view) {
    const auto [entry, is_new] = known.try_emplace(folder_of(view));
    if (is_new) entry->second = place_of(entry->first, local);
    return entry->second;
  };
  std::vector<std::uint64_t> roots(views.size());
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (comm.is_root() && !views[i].is_roots_alone()) roots[i] = place(views[i]);
  }
  comm.broadcast(HostSpan<std::uint64_t>(roots).bytes(), 0);

  std::vector<Index> in_doubt(views.size());
  for (std::size_t i = 0; i < views.size(); ++i) {
    const bool looks =
        !comm.is_root() && views[i].includes(comm.rank()) && views[i].task->results == nullptr;
    in_doubt[i] = looks && place(views[i]) != roots[i] ? 1 : 0;
  }
  std::vector<Index> doubters = in_doubt;
  comm.all_reduce(HostSpan<Index>(doubters), Reduction::sum);
  if (doubters == std::vector<Index>(views.size())) return;

  Markers made;
  std::vector<Marker> markers(views.size());
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (comm.is_root() && doubters[i] > 0) markers[i] = made.in(folder_of(views[i]));
  }
  comm.broadcast(HostSpan<Marker>(markers).bytes(), 0);
  std::string there = local.host;
  comm.broadcast(there, 0);
  for (std::size_t i = 0; i < views.size(); ++i) {
    try {
      if (in_doubt[i] > 0) look_for(markers[i], views[i], local.host, there);
    } catch (const Error& error) {
      views[i].error = error;
    }
  }
  comm.barrier();
}

}  // namespace ladle::scheduler
