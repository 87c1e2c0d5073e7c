#pragma once

#include <filesystem>
#include <string>

#include "framework/core/span.hpp"

namespace ladle {

using Path = std::filesystem::path;

// An open file, read and written by offset from any number of threads.
class File {
 public:
  enum class Mode { read, update, create };  // `create` keeps what an existing file holds

  // Errors call the file `shown`, if that is given.
  File(const Path& path, Mode mode, const Path& shown = {});
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  Bytes size() const;

  void read(Bytes offset, HostBytes to) const;  // fails where the file ends early
  void write(Bytes offset, ConstHostBytes from) const;

  // Claims disk space now, where the file system can, so that a full disk shows before the work.
  void reserve(Bytes size) const;
  void truncate(Bytes size) const;

  // Starts writing a range to the disk, so that a later sync() has little left to wait for.
  void start_write_back(Bytes offset, Bytes size) const;
  void sync() const;
  // Whether reading that byte would wait for the disk. False where the system cannot tell.
  bool is_on_disk_alone(Bytes offset) const;

  // Does what closing it would: NFS sends what was written, so that hosts that open it see that.
  void flush() const;

  // What writers on several hosts had best not share: a stripe of Lustre, or a block of GPFS.
  Bytes stripe_size() const;

  // No one system call moves more. Tests shrink it.
  static void set_call_limit(Bytes limit);

 private:
  [[noreturn]] void fail_to(const char* verb, int error) const;

  int descriptor_ = -1;
  Path shown_;
};

// Makes the folder's entries, such as a rename, survive a crash.
void sync_folder(const Path& folder);

// An NFS client remembers for up to a minute what a name led to, or that it was absent. This makes
// it ask again, for the folders on the way and for the names beside it too.
void revalidate(const Path& path);

// Also where other hosts are making them at the same time. Returns the system's error number.
[[nodiscard]] int create_folders(const Path& folder);

// Throws "`what`: the system's words. Advice." `advice` replaces the usual one for that `error`.
[[noreturn]] void fail_system(const std::string& what, int error, const char* advice = nullptr);

}  // namespace ladle
