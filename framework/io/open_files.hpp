#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

#include "framework/io/file.hpp"

namespace ladle {

// Names something whose data or handle a ReadContext may keep. No two are ever the same.
std::uint64_t unique_id();

// An input file, as it was when its metadata was read.
class InputFile {
 public:
  explicit InputFile(Path path);

  const Path& path() const { return path_; }
  Bytes size() const { return size_; }
  std::uint64_t id() const { return id_; }

  File open() const;  // fails if the file has changed since

 private:
  Path path_;
  Bytes size_ = 0;
  std::int64_t modified_ = 0;
  std::uint64_t id_ = unique_id();
};

// Keeps the latest few handles open, so that a job may read any number of files.
class OpenFiles {
 public:
  std::shared_ptr<const File> file(const InputFile& input) {
    return handle<File>(input.id(), [&] { return input.open(); });
  }

  // The handle that belongs to `id`. Threads that race may each call `open`.
  template <class Handle, class Open>
  std::shared_ptr<const Handle> handle(std::uint64_t id, Open open) {
    auto found = std::static_pointer_cast<const Handle>(find(id));
    if (!found) keep(id, found = std::make_shared<const Handle>(open()));
    return found;
  }

 private:
  using Kept = std::pair<std::uint64_t, std::shared_ptr<const void>>;

  std::shared_ptr<const void> find(std::uint64_t id);
  void keep(std::uint64_t id, std::shared_ptr<const void> handle);

  std::mutex mutex_;
  std::list<Kept> latest_first_;
};

}  // namespace ladle
