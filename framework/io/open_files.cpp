#include "framework/io/open_files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <tuple>

namespace ladle {
namespace {

constexpr std::size_t most_handles = 32;

std::pair<Bytes, std::int64_t> size_and_time(const File& file) {
  struct stat status {};
  LADLE_ASSERT(fstat(file.descriptor(), &status) == 0);
  return {status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace

std::uint64_t unique_id() {
  static std::atomic<std::uint64_t> next{0};
  return next++;
}

InputFile::InputFile(Path path) : path_(std::move(path)) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path_, ignored);
  if (is_directory(status)) {
    fail("{0} is a folder. Name a file in it, or several with a glob such as {0}/*.h5.",
         path_.string());
  }
  // Opening a pipe would wait for ever.
  if (is_other(status)) fail("{} is a pipe or a device. Save it to a file.", path_.string());
  std::tie(size_, modified_) = size_and_time(File(path_, File::Mode::read));
}

File InputFile::open() const {
  File file(path_, File::Mode::read);
  if (size_and_time(file) != std::pair(size_, modified_)) {
    fail("{} changed while the job ran. Run it again once the file is complete.", path_.string());
  }
  return file;
}

std::shared_ptr<const void> OpenFiles::find(std::uint64_t id) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(latest_first_.begin(), latest_first_.end(),
                                  [&](const Kept& kept) { return kept.first == id; });
  if (found == latest_first_.end()) return nullptr;
  latest_first_.splice(latest_first_.begin(), latest_first_, found);
  return found->second;
}

void OpenFiles::keep(std::uint64_t id, std::shared_ptr<const void> handle) {
  Kept oldest;  // closed after the lock is released, since that may wait for the HDF5 library
  const std::lock_guard lock(mutex_);
  latest_first_.emplace_front(id, std::move(handle));
  if (latest_first_.size() <= most_handles) return;
  oldest = std::move(latest_first_.back());
  latest_first_.pop_back();
}

}  // namespace ladle
