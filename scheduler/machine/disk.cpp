#include "scheduler/machine/disk.hpp"

#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include "scheduler/options.hpp"

namespace ladle::scheduler {
namespace {

namespace fs = std::filesystem;

// statfs's f_type of NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, WekaFS, CIFS, SMB2 and FUSE.
constexpr std::array<std::uint32_t, 10> networked_types{
    0x6969,     0x0bd00bd0, 0x47504653, 0x19830326, 0x00c36400,
    0xaad7aaea, 0x18031977, 0xff534d42, 0xfe534d42, 0x65735546};
constexpr std::uint32_t tmpfs_type = 0x01021994;

}  // namespace

Disk disk_of(const Path& folder) {
  Disk disk{.folder = fs::absolute(folder), .free = unlimited};
  struct stat status {};
  while (stat(disk.folder.c_str(), &status) != 0 && disk.folder.has_relative_path()) {
    disk.folder = disk.folder.parent_path();
  }
  disk.device = status.st_dev;
  struct statfs system {};
  if (statfs(disk.folder.c_str(), &system) != 0) return disk;
  const auto type = static_cast<std::uint32_t>(system.f_type);
  disk.networked = std::count(networked_types.begin(), networked_types.end(), type) > 0;
  disk.in_memory = type == tmpfs_type;
  if (system.f_blocks > 0) {  // some file systems tell no size
    const double free = static_cast<double>(system.f_bavail) * static_cast<double>(system.f_frsize);
    disk.free = static_cast<Bytes>(std::min<double>(free, unlimited));
  }
  return disk;
}

Bytes space_taken(const Path& path) {
  constexpr Bytes block = 512;
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return 0;
  if (!S_ISDIR(status.st_mode)) return status.st_blocks * block;
  Bytes total = 0;
  std::error_code error;
  for (fs::directory_iterator file(path, error), end; file != end; file.increment(error)) {
    total += space_taken(file->path());
  }
  return total;
}

}  // namespace ladle::scheduler
