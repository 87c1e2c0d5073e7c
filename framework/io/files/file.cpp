#include "framework/io/files/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "framework/core/fault.hpp"

namespace ladle {
namespace {

std::atomic<Bytes> call_limit{GiB};

// Makes a system call until no signal interrupts it. An injected fault looks like `injected`.
template <class Call>
Index attempt(int injected, Call call) {
  if (fault_strikes()) {
    errno = injected;
    return -1;
  }
  Index result = 0;
  do {
    result = call();
  } while (result < 0 && errno == EINTR);
  return result;
}

const char* advice_for(int error) {
  switch (error) {
    case ENOSPC:
    case EDQUOT:
      return " Free some space, or choose another folder.";
    case EFBIG:
      return " Raise the limit on file sizes (ulimit -f), or choose another file system.";
    case EACCES:
    case EROFS:
      return " Check its permissions, and its folder's.";
    case ENOENT:
      return " Check the path, and that every rank's host can see it.";
    case EMFILE:
      return " Raise the limit on open files (ulimit -n).";
    default:
      return "";
  }
}

// Opening a folder makes an NFS client check it, and drop its cached names if it has changed.
void reopen_folder(const Path& folder) {
  const auto reopen = [&] {
    const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return descriptor >= 0 ? close(descriptor) : -1;
  };
  if (reopen() == 0 || errno != ENOENT || !folder.has_relative_path()) return;
  reopen_folder(folder.parent_path());
  reopen();
}

}  // namespace

File::File(const Path& path, Mode mode, const Path& shown) : shown_(shown.empty() ? path : shown) {
  const int access = mode == Mode::read ? O_RDONLY : O_RDWR | (mode == Mode::create ? O_CREAT : 0);
  const auto open_it = [&] { return open(path.c_str(), access | O_CLOEXEC, 0666); };
  descriptor_ = static_cast<int>(attempt(EIO, open_it));
  if (descriptor_ < 0 && errno == ENOENT) {
    revalidate(path);
    descriptor_ = static_cast<int>(attempt(EIO, open_it));
  }
  if (descriptor_ < 0) fail_to(mode == Mode::create ? "create" : "open", errno);
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), shown_(std::move(other.shown_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(shown_, other.shown_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);  // what must last was synced, and that was checked
}

Bytes File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_to("examine", errno);
  return status.st_size;
}

void File::read(Bytes offset, HostBytes to) const {
  for (Bytes done = 0; done < to.size();) {
    const Bytes wanted = std::min<Bytes>(to.size() - done, call_limit);
    const Bytes got =
        attempt(EIO, [&] { return pread(descriptor_, to.data() + done, wanted, offset + done); });
    if (got < 0) fail_to("read", errno);
    if (got == 0) {
      fail("{} is truncated: it has {} bytes, but should have at least {}. Copy or write it again.",
           shown_.string(), size(), offset + to.size());
    }
    done += got;
  }
}

void File::write(Bytes offset, ConstHostBytes from) const {
  for (Bytes done = 0; done < from.size();) {
    const Bytes wanted = std::min<Bytes>(from.size() - done, call_limit);
    const Bytes put = attempt(
        ENOSPC, [&] { return pwrite(descriptor_, from.data() + done, wanted, offset + done); });
    if (put <= 0) fail_to("write", put == 0 ? EIO : errno);
    done += put;
  }
}

void File::reserve(Bytes size) const {
  if (size == 0 || attempt(ENOSPC, [&] { return fallocate(descriptor_, 0, 0, size); }) == 0) return;
  if (errno != EOPNOTSUPP && errno != ENOSYS) fail_to("reserve space for", errno);
  if (this->size() < size) truncate(size);
}

void File::truncate(Bytes size) const {
  if (attempt(EIO, [&] { return ftruncate(descriptor_, size); }) != 0) fail_to("resize", errno);
}

void File::start_write_back(Bytes offset, Bytes size) const {
  // Only a hint: sync() reports any error.
  if (size > 0) sync_file_range(descriptor_, offset, size, SYNC_FILE_RANGE_WRITE);
}

bool File::is_on_disk_alone(Bytes offset) const {
  if (lseek(descriptor_, offset, SEEK_DATA) != offset) return false;
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_RANDOM);
  char byte = 0;
  const iovec place{&byte, 1};
  const bool would_wait =
      preadv2(descriptor_, &place, 1, offset, RWF_NOWAIT) < 0 && errno == EAGAIN;
  posix_fadvise(descriptor_, 0, 0, POSIX_FADV_NORMAL);
  return would_wait;
}

void File::sync() const {
  // EINVAL comes from a file system that has nothing to sync to.
  if (attempt(EIO, [&] { return fsync(descriptor_); }) != 0 && errno != EINVAL) {
    fail_to("sync", errno);
  }
}

void File::flush() const {
  const int twin = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (twin < 0 || (close(twin) != 0 && errno != EINTR)) fail_to("write", errno);
}

Bytes File::stripe_size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) fail_to("examine", errno);
  return std::clamp<Bytes>(status.st_blksize, MiB, 16 * MiB);
}

void File::set_call_limit(Bytes limit) { call_limit = limit; }

void File::fail_to(const char* verb, int error) const {
  fail_system(fmt::format("cannot {} {}", verb, shown_.string()), error);
}

void sync_folder(const Path& folder) { File(folder, File::Mode::read).sync(); }

void revalidate(const Path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  Path name = std::filesystem::absolute(path, error);
  for (int link = 0; !error && link < most_links; ++link) {
    reopen_folder(name.parent_path());
    name = name.parent_path() / std::filesystem::read_symlink(name, error);
  }
}

int create_folders(const Path& folder) {
  std::error_code error;
  // Each lost race leaves one more folder made, which this host may still take to be absent.
  for (auto tries = std::distance(folder.begin(), folder.end()); tries >= 0; --tries) {
    std::filesystem::create_directories(folder, error);
    if (error != std::errc::file_exists && error != std::errc::no_such_file_or_directory) break;
    reopen_folder(folder);
  }
  return error.value();
}

void fail_system(const std::string& what, int error, const char* advice) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw Error(full ? Error::Kind::no_space : Error::Kind::failed,
              fmt::format("{}: {}.{}", what, std::generic_category().message(error),
                          advice != nullptr ? advice : advice_for(error)));
}

}  // namespace ladle
