#include "framework/memory/block.hpp"

#include <sys/mman.h>

#include "framework/core/fault.hpp"

namespace ladle {

Block<Space::host> allocate_host(Bytes bytes) {
  if (bytes == 0) return {};
  void* const data = fault_strikes() ? MAP_FAILED
                                     : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) {
    throw Error(Error::Kind::out_of_memory,
                fmt::format("the host could not give {} of memory. Lower --host-memory.",
                            format_size(bytes)));
  }
  madvise(data, bytes, MADV_HUGEPAGE);  // only a hint: first touch is several times faster
  return {{static_cast<std::byte*>(data), bytes},
          {data, [bytes](void* pages) { munmap(pages, bytes); }}};
}

}  // namespace ladle
