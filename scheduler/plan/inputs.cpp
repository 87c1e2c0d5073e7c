#include "scheduler/plan/inputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <sstream>
#include <thread>

#include "framework/core/checksum.hpp"
#include "framework/io/array/linked_files.hpp"
#include "framework/io/files/glob.hpp"
#include "framework/io/output/output.hpp"
#include "scheduler/jobfile/version_1.hpp"

namespace ladle::scheduler {
namespace {

using Item = Inputs::Item;

// A racy file is read to plan its job, before the job and after it.
double seconds_to_digest(const Item& item) {
  constexpr double seconds_to_open = 2e-4, bytes_per_second = 1e9;
  return 3 * (seconds_to_open + static_cast<double>(item.stamp.size) / bytes_per_second);
}

std::uint64_t read_digest(const Item& item) {
  ThreadPool alone(1);
  return digest_of(item.file, item.stamp.size, alone);
}

void sleep_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// Stamps files, and looks afresh at each folder as it comes to it: a name may lead elsewhere now.
class Stamper {
 public:
  Stamp operator()(const Path& file) {
    if (file.parent_path() != folder_) revalidate(file);
    folder_ = file.parent_path();
    return Stamp::of(file);
  }

 private:
  Path folder_;
};

std::vector<Path> files_now(const Source& source, const Catalog& catalog) {
  if (source.held) return {};
  if (is_glob(source.file)) revalidate(source.file);
  return catalog.files(source);
}

// Outputs store it, so the text must stay as it is.
std::string fingerprint_of(int version, std::string text, const std::vector<Item>& items) {
  for (const Item& item : items) {
    const Stamp& stamp = item.stamp;
    const std::string state =
        fmt::format("{} {}.{:09}", stamp.size, stamp.modified.tv_sec, stamp.modified.tv_nsec);
    text += fmt::format("\n{} {}", stamp.exists() ? state : "", item.file.string());
  }
  return fmt::format("{}-{:016x}", version, stable_hash(text));
}

// Hashes one number for each item.
template <class Number>
std::uint64_t hash_over(const std::vector<Item>& items, Number number) {
  std::string text;
  for (const Item& item : items) text += fmt::format("{:016x}", number(item));
  return stable_hash(text);
}

std::uint64_t id_of(const Item& item) { return item.stamp.id(); }
bool has_digest(const Item& item) { return item.racy || item.copied; }

template <class AnyItem, class Visit>
void for_each_number(AnyItem& item, Visit visit) {
  auto& stamp = item.stamp;
  [&](auto&... numbers) { (visit(numbers), ...); }(
      stamp.size, stamp.modified.tv_sec, stamp.modified.tv_nsec, stamp.changed.tv_sec,
      stamp.changed.tv_nsec, stamp.inode, stamp.device, item.linked, item.racy, item.digest);
}

}  // namespace

Inputs::Inputs(const Task& task, const Catalog& catalog) : task_(&task) {
  Stamper stamp_of;
  const auto add = [&](const Path& file, bool linked) {
    items_.push_back({file, stamp_of(file), linked});
  };
  for (const Source& source : task.sources) {
    for (const Path& file : files_now(source, catalog)) {
      add(file, false);
      if (!source.dtype.empty()) continue;
      for (const Path& linked : linked_files(file, source.path)) add(linked, true);
    }
  }
  if (task.further.find) {
    std::set<Path> further = task.further.find(catalog);
    for (const Item& item : items_) further.erase(item.file);
    for (const Path& file : further) add(file, true);
  }
  // Nothing vouches for an array's contents, so no output or checkpoint is of the same job.
  const std::string unique =
      task.reads_memory() ? fmt::format(" {} {} {}", machine_, getpid(), now()) : "";
  fingerprint_ = fingerprint_of(2, task.settings + unique, items_);
}

bool Inputs::has_fingerprint(const std::string& stored) const {
  return stored == fingerprint_ ||
         stored == fingerprint_of(1, version_1_settings(task_->settings), items_);
}

std::string Inputs::pack() const {
  std::ostringstream out;
  out << fingerprint_ << ' ' << machine_;
  for (const Item& item : items_) {
    out << ' ' << item.file;
    for_each_number(item, [&](const auto& number) { out << ' ' << number; });
  }
  return out.str();
}

Inputs Inputs::unpack(const Task& task, const std::string& packed) {
  Inputs inputs(task);
  std::istringstream in(packed);
  in >> inputs.fingerprint_ >> inputs.machine_;
  for (Item item; in >> item.file;) {
    for_each_number(item, [&](auto& number) { in >> number; });
    LADLE_ASSERT(!in.fail());
    inputs.items_.push_back(item);
  }
  return inputs;
}

void Inputs::settle() {
  const timespec time = wall_clock();
  double waiting = 0, reading = 0;
  std::vector<Item*> racy;
  for (Item& item : items_) {
    const double seconds = item.stamp.racy_for(time);
    std::error_code ignored;
    if (seconds == 0 || !std::filesystem::is_regular_file(item.file, ignored)) continue;
    waiting = std::max(waiting, seconds);
    reading += seconds_to_digest(item);
    racy.push_back(&item);
  }
  if (waiting <= reading) return sleep_for(waiting);
  for (Item* item : racy) {
    item->racy = true;
    item->digest = read_digest(*item);
  }
}

void Inputs::outwait() const {
  const timespec time = wall_clock();
  double waiting = 0;
  for (const Item& item : items_) {
    if (item.racy) waiting = std::max(waiting, item.stamp.racy_for(time));
  }
  sleep_for(waiting);
}

void Inputs::mark_copied(std::size_t item, std::uint64_t digest) {
  items_.at(item).copied = true;
  if (!items_[item].racy) items_[item].digest = digest;
}

// Three words: a hash of the stamps, unless one is racy; a hash that has the digests, where there
// are any, in their stamps' place; and a 1 for each file that has one, else a 0.
std::string Inputs::record() const {
  std::string digested;
  for (const Item& item : items_) digested += has_digest(item) ? '1' : '0';
  const bool racy =
      std::any_of(items_.begin(), items_.end(), [](const Item& item) { return item.racy; });
  const auto best = [](const Item& item) { return has_digest(item) ? item.digest : id_of(item); };
  return fmt::format("{:016x} {:016x} {}", racy ? 0 : hash_over(items_, id_of),
                     hash_over(items_, best), digested);
}

bool Inputs::matches(const std::string& record, Digests& known) const {
  if (record.empty()) return true;  // release 1.0 stored only the fingerprint
  std::uint64_t stamps = 0, contents = 0;
  std::string digested;
  std::istringstream(record) >> std::hex >> stamps >> contents >> digested;
  if (stamps == hash_over(items_, id_of)) return true;
  if (digested.size() != items_.size()) return false;
  return contents == hash_over(items_, [&](const Item& item) {
           if (digested[&item - items_.data()] == '0') return id_of(item);
           if (item.stamp.racy_for(wall_clock()) > 0) return read_digest(item);
           if (!known.contains(id_of(item))) known.emplace(id_of(item), read_digest(item));
           return known.at(id_of(item));
         });
}

std::string Inputs::identity() const {
  const auto lasting = [](const Item& item) { return item.copied ? item.digest : id_of(item); };
  return fmt::format("{} {:016x}", fingerprint_, hash_over(items_, lasting));
}

bool Inputs::are_here() const {
  if (restamped_file()) return false;
  std::vector<Path> theirs, ours;
  for (const Item& item : items_) {
    if (!item.linked) theirs.push_back(item.file);
  }
  for (const Source& source : task_->sources) {
    for (Path& file : files_now(source, Catalog())) ours.push_back(std::move(file));
  }
  return ours == theirs;
}

bool Inputs::is_same_file(std::size_t item, const Stamp& here) const {
  const Stamp& known = items_[item].stamp;
  return here.id() == known.id() && (machine_ != machine_id() || here.device == known.device);
}

std::optional<Path> Inputs::changed_file() const {
  if (auto file = restamped_file()) return file;
  for (const Item& item : items_) {
    if (item.racy && read_digest(item) != item.digest) return item.file;
  }
  return new_file();
}

std::optional<Path> Inputs::restamped_file() const {
  Stamper stamp_of;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    if (!is_same_file(i, stamp_of(items_[i].file))) return items_[i].file;
  }
  return std::nullopt;
}

std::optional<Path> Inputs::new_file() const {
  std::set<Path> known;
  for (const Item& item : items_) known.insert(item.file);
  for (const Source& source : task_->sources) {
    for (const Path& file : files_now(source, Catalog())) {
      if (!known.contains(file)) return file;
    }
  }
  return std::nullopt;
}

void Inputs::check_output(bool overwrite) const {
  const OutputName& output = task_->output;
  const std::string file = output.file;
  const Stamp existing = Stamp::of(output.file);
  if (!existing.exists()) return;
  for (const Item& input : items_) {
    if (input.stamp.inode != existing.inode) continue;
    if (Stamp::of(input.file).device != existing.device) continue;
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
