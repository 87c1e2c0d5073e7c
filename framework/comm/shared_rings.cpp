#include "framework/comm/shared_rings.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace ladle {
namespace {

struct Descriptor {
  explicit Descriptor(int its_number) : number(its_number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  int number;
};

// A file with no name leaves nothing behind when its rank is killed. Others find it under /proc,
// and know it by its inode, since a container may count processes its own way.
struct RingAddress {
  Index process = 0;  // 0 if there is no such ring
  Index descriptor = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
};

void* map_shared(void* place, Bytes size, const Descriptor& file) {
  const int flags = MAP_SHARED | MAP_POPULATE | (place != nullptr ? MAP_FIXED : 0);
  return mmap(place, size, PROT_READ | PROT_WRITE, flags, file.number, 0);
}

RingAddress back_by(const Descriptor& file, HostBytes ring) {
  struct stat status {};
  if (ftruncate(file.number, ring.size()) != 0 || fstat(file.number, &status) != 0) return {};
  if (map_shared(ring.data(), ring.size(), file) == MAP_FAILED) {
    fail("the memory for messages could not be mapped: {}.", std::strerror(errno));
  }
  return {getpid(), file.number, status.st_dev, status.st_ino};
}

Block<Space::host> attach_ring(const RingAddress& address, Bytes size) {
  const std::string path = fmt::format("/proc/{}/fd/{}", address.process, address.descriptor);
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || status.st_dev != address.device ||
      status.st_ino != address.inode) {
    return {};
  }
  void* const data = map_shared(nullptr, size, Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC)));
  if (data == MAP_FAILED) return {};
  return {{static_cast<std::byte*>(data), size},
          {data, [size](void* pages) { munmap(pages, size); }}};
}

}  // namespace

SharedRings::SharedRings(Comm& comm, Device& device, HostBytes ring,
                         const std::vector<int>& members) {
  std::vector<int> mates = members;
  std::erase_if(mates, [&](int rank) {
    return rank == comm.rank() || comm.hosts()[rank] != comm.hosts()[comm.rank()];
  });
  const Descriptor file(mates.empty() ? -1 : memfd_create("ladle-ring", MFD_CLOEXEC));
  const std::vector<RingAddress> addresses = comm.all_gather_value(back_by(file, ring));
  bool failed = false;
  for (const int mate : mates) {
    others_[mate].pages = attach_ring(addresses[mate], ring.size());
    failed |= others_[mate].pages.span.empty();
  }
  if (comm.any(failed)) others_.clear();
  for (auto& [rank, other] : others_) other.pin = device.pin(other.pages.span);
}

}  // namespace ladle
