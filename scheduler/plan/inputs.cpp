#include "scheduler/plan/inputs.hpp"

#include <sys/stat.h>

#include "framework/core/checksum.hpp"
#include "framework/io/linked_files.hpp"

namespace ladle::scheduler {

Inputs::Stamp Inputs::stamp(const Path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return {file};
  return {file,
          fmt::format("{} {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
          {status.st_dev, status.st_ino}};
}

Inputs::Inputs(const Task& task, const Catalog& catalog) : task_(&task) {
  std::string text = task.settings();
  const auto add = [&](const Path& file) {
    text += fmt::format("\n{} {}", stamps_.emplace_back(stamp(file)).state, file.string());
  };
  for (const Source& source : task.sources()) {
    for (const Path& file : catalog.files(source)) {
      add(file);
      if (!source.dtype.empty()) continue;
      for (const Path& linked : linked_files(file, source.path)) add(linked_.emplace_back(linked));
    }
  }
  fingerprint_ = fmt::format("1-{:016x}", stable_hash(text));
}

std::optional<Path> Inputs::changed_file() const {
  std::set<Path> known;
  for (const Stamp& before : stamps_) {
    if (stamp(before.file).state != before.state) return before.file;
    known.insert(before.file);
  }
  for (const Source& source : task_->sources()) {
    for (const Path& file : Catalog().files(source)) {
      if (!known.contains(file)) return file;
    }
  }
  return std::nullopt;
}

void Inputs::check_unchanged() const {
  if (const std::optional<Path> file = changed_file()) {
    fail("{} changed while the job ran, so the result is not kept. Run it again.", file->string());
  }
}

void Inputs::check_output(bool overwrite) const {
  const OutputName& output = task_->output();
  const std::string file = output.file;
  const Stamp existing = stamp(output.file);
  if (existing.state.empty()) return;
  for (const Stamp& input : stamps_) {
    if (input.inode != existing.inode) continue;
    fail("the output {} is the same file as the input {}. Choose another output.", file,
         input.file.string());
  }
  if (std::error_code ignored; !std::filesystem::is_regular_file(output.file, ignored)) {
    fail("the output {} is a folder or a device. Name a file.", file);
  }
  if (overwrite) return;
  const std::optional<Provenance> provenance = read_provenance(output.file);
  if (!provenance) {
    fail("{} exists, and Ladle did not write it. Choose another output, or add --overwrite.", file);
  }
  if (provenance->group != output.group) {
    fail(
        "{} holds results in {}, and a job replaces the whole file. Choose another file, or add "
        "--overwrite.",
        file, provenance->group);
  }
}

}  // namespace ladle::scheduler
