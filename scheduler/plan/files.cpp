#include "scheduler/plan/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "framework/core/checksum.hpp"
#include "framework/io/linked_files.hpp"
#include "scheduler/jobfile/paths.hpp"
#include "scheduler/machine/disk.hpp"
#include "scheduler/report/report.hpp"

namespace ladle::scheduler {
namespace {

namespace fs = std::filesystem;

// It starts with a rank's number, so that Scratch::remove() takes it too.
constexpr const char* allotment_file = "0.allotment";
constexpr const char* allotment_format = "ladle-allotment-1";

void check_report_path(const Path& path, const char* flag, bool overwrite) {
  std::error_code ignored;
  if (path.string().starts_with("/dev/std") || fs::is_other(path, ignored)) return;
  const Path folder = disk_of(resolve(path).parent_path()).folder;
  if (fs::is_directory(path, ignored) || !fs::is_directory(folder, ignored) ||
      access(folder.c_str(), W_OK) != 0) {
    fail_usage("cannot write {}. Give {} a file in a folder that you may write to.", path.string(),
               flag);
  }
  const std::string start = read_start(path, 1).value_or("");
  if (!overwrite && !start.empty() && start != "{") {
    fail_usage("{} holds something other than JSON. Give {} another file, or add --overwrite.",
               path.string(), flag);
  }
}

}  // namespace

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
      for (const Path& linked : linked_files(file, source.path)) add(linked);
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
  if (std::error_code ignored; !fs::is_regular_file(output.file, ignored)) {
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

void check_side_files(const Batch& batch) {
  const Options& options = batch.options;
  std::map<Path, std::string> written;
  const auto claim = [&](const Path& file, const std::string& role) {
    const auto found = written.find(resolve(file));
    if (found == written.end()) return;
    fail_usage("{} is both {} and {}. Give each a file of its own.", file.string(), found->second,
               role);
  };
  for (const auto& [path, role] :
       {std::pair(&options.report, "the report"), std::pair(&options.trace, "the trace"),
        std::pair(&options.profile, "the profile")}) {
    if (!*path) continue;
    claim(**path, role);
    written.emplace(resolve(**path), role);
  }
  std::map<Path, Index> readers;
  for (Index i = 0; i < std::ssize(batch.tasks) && !written.empty(); ++i) {
    for (const Source& source : batch.tasks[i].sources()) readers.emplace(source.file, i);
  }
  for (const auto& [file, task] : readers) claim(file, "an input of " + batch.tasks[task].name);
  for (const Task& task : batch.tasks) {
    const std::string role = "the output of " + task.name;
    if (!written.emplace(task.output().file, role).second) claim(task.output().file, role);
  }
  for (const Path& file : options.job_files) claim(file, "a job file");
  if (options.report) check_report_path(*options.report, "--report", options.overwrite);
  if (options.trace) check_report_path(*options.trace, "--trace", options.overwrite);
}

Path scratch_folder(const Task& task, const Options& options) {
  return options.scratch ? fs::absolute(*options.scratch) : task.output().file.parent_path();
}

Scratch scratch_of(const Task& task, const Options& options, int rank, std::string fingerprint) {
  return {scratch_folder(task, options), task.output().file, rank, std::move(fingerprint)};
}

void Allotment::store(const Scratch& scratch, const std::string& fingerprint) const try {
  replace_file(scratch.folder() / allotment_file,
               fmt::format("{} {} {} {} {} {}\n", allotment_format, fingerprint, ranks,
                           budget.device, budget.host, budget.scratch));
} catch (const Error&) {  // the job meets the same fault, and says more of it
}

std::optional<Allotment> Allotment::load(const Scratch& scratch, const std::string& fingerprint) {
  std::istringstream text(read_start(scratch.folder() / allotment_file, KiB).value_or(""));
  std::string format, made_for;
  Allotment found;
  text >> format >> made_for >> found.ranks >> found.budget.device >> found.budget.host >>
      found.budget.scratch;
  const bool sound = text && found.ranks > 0 && Footprint{}.fits(found.budget) &&
                     found.budget.fits({unlimited, unlimited, unlimited});
  if (!sound || format != allotment_format || made_for != fingerprint) return std::nullopt;
  return found;
}

}  // namespace ladle::scheduler
